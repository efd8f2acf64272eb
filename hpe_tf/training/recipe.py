"""Recipes: everything that decides a training run, built in or from a TOML file."""

import difflib
import os
import re
import tomllib
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
import tomli_w
from msgspec import Meta

from hpe_tf.data.readers import BUNDLED
from hpe_tf.errors import HpeError
from hpe_tf.runtime.model_file import SHIPPED_NAMES
from hpe_tf.training.settings import Augmentation, Consistency, Count, Loss, Positive, Settings, Training
from hpe_tf.versions import refuse_newer

FORMAT_VERSION = 1
BUILT_IN = Path(__file__).parent / "recipes"
DATA_KEYS, MODEL_KEYS = ("source", "target", "validation"), ("teacher", "start")
PATH_KEYS = (*DATA_KEYS, *MODEL_KEYS, "backgrounds")
WEIGHT_FILES = (".safetensors", ".h5")
MAX_BYTES = 1 << 16
QUOTES = "write Windows paths in 'single quotes'"
DECIMAL_COMMA = re.compile(r"^[ \t]*([\w.]+[ \t]*=[ \t]*[-+]?\d+,\d+)", re.MULTILINE)

Kind = Literal["edge", "resnet18", "alexnet", "googlenet", "vgg16", "vgg19", "resnet50", "resnet101", "resnet152"]


class BaseRecipe(Settings, frozen=True, tag_field="task"):
    format_version: int = FORMAT_VERSION
    source: str = "bundled"
    """Labelled faces."""
    target: str = ""
    """Unlabelled faces."""
    backgrounds: str = ""
    """A folder of face-free pictures, added to the bundled ones."""
    background_tiles: Positive = 2000
    teacher: str = ""
    """A trained pose model that labels the target once."""
    start: str = ""
    """A trained model to go on from, in place of a new network."""
    credits: tuple[str, ...] = ()
    """Origins and terms of the data, stored in the model."""
    training: Training = Training()


class Network(Settings, frozen=True):
    kind: Kind = "edge"
    size: Annotated[int, Meta(ge=16, le=1024)] = 96
    margin: Annotated[float, Meta(ge=0.5, le=4)] = 1.3
    widths: tuple[Positive, ...] = (16, 32, 80, 112, 128)
    depths: tuple[Count, ...] = (0, 1, 3, 3, 0)
    hidden: Positive = 192
    angles: bool = False
    """Let an edge network give three angles, as the others do."""
    weights: str = ""
    """For the other kinds: a Hugging Face repository, a .safetensors or Keras .h5 file, or "" for a random start."""
    freeze_batchnorm: bool = False
    """Keep the BatchNorm layers of `weights` as they are, which a batch of a few faces needs."""

    def __post_init__(self) -> None:
        if len(self.widths) != len(self.depths):
            raise ValueError(f"there are {len(self.widths)} widths and {len(self.depths)} depths")


class PoseRecipe(BaseRecipe, frozen=True, tag="pose"):
    validation: str = ""
    """Labelled faces to score at each report."""
    context: Annotated[float, Meta(ge=1, le=4)] = 1.5
    """How many times wider the cached crops are than the network's, which leaves room to shift and turn them."""
    network: Network = Network()
    augmentation: Augmentation = Augmentation()
    consistency: Consistency = Consistency()
    loss: Loss = Loss()


class DetectorRecipe(BaseRecipe, frozen=True, tag="detector"):
    augmentation: Augmentation = Augmentation()
    """Its scale, translation, loose, miss and bystander do not apply: scenes place their own faces."""


Recipe = PoseRecipe | DetectorRecipe


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def load_recipe(name: str | Path, changes: Sequence[str] = (), **paths: str | None) -> Recipe:
    """Read a built-in recipe or a TOML file, then apply `changes` such as "training.steps=100", and `paths`.

    Paths in a file are relative to that file. All come out absolute.
    """
    changed = reduce(_merge, (_anchor(_parse_change(change), Path()) for change in changes), dict[str, Any]())
    table = _extend(_read(str(name), Path(), ()), changed)
    table = _merge(
        {"task": "pose"} | table, _anchor({key: path for key, path in paths.items() if path is not None}, Path())
    )
    if isinstance(version := table.get("format_version"), int):
        refuse_newer(f"{name}: the recipe", version, FORMAT_VERSION)
    try:
        return msgspec.convert(table, Recipe)
    except msgspec.ValidationError as error:
        raise HpeError(f"{name}: {_explain(str(error))}") from None


def to_toml(recipe: Recipe) -> str:
    """Write out every setting, defaults included."""
    return tomli_w.dumps(msgspec.to_builtins(recipe))


def flatten(recipe: Recipe) -> dict[str, Any]:
    """Return the settings under dotted names."""
    flat: dict[str, Any] = {}
    for key, value in msgspec.to_builtins(recipe).items():
        flat |= {f"{key}.{inner}": value[inner] for inner in value} if isinstance(value, dict) else {key: value}
    return flat


def _read(name: str, folder: Path, within: tuple[Path, ...]) -> dict[str, Any]:
    path = BUILT_IN / f"{name}.toml" if name in built_in_names() else Path(_absolute(name, folder))
    if not path.is_file():
        raise HpeError(f"{name} is neither a recipe file nor a built-in recipe ({', '.join(built_in_names())})")
    if path in within:
        raise HpeError(f"{name} extends itself")
    if path.stat().st_size > MAX_BYTES:
        raise HpeError(f"{name} is not a recipe: those are TOML files of at most {MAX_BYTES >> 10} kB")
    try:
        table = tomllib.loads(text := path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise HpeError(f"{name}: save the recipe as UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        _refuse_decimal_comma(text, f"{name}: ")
        hint = f"; {QUOTES}" if re.search("hex value|Unescaped", str(error)) else ""
        raise HpeError(f"{name}: not valid TOML: {error}{hint}") from None
    if not table:
        raise HpeError(f"{name} holds no settings")
    table = _anchor(table, path.parent)
    parent = table.pop("extends", None)
    return table if parent is None else _extend(_read(str(parent), path.parent, (*within, path)), table)


def _anchor(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make the table's paths absolute."""

    def anchored(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _anchor(value, folder)
        if not (value and isinstance(value, str)) or (key in MODEL_KEYS and value in SHIPPED_NAMES):
            return value
        if key in DATA_KEYS:
            return _absolute_data(value, folder)
        is_path = key in PATH_KEYS or (key == "weights" and value.lower().endswith(WEIGHT_FILES))
        return _absolute(value, folder) if is_path else value

    return {key: anchored(key, value) for key, value in table.items()}


def _absolute(text: str, folder: Path) -> str:
    if re.search(r"[\0-\x1f]", text):  # in double quotes, "data\new" has a line break
        raise HpeError(f"the path {text!r} holds a control character; {QUOTES}")
    # Unlike pathlib's, these functions do not raise on an unknown user or a loop of links.
    return os.path.realpath(folder / os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111


def _absolute_data(text: str, folder: Path) -> str:
    """After a data set may come @PART, or @LIST, which is a path of its own."""
    if text == BUNDLED:
        return text
    data, _, selector = text.rpartition("@")
    if not data or Path(_absolute(text, folder)).exists():
        return _absolute(text, folder)
    listed = _absolute(selector, folder)
    return f"{_absolute_data(data, folder)}@{listed if Path(listed).is_file() else selector}"


def _extend(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Merge. If fewer steps would end the run before the target joins, its start and ramp shrink in proportion."""
    try:
        steps, consistency = changes["training"]["steps"], base["consistency"]
        before = base.get("training", {}).get("steps", Training().steps)
        if 0 < steps <= consistency["start"] < before:
            lengths = {"start": consistency["start"], "ramp": consistency.get("ramp", Consistency().ramp)}
            base = _merge(base, {"consistency": {key: count * steps // before for key, count in lengths.items()}})
    except (KeyError, TypeError, AttributeError):  # not given, or of a type that is refused by name later
        pass
    return _merge(base, changes)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in changes if isinstance(changes[key], dict) and isinstance(base.get(key), dict)]
    return base | changes | {key: base[key] | changes[key] for key in both}


def _parse_change(change: str) -> dict[str, Any]:
    """The value is TOML, or else bare text."""
    key, equals, text = change.partition("=")
    if not equals:
        raise HpeError(f"expected KEY=VALUE, such as training.steps=100, not {change!r}")
    try:
        value = text.strip() if key.strip() in PATH_KEYS else tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        _refuse_decimal_comma(change)
        value = text.strip()
    section, dot, name = key.strip().partition(".")
    return {section: {name: value} if dot else value}


def _refuse_decimal_comma(text: str, prefix: str = "") -> None:
    if found := DECIMAL_COMMA.search(text):
        raise HpeError(f"{prefix}{found[1][:80]} has a comma; write decimals as 0.5, and lists as [1, 2]")


def _explain(message: str) -> str:
    unknown = re.fullmatch(r"Object contains unknown field `(.*?)`(?: - at `\$\.(.*)`)?", message, re.DOTALL)
    if not unknown:
        return message.replace("`$.", "`")
    name, key = unknown[1].lower(), ".".join(filter(None, (unknown[2], unknown[1])))
    known = ["extends", *(full for kind in get_args(Recipe) for full in flatten(kind()))]
    known += [full.partition(".")[0] for full in known]
    elsewhere = [full for full in known if full.endswith(f".{name}")]
    abbreviated = [full for full in known if "_" in full and name == "".join(re.findall(r"[._]([a-z])", full))]
    nearest = elsewhere or abbreviated or difflib.get_close_matches(key.lower(), known, 1)
    return f"unknown setting {key!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
