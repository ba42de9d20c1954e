"""The environment variables that the code reads. Names only: no value is ever kept."""

import re
from collections.abc import Iterator

from second_brain.claims import Claim
from second_brain.code.claims.formats import line_at
from second_brain.code.claims.runtime.scanning import JAVASCRIPT, is_own, mentioning, scan
from second_brain.code.claims.view import View
from second_brain.text import count

MAX_FILES = 20
WORDS = ("env", "environ", "getenv", "envconfig", "BaseSettings", "decouple", "starlette")
QUOTED = r"\s*[\"'`]([A-Za-z_]\w*)[\"'`]\s*(?=[,)\]])"
# An assignment sets a variable for another program, and is no input of this one.
INDEXED = rf"\[{QUOTED}\](?! *=[^=])"
READS = {
    (".py",): rf"\bos\.environ{INDEXED}|\b(?:os\.environ\.(?:get|setdefault|pop)|getenv)\({QUOTED}",
    JAVASCRIPT: r"\b(?:process|import\.meta|Bun)\.env"
    rf"(?:\??\.([A-Za-z_]\w*)\b(?!\(| *=[^=])|{INDEXED})|\bDeno\.env\.get\({QUOTED}",
    (".go",): rf"\bos\.(?:Getenv|LookupEnv)\({QUOTED}|\b(?:env|envconfig):\"([A-Z_][A-Z\d_]*)[\",]",
    (".rs",): rf"\benv::var(?:_os)?\({QUOTED}|[(,]\s*env *= *\"([A-Z_][A-Z\d_]*)\"",
    (".java", ".kt"): rf"\bSystem\.getenv\({QUOTED}",
}
# A WSGI request is called `environ` too, so each of these counts only beside its import.
IMPORTED = {
    r"(?m)^from os import .*\benviron\b": rf"(?<![.\w])environ(?:{INDEXED}|\.get\({QUOTED})",
    r"(?m)^(?:import|from) (?:environs?|decouple|starlette\.config)\b": (
        rf"(?<![.\w])(?:env|config)(?:\.\w+)?\({QUOTED}"
    ),
}
UNPACKED = re.compile(r"\{([^{}]{1,2000})\} *= *(?:process|import\.meta)\.env\b(?![.\[])")
SETTINGS = re.compile(r"(?m)^class \w+\([^)]*\bBaseSettings\b[^)]*\):.*\n((?:[ \t].*\n?|\n)*)")
FIELD = re.compile(
    r"(?m)^(?: {4}|\t)(?!model_config)([A-Za-z]\w*) *: *(?!ClassVar)(\S.*(?:\n {8}.*)*)"
)
SAMPLES = tuple(
    form.format(word)
    for word in ("example", "sample", "template", "dist")
    for form in ("*.env.{}", ".env.*.{}", "{}.env", "env.{}")
)


def claims(view: View) -> Iterator[Claim]:
    suffixes = tuple(suffix for each in READS for suffix in each)
    paths = mentioning(view, suffixes, *WORDS)
    places: dict[str, dict[str, int]] = {}
    for path, (name, line) in scan(view, "variables", paths, _in_code):
        places.setdefault(name, {}).setdefault(path, line)
    read = {name: len(files) for name, files in places.items()}
    for path in filter(is_own, view.named(*SAMPLES)):
        text = view.read(path)
        for found in re.finditer(r"(?m)^(?:# ?)?(?:export +)?([A-Z][A-Z\d_]{1,60}) *=(?!=)", text):
            places.setdefault(found[1], {}).setdefault(path, line_at(text, found.start()))
    for name, files in places.items():
        summary = (
            f"read in {count(read[name], 'file')}" if name in read else "listed in a sample file"
        )
        data = {"summary": summary, "files": sorted(files)[:MAX_FILES]}
        yield Claim(f"env:{name}", "behaviour", data, *next(iter(files.items())))


def _in_code(path: str, code: str) -> Iterator[tuple[str, int]]:
    patterns = [pattern for suffixes, pattern in READS.items() if path.endswith(suffixes)]
    if path.endswith(".py"):
        patterns += [pattern for sign, pattern in IMPORTED.items() if re.search(sign, code)]
        yield from _settings(code)
    for found in (each for pattern in patterns for each in re.finditer(pattern, code)):
        name = found[found.lastindex or 0]
        if not name.startswith("CARGO_"):  # Cargo sets these itself, for build scripts.
            yield name, line_at(code, found.start())
    if path.endswith(JAVASCRIPT):
        yield from _unpacked(code)


def _unpacked(code: str) -> Iterator[tuple[str, int]]:
    """Yield the names in code such as `const { PORT, HOST = "localhost" } = process.env`."""
    for found in UNPACKED.finditer(code):
        keys = re.sub(r"\"[^\"]*\"|'[^']*'|`[^`]*`", "", found[1])
        for name in re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)", keys):
            yield name, line_at(code, found.start())


def _settings(code: str) -> Iterator[tuple[str, int]]:
    """Yield the variables of pydantic settings: each field's prefixed name, or its alias."""
    for body in SETTINGS.finditer(code):
        prefix = re.search(r"env_prefix *= *[\"'](\w*)", body[0])
        for field in FIELD.finditer(body[1]):
            alias = re.search(r"\b(?:validation_alias|alias|env) *= *[\"'](\w+)", field[2])
            name = alias[1] if alias else (prefix[1] if prefix else "") + field[1]
            yield name.upper(), line_at(code, body.start(1) + field.start())
