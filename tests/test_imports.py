import ast
import graphlib
import sys
from pathlib import Path

import pytest

import hpe_tf
from hpe_tf.cli.main import TRAINING_MODULES

PACKAGE = Path(hpe_tf.__file__).parent
LEVELS = [
    ["errors", "limits"],
    ["cores", "files", "pages", "stderr", "tables", "versions"],
    ["geometry"],
    ["nets", "data", "synth", "runtime"],
    ["training", "deploy", "evaluation"],
    ["adaptation"],
    ["cli"],
    ["__init__", "__main__"],
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names}
BASE_MODULES = {"ai_edge_litert", "cv2", "flatbuffers", "imagesize", "msgspec", "numpy", "onnxruntime", "tqdm", "typer"}


def imports(tree):
    """Yield the dotted path of everything imported below a node, split into names."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "relative imports would escape these tests"
            for alias in node.names:
                yield f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")


@pytest.fixture(scope="module")
def parts():
    """The syntax trees of each package or top-level module."""
    trees = {}
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        trees.setdefault(name, []).append(ast.parse(path.read_text("utf-8")))
    return trees


def libraries(trees):
    return {names[0] for tree in trees for names in imports(tree)} - sys.stdlib_module_names - {"hpe_tf"}


def test_imports_point_one_way(parts):
    assert parts.keys() == LEVEL.keys()
    uses = {
        part: {names[1] for tree in trees for names in imports(tree) if names[0] == "hpe_tf"} - {part}
        for part, trees in parts.items()
    }
    assert "geometry" in uses["runtime"]
    assert not [(part, used) for part in uses for used in uses[part] if LEVEL[used] > LEVEL[part]]
    graphlib.TopologicalSorter(uses).prepare()  # raises if two on one level need each other


@pytest.mark.parametrize("part", [*LEVELS[0], *LEVELS[1], "geometry", "evaluation", "cli", "__init__"])
def test_the_base_install_has_what_these_import(parts, part):
    assert libraries(parts[part]) <= BASE_MODULES


def test_runtime_imports_no_framework_but_to_open_a_keras_file(parts):
    nodes = [node for tree in parts["runtime"] for node in tree.body]
    beyond_base = {
        getattr(node, "name", "a module"): found for node in nodes if (found := libraries([node]) - BASE_MODULES)
    }
    assert beyond_base == {"KerasModel": {"keras"}}


def test_the_command_line_knows_which_libraries_are_optional(parts):
    imported = libraries(tree for trees in parts.values() for tree in trees)
    assert imported - BASE_MODULES == TRAINING_MODULES | {"jax"}
