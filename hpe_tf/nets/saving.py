"""Writing a network as a .keras file that describes itself."""

import zipfile
from pathlib import Path

import keras

from hpe_tf.files import replacing
from hpe_tf.runtime.info import METADATA_KEY, ModelInfo


def in_float32(network: keras.Model) -> keras.Model:
    """Copy a functional network in float32. One built for mixed precision exports to files that cannot run."""

    def clone(layer: keras.Layer) -> keras.Layer:
        return type(layer).from_config({**layer.get_config(), "dtype": "float32"})

    copy = keras.models.clone_model(network, clone_function=clone, recursive=True)
    copy.set_weights(network.get_weights())
    return copy


def save_network(network: keras.Model, info: ModelInfo, path: str | Path) -> None:
    """Write `network` in float32, with `info` as one more member of the archive."""
    with replacing(Path(path)) as partial:
        in_float32(network).save(partial)
        with zipfile.ZipFile(partial, "a") as archive:
            archive.writestr(METADATA_KEY, info.to_json())
