import ast
from pathlib import Path

import pytest

import hpe_tf

PACKAGE = Path(hpe_tf.__file__).parent
LEVELS = [
    ["geometry"],
    ["nets", "data", "synth", "runtime"],
    ["training", "deploy", "evaluation"],
    ["adaptation"],
    ["cli"],
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                first, *rest = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if first == "hpe_tf" and rest:
                    yield rest[0]


@pytest.mark.parametrize("package", LEVEL)
def test_imports_point_one_way(package):
    imported = {name for path in (PACKAGE / package).rglob("*.py") for name in imported_packages(path)}
    assert imported
    assert not {name for name in imported if LEVEL.get(name, 0) > LEVEL[package]}
