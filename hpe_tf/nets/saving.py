"""A network as a .keras file that describes itself."""

import zipfile
from pathlib import Path

import keras

from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.nets.variants import plain
from hpe_tf.runtime.info import METADATA_KEY, ModelInfo
from hpe_tf.runtime.model_file import SHIPPED_NAMES, KerasModel, load_model, resolve_model


def save_network(network: keras.Model, info: ModelInfo, path: str | Path) -> None:
    """Write `network` in float32, with `info` as one more member of the archive."""
    with replacing(Path(path)) as partial:
        plain(network).save(partial)
        with zipfile.ZipFile(partial, "a") as archive:
            archive.writestr(METADATA_KEY, info.to_json())


def keras_file(model: str | Path) -> Path:
    """Return the .keras file of a shipped model or a run folder, and any other file as it is."""
    path = resolve_model(model)
    return path.with_suffix(".keras") if model in SHIPPED_NAMES or Path(model).is_dir() else path


def load_network(model: str | Path) -> tuple[keras.Model, ModelInfo]:
    """Load the Keras form of "default", "large", a run folder or a .keras file."""
    loaded = load_model(keras_file(model))
    if not isinstance(loaded, KerasModel):
        raise HpeError(f"{model} is already exported; this needs default, large, a run folder or a .keras file")
    return loaded.network, loaded.info
