"""Opening a model in onnxruntime.

Checking the default model and optimizing its graph take a quarter of a one-shot query. So both are
done once, and the result is kept in our cache folder. Its weights are in a file of their own, which
onnxruntime maps into memory, so that sessions share them and unused words are never read.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from second_brain import files, install
from second_brain.search import numpy_import  # noqa: F401 - before onnxruntime imports numpy.
from second_brain.search.model import PINS, Model, verify

# onnxruntime sends telemetry unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

GRAPH, WEIGHTS, STAMPS = "model.onnx", "model.data", "stamps"


def open_session(model: Model) -> onnxruntime.InferenceSession:
    """Raises `UserError` for altered files, and whatever onnxruntime raises for a broken model."""
    if model.name not in PINS:  # Another model may be large, and is not worth a second copy.
        return _session(model.weights, _options())
    folder = install.folder() / install.MODEL / _name(model)
    with suppress(Exception):  # Its errors have no base class. The copy is missing or damaged.
        return _open_copy(folder)
    verify(model)
    with suppress(Exception):  # The cache folder may be full or read-only.
        _make_copy(model, folder)
        return _open_copy(folder)
    return _session(model.weights, _options())


def _name(model: Model) -> str:
    """It changes with the model's files, so that changed ones are checked again."""
    stamps = _stamps(model.weights, model.tokenizer)
    return f"{zlib.crc32(ascii([model.key, stamps, onnxruntime.__version__]).encode()):08x}"


def _stamps(*paths: Path) -> bytes:
    return " ".join(files.stamp(path.stat()) for path in paths).encode()


def _open_copy(folder: Path) -> onnxruntime.InferenceSession:
    # Altered weights would load, and spoil every vector that is made with them.
    if _stamps(folder / GRAPH, folder / WEIGHTS) != (folder / STAMPS).read_bytes():
        raise ValueError(f"{folder} has changed since it was made")
    options = _options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return _session(folder / GRAPH, options)


def _make_copy(model: Model, folder: Path) -> None:
    """Replace every earlier copy. A process that loses a race for this uses the original once."""
    import shutil
    import tempfile

    shutil.rmtree(folder.parent, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=files.make_folder(folder.parent)) as scratch:
        draft, options = files.make_folder(Path(scratch, "draft")), _options()
        # The highest level would tie the copy to this processor, and a home can be shared.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(draft / GRAPH)
        setting = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(setting, WEIGHTS)
        _session(model.weights, options)
        for name in (GRAPH, WEIGHTS):
            with (draft / name).open("r+b") as file:
                files.sync(file.fileno())
        (draft / STAMPS).write_bytes(_stamps(draft / GRAPH, draft / WEIGHTS))
        draft.rename(folder)


def _options() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # Waking a second thread takes longer than a prompt does, and the other cores are not ours.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 4
    return options


def _session(path: Path, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
