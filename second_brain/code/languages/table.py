"""The table of languages, and which language a file is in. A new language needs a row here."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from second_brain.code.languages.base import Language


class Entry(NamedTuple):
    implementation: str  # `module.Class` in this package. It is imported when first needed.
    extensions: str
    family: str = ""  # Another language whose code this one's can call, and be called by.
    resolves_calls: bool = True  # If not, files are only outlined, and no call is certain.


PARSED_LANGUAGES = {
    "Python": Entry("python.Python", "py pyi"),
    "TypeScript": Entry("javascript.TypeScript", "ts mts cts", family="JavaScript"),
    "TSX": Entry("javascript.Tsx", "tsx", family="JavaScript"),
    "JavaScript": Entry("javascript.JavaScript", "js jsx mjs cjs"),
    "Go": Entry("go.Go", "go"),
    "Rust": Entry("rust.Rust", "rs"),
    "Java": Entry("java.Java", "java"),
    "C": Entry("outlined.C", "c", family="C++", resolves_calls=False),
    "C++": Entry("outlined.Cpp", "h cc cpp cxx hh hpp hxx", resolves_calls=False),
    "C#": Entry("outlined.CSharp", "cs", resolves_calls=False),
    "Ruby": Entry("outlined.Ruby", "rb rake", resolves_calls=False),
}
RESOLVED_LANGUAGES = {name for name, entry in PARSED_LANGUAGES.items() if entry.resolves_calls}
OUTLINED_LANGUAGES = PARSED_LANGUAGES.keys() - RESOLVED_LANGUAGES
# By extension. These files can be found by their words, and the map knows nothing else of them.
UNPARSED_LANGUAGES = dict(
    pair.split(":")
    for pair in """astro:Astro bash:Shell clj:Clojure dart:Dart erl:Erlang ex:Elixir exs:Elixir
    f90:Fortran fs:F# groovy:Groovy hs:Haskell jl:Julia kt:Kotlin kts:Kotlin lua:Lua m:Objective-C
    ml:OCaml mm:Objective-C nim:Nim php:PHP pl:Perl pm:Perl proto:Protobuf ps1:PowerShell pyx:Cython
    r:R scala:Scala sh:Shell sol:Solidity sql:SQL svelte:Svelte swift:Swift vue:Vue
    zig:Zig""".split()
)
BY_EXTENSION = UNPARSED_LANGUAGES | {
    extension: name
    for name, entry in PARSED_LANGUAGES.items()
    for extension in entry.extensions.split()
}
MANIFEST = "manifest"  # Stands in the place of a language, for a file such as `package.json`.
MANIFESTS = frozenset(
    {"package.json", "go.mod", "Cargo.toml", "pyproject.toml", "setup.cfg", "jsconfig.json"}
)


def language_of(path: str) -> str:
    """Return the name of a file's language, `MANIFEST`, or nothing for a file that is not code."""
    file = path.rpartition("/")[2]
    _, dot, extension = file.rpartition(".")
    if file in MANIFESTS or (extension == "json" and "tsconfig" in path):
        return MANIFEST
    return BY_EXTENSION.get(extension.lower(), "") if dot else ""


def language_family(name: str) -> str:
    """Return one name for all the languages whose code can call each other's."""
    entry = PARSED_LANGUAGES.get(name)
    return entry.family if entry and entry.family else name


@cache
def load_language(name: str) -> "Language":
    module, _, class_name = PARSED_LANGUAGES[name].implementation.partition(".")
    language: Language = getattr(import_module(f"{__package__}.{module}"), class_name)()
    return language
