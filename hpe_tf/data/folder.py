"""A folder of unlabelled images, each of one face."""

from collections import Counter
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.runtime.images import find_images


def read_folder(folder: Path) -> Faces:
    """List the images in `folder` and below, with NaN boxes."""
    files = [path.relative_to(folder).as_posix() for path in find_images(folder)]
    if not files:
        raise HpeError(f"{folder}: expected a data set, manifest.csv or images; found {_contents(folder)}")
    return Faces("folder", folder, np.array(files), np.full((len(files), 4), np.nan, np.float32))


def _contents(folder: Path) -> str:
    suffixes = Counter(path.suffix.lower() or "other" for path in folder.rglob("*") if path.is_file())
    return ", ".join(f"{count} {suffix}" for suffix, count in suffixes.most_common(3)) or "no files"
