"""What the product imports, `pyproject.toml` declares, and the lock files pin."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from world import ROOT

PACKAGES = ("second_brain", "mcp_server")


def normalize(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    listed = project["dependencies"] + project["optional-dependencies"]["vectors"]
    return set(map(normalize, listed))


def imported():
    """The top-level modules that the product imports, including imports inside functions."""
    names = set()
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - set(PACKAGES)


def test_every_package_that_is_imported_directly_is_declared():
    installed, known = packages_distributions(), declared()

    # The packages for vectors may not be installed. Each is named like its module.
    undeclared = {
        module
        for module in imported()
        if known.isdisjoint(map(normalize, installed.get(module, [module])))
    }

    assert undeclared == set()


def test_every_declared_package_is_pinned():
    locks = "".join(path.read_text("utf-8") for path in (ROOT / "requirements").glob("*.txt"))

    assert declared() - set(re.findall(r"(?m)^([\w-]+)==", locks)) == set()
