"""Which language a file is in. Each has a query (`.scm`) and a class, loaded when first needed."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from second_brain.code.languages.base import Language

# Name: its module and class, and its extensions.
PARSED = {
    "Python": ("python.Python", "py pyi"),
    "TypeScript": ("javascript.TypeScript", "ts mts cts"),
    "TSX": ("javascript.Tsx", "tsx"),
    "JavaScript": ("javascript.JavaScript", "js jsx mjs cjs"),
    "Go": ("go.Go", "go"),
    "Rust": ("rust.Rust", "rs"),
    "Java": ("java.Java", "java"),
    "C": ("outlined.C", "c"),
    "C++": ("outlined.Cpp", "h cc cpp cxx hh hpp hxx"),
    "C#": ("outlined.CSharp", "cs"),
    "Ruby": ("outlined.Ruby", "rb rake"),
}
# In these, a call is only ever a possible one.
OUTLINED = frozenset({"C", "C++", "C#", "Ruby"})
RESOLVED = PARSED.keys() - OUTLINED
FAMILIES = {"TypeScript": "JavaScript", "TSX": "JavaScript", "C": "C++"}
# Source that a pack can find by its words, and of which the map knows nothing else.
UNPARSED = dict(
    pair.split(":")
    for pair in """astro:Astro bash:Shell clj:Clojure dart:Dart erl:Erlang ex:Elixir exs:Elixir
    f90:Fortran fs:F# groovy:Groovy hs:Haskell jl:Julia kt:Kotlin kts:Kotlin lua:Lua m:Objective-C
    ml:OCaml mm:Objective-C nim:Nim php:PHP pl:Perl pm:Perl proto:Protobuf ps1:PowerShell pyx:Cython
    r:R scala:Scala sh:Shell sol:Solidity sql:SQL svelte:Svelte swift:Swift vue:Vue
    zig:Zig""".split()
)
BY_EXTENSION = UNPARSED | {
    extension: name for name, (_, extensions) in PARSED.items() for extension in extensions.split()
}
MANIFEST = "manifest"
MANIFESTS = frozenset(
    {"package.json", "go.mod", "Cargo.toml", "pyproject.toml", "setup.cfg", "jsconfig.json"}
)


def name_for(path: str) -> str:
    """Empty for a file that is not code."""
    file = path.rpartition("/")[2]
    _, dot, extension = file.rpartition(".")
    if file in MANIFESTS or (extension == "json" and "tsconfig" in path):
        return MANIFEST
    return BY_EXTENSION.get(extension.lower(), "") if dot else ""


def family(name: str) -> str:
    """The same for languages whose code can call each other's."""
    return FAMILIES.get(name, name)


@cache
def load(name: str) -> "Language":
    module, _, kind = PARSED[name][0].partition(".")
    language: Language = getattr(import_module(f"{__name__}.{module}"), kind)()
    return language
