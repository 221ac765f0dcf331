"""What the source imports is declared, and can be imported. `make test-lowest` runs this too."""

import ast
import re
import sys
import tomllib
from importlib import import_module
from importlib.metadata import packages_distributions

from tests.support.command import ROOT


def imported_modules():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def canonical(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_every_import_is_of_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    declared = {canonical(each) for group in groups for each in group}
    distributions = packages_distributions()
    undeclared = set()
    for module in set(imported_modules()):
        if (top := module.partition(".")[0]) not in sys.stdlib_module_names:
            import_module(module)
            if top != "hotplate" and declared.isdisjoint(map(canonical, distributions[top])):
                undeclared.add(top)
    assert undeclared == set()
