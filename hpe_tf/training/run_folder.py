"""A run's files: its settings, checkpoint, history and model."""

import contextlib
import csv
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.training.recipe import Recipe, flatten, load_recipe, to_toml
from hpe_tf.versions import refuse_newer

FORMAT_VERSION = 1
Report = dict[str, float]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.recipe, self.checkpoint, self.model = path / "recipe.toml", path / "checkpoint.npz", path / "model.keras"
        self.last_good = path / "last-good.keras"

    @contextlib.contextmanager
    def claim(self) -> Iterator[None]:
        """Keep other processes out. The system lifts the lock when this one ends, however it ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise HpeError(f"{self.path} is in use by another training process") from None
        with lock:
            for leftover in self.path.glob(".partial-*"):
                leftover.unlink()
            yield

    def check(self, recipe: Recipe) -> None:
        """Refuse a folder unless it is empty, a run of this recipe, or a run that never saved anything."""
        if not self.recipe.exists():
            if self.path.exists() and any(not file.name.startswith(".") for file in self.path.iterdir()):
                raise HpeError(f"{self.path} is not empty and is not a run folder; choose another")
            return
        if not (self.checkpoint.exists() or self.model.exists()):
            return
        old, new = flatten(load_recipe(self.recipe)), flatten(recipe)
        if changed := next((key for key in new if old.get(key) != new[key]), None):
            raise HpeError(
                f"{self.path} holds a run of another recipe ({changed} is {old.get(changed)!r} there and"
                f" {new[changed]!r} now); choose another folder"
            )

    def describe(self, recipe: Recipe, devices: dict[str, Any], rows: dict[str, int]) -> None:
        """Write the settings, and the number of rows in each stream of data, which a resumed run must find again."""
        summary = self.path / "run.json"
        if not self.checkpoint.exists():
            with replacing(self.recipe) as partial:
                partial.write_text(to_toml(recipe), "utf-8")
        elif summary.exists() and (before := json.loads(summary.read_bytes())["rows"]) != rows:
            raise HpeError(f"the data of {self.path} has changed, from {before} rows to {rows}; choose another folder")
        with replacing(summary) as partial:
            partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **devices, "rows": rows}, indent=2) + "\n")

    def save(self, state: list[np.ndarray], history: list[Report]) -> None:
        """Replace the checkpoint in one move, so that a crash or a full disk leaves the previous one whole."""
        try:
            with replacing(self.checkpoint) as partial:
                np.savez(partial, *state, format_version=FORMAT_VERSION, history=json.dumps(history))
        except OSError as error:
            raise HpeError(
                f"cannot write {self.checkpoint}: {error.strerror}; the previous checkpoint is kept"
            ) from None
        with replacing(self.path / "history.csv") as partial, partial.open("w", newline="") as file:
            writer = csv.DictWriter(file, history[0] if history else ())
            writer.writeheader()
            writer.writerows(history)

    def load(self) -> tuple[list[np.ndarray], list[Report]]:
        """Return what `save` was last given, or two empty lists."""
        if not self.checkpoint.exists():
            return [], []
        try:
            with np.load(self.checkpoint) as arrays:
                version, history = arrays["format_version"], json.loads(str(arrays["history"]))
                state = [arrays[name] for name in arrays.files if name.startswith("arr_")]
        except (zipfile.BadZipFile, KeyError, EOFError, ValueError):
            raise HpeError(f"{self.checkpoint} is damaged; delete it to start the run again") from None
        refuse_newer(self.checkpoint, version, FORMAT_VERSION)
        return state, history
