"""The commands of a Python project: its installer, and the tools that it has configured."""

import posixpath
import re
from collections.abc import Iterator

from second_brain.brain import formats
from second_brain.brain.runbook.candidates import (
    CONVENTION,
    FALLBACK,
    PIPELINE,
    VARIANT,
    Candidate,
    manifests,
    named_task,
    nearest,
    table,
)
from second_brain.claims import Repository

LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
PROJECTS = ("pyproject.toml", "setup.py", "Pipfile", "requirements.txt")
SETTINGS = (
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "mypy.ini",
    "ruff.toml",
    ".ruff.toml",
    ".flake8",
)
# Each is taken to be in use when a file has its section, or is named for it.
TOOLS = (
    ("pytest", "test", "pytest"),
    ("ruff", "lint", "ruff check ."),
    ("flake8", "lint", "flake8"),
    ("mypy", "lint", "mypy ."),
    ("pyright", "lint", "pyright"),
    ("black", "lint", "black --check ."),
)
SESSION = re.compile(
    r"(?m)^@(?:nox\.)?session\b((?:.|\n[\s)@])*)\ndef (\w+)\(.*\n((?:[ \t)].*\n?|\n)*)"
)


def commands(view: Repository) -> Iterator[Candidate]:
    paths = set(view.paths)
    found = manifests(view, *PROJECTS, *SETTINGS, "manage.py", "noxfile.py")
    for folder in sorted({posixpath.dirname(path) for path in found}):
        here = {posixpath.basename(p): p for p in found if posixpath.dirname(p) == folder}
        if here.keys() == {"requirements.txt"} and re.search(r"(?:^|/)docs?$", folder):
            continue
        project = formats.toml(view, here["pyproject.toml"]) if "pyproject.toml" in here else {}
        declared = next((name for name in LOCKS.values() if name in table(project, "tool")), "")
        tool = LOCKS.get(posixpath.basename(nearest(paths, folder, *LOCKS)), declared)
        is_package = "setup.py" in here or bool({"project", "build-system"} & project.keys())
        prefix = f"{tool} run " if tool else ""
        for each in (
            *_installing(here, tool, is_package=is_package),
            *_configured(view, here, prefix, has_files="files" in table(project, "tool", "mypy")),
            *_django(here, prefix),
            *_sessions(view, here, prefix),
        ):
            yield each._replace(suffixes=(".py",))


def _installing(here: dict[str, str], tool: str, *, is_package: bool) -> Iterator[Candidate]:
    if not (path := next((here[name] for name in PROJECTS if name in here), "")):
        return
    if tool:
        yield Candidate(
            "uv sync" if tool == "uv" else f"{tool} install", "install", path, 1, CONVENTION
        )
    elif "requirements.txt" in here:
        yield Candidate(
            "pip install -r requirements.txt", "install", here["requirements.txt"], 1, CONVENTION
        )
    elif is_package:
        yield Candidate("pip install -e .", "install", path, 1, CONVENTION)


def _configured(
    view: Repository, here: dict[str, str], prefix: str, *, has_files: bool
) -> Iterator[Candidate]:
    texts = {
        name: view.read(here[name]) for name in (*SETTINGS, "requirements.txt") if name in here
    }
    for tool, purpose, command in TOOLS:
        section = rf"(?m)^\[(?:tool[.:])?{tool}\b.*(?:\n(?!\[).*)*"
        places = [
            (n, m)
            for n, text in texts.items()
            if (m := re.search(r"(?s).*" if tool in n else section, text))
        ]
        if not places and tool == "pytest":
            listed = ((n, re.search(r"(?m)(?:^|[\"'])pytest\b", text)) for n, text in texts.items())
            places = [(name, found) for name, found in listed if found]
        for name, found in places[:1]:
            line = texts[name].count("\n", 0, found.start()) + 1
            command = "mypy" if tool == "mypy" and has_files else command
            # A rule's name in a tool's settings is not a command, so they are not judged as one.
            settings = "\n".join(f"# {each}" for each in found[0].strip().splitlines())
            if tool == "ruff" and re.search(r"(?m)^fix *= *true", found[0]):
                command = "ruff check --no-fix ."
            yield Candidate(prefix + command, purpose, here[name], line, CONVENTION, settings)


def _django(here: dict[str, str], prefix: str) -> Iterator[Candidate]:
    for name, purpose in (("test", "test"), ("runserver", "run")) if "manage.py" in here else ():
        yield Candidate(
            f"{prefix}python manage.py {name}", purpose, here["manage.py"], 1, CONVENTION
        )


def _sessions(view: Repository, here: dict[str, str], prefix: str) -> Iterator[Candidate]:
    """tox and nox make environments first, so they come after the tools that they would run."""
    for path in (here[name] for name in ("tox.ini", "pyproject.toml") if name in here):
        text = view.read(path)
        sections = list(
            re.finditer(
                r"(?m)^\[(tox|testenv|tool\.tox)\b(?:(?::|\.env\.)([\w-]+))?.*(?:\n(?!\[).*)*", text
            )
        )
        shared = "\n".join(each[0].strip() for each in sections if not each[2])
        listed = re.search(r"(?m)^env_?list *=.*(?:\n[ \t].*)*", shared)
        default = set(re.findall(r"[\w-]+", listed[0])) if listed else set()
        for each in sections:
            line, own = text.count("\n", 0, each.start()) + 1, _as_shell(each[0].strip())
            if each is sections[0]:
                body = "\n".join([shared, *(s[0].strip() for s in sections if s[2] in default)])
                yield Candidate(f"{prefix}tox", "test", path, line, FALLBACK, _as_shell(body))
            for task in named_task(
                f"{prefix}tox -e", each[2] or "", f"{own}\n{_as_shell(shared)}", path, line, VARIANT
            ):
                yield task._replace(origin=FALLBACK)
    if path := here.get("noxfile.py", ""):
        for each in SESSION.finditer(text := view.read(path)):
            name = re.search(r"\bname *= *[\"']([\w-]+)", each[1])
            line = text.count("\n", 0, each.start(2)) + 1
            yield from named_task(
                f"{prefix}nox -s",
                name[1] if name else each[2],
                _as_shell(each[3].strip()),
                path,
                line,
                PIPELINE,
            )


def _as_shell(text: str) -> str:
    """`"twine", "upload"` as `twine upload`."""
    return re.sub(r"[\"'],\s*[\"']", " ", text)
