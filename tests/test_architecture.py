"""What `lint-imports` does not see: cycles within a layer, and the form of the public names."""

import doctest
import inspect
import pkgutil
import re
import shutil
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import grimp
import networkx as nx
import pytest
from packaging.requirements import Requirement

import kbshell
from kbshell.learning.evolution import AGENTS
from kbshell.learning.registry import families

ROOT = Path(__file__).parent.parent
PUBLIC = [getattr(kbshell, name) for name in kbshell.__all__]
FUNCTIONS = [each for each in PUBLIC if inspect.isfunction(each)]


@pytest.fixture(scope="module")
def imports():
    """Every import, those inside functions and those for type checkers included."""
    return grimp.build_graph("kbshell", include_external_packages=True, cache_dir=None)


def test_no_modules_import_each_other_in_a_circle(imports):
    graph = nx.DiGraph(
        {module: imports.find_modules_directly_imported_by(module) for module in imports.modules}
    )
    assert [sorted(circle) for circle in nx.strongly_connected_components(graph) if len(circle) > 1] == []


def test_every_imported_package_is_declared(imports):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]
    declared = {Requirement(each).name.lower() for each in [*project["dependencies"], *extras]}
    imported = {module for module in imports.modules if not module.startswith("kbshell")}
    providers = packages_distributions()
    assert not [
        module
        for module in imported - sys.stdlib_module_names
        if declared.isdisjoint(name.lower().replace("_", "-") for name in providers.get(module, [module]))
    ]


def test_no_class_name_has_two_meanings():
    homes = defaultdict(list)
    for path in (ROOT / "kbshell").rglob("*.py"):
        for name in re.findall(r"^class ([A-Z]\w*)", path.read_text(encoding="utf-8"), re.MULTILINE):
            homes[name].append(str(path.relative_to(ROOT / "kbshell")))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_each_class_that_is_named_in_a_string_exists():
    """Learners and saved models are imported on first use, so no other check sees a stale name."""
    places = [*AGENTS.values()]
    for family in families():
        places += [method.learner for method in getattr(family, "METHODS", ())]
        places += getattr(family, "MODELS", {}).values()
    assert all(inspect.isclass(pkgutil.resolve_name(place)) for place in places)


def callables():
    for public in PUBLIC:
        members = vars(public).items() if inspect.isclass(public) else [("", public)]
        yield from (each for name, each in members if inspect.isfunction(each) and name[:1] != "_")


def test_public_keywords_are_spelt_out_or_typed():
    assert not [
        function.__qualname__
        for function in callables()
        for parameter in inspect.signature(function).parameters.values()
        if parameter.annotation in (Any, "Any") and parameter.kind is parameter.VAR_KEYWORD
    ]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda each: each.__name__)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_public_function_has_an_example_that_runs(function, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "examples").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    (example,) = doctest.DocTestFinder().find(function, extraglobs={"kbshell": kbshell})
    assert example.examples
    assert (
        not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        .run(example)
        .failed
    )
