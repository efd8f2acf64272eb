import amador
import numpy as np
import pytest

from hpe_tf.errors import HpeError
from hpe_tf.evaluation.scoring import evaluate
from hpe_tf.nets.saving import load_network
from hpe_tf.runtime.images import write_image
from tests.data.test_benchmarks import heads, write_aflw, write_afw  # noqa: F401
from tests.data.test_landmarks import write_pts

TABLE_2 = {
    "alexnet": (227, 25_000, 0.0005, 10_000, 24),
    "googlenet": (224, 25_000, 0.005, 10_000, 24),
    "vgg16": (224, 25_000, 0.0005, 10_000, 24),
    "vgg19": (224, 25_000, 0.005, 10_000, 24),
    "resnet50": (224, 63_000, 0.000005, 21_000, 10),
    "resnet101": (224, 126_000, 0.000005, 42_000, 5),
    "resnet152": (224, 252_000, 0.005, 84_000, 2),
}


@pytest.mark.parametrize("name", amador.PUBLISHED)
def test_the_recipes_follow_table_2(name, tmp_path):
    (tmp_path / "googlenet.safetensors").touch()
    recipe = amador.recipe_for(name, str(tmp_path), tmp_path, [])
    network, training = recipe.network, recipe.training
    assert (network.size, training.steps, training.weight_decay, training.drop_every, training.batch_size) == TABLE_2[
        name
    ]
    assert (network.kind, recipe.source, recipe.target) == (name, f"{tmp_path}@train", "")
    own = {"alexnet": "", "googlenet": str(tmp_path / "googlenet.safetensors")}
    assert network.weights == own.get(name, f"timm/{name}.tv_in1k")


def test_table_3_from_files_in_the_three_layouts(tmp_path, heads, capsys):  # noqa: F811
    angles = heads.poses.as_euler("ZXY")
    write_aflw(tmp_path / "aflw", heads, angles)
    write_afw(tmp_path / "afw/testimages", heads, np.round(np.degrees(angles[:, 2]) / 15) * 15)
    for row in range(3):
        write_pts(tmp_path / f"300w/ibug/image_00{row}.pts", heads.landmarks[row], image="")
        write_image(tmp_path / f"300w/ibug/image_00{row}.jpg", heads.photos[row])
    aflw, afw, wild, work = (str(tmp_path / name) for name in ("aflw", "afw", "300w", "work"))
    changes = "training.steps=2", "training.batch_size=2", "network.size=63", "background_tiles=2"
    options = ["--networks=alexnet", *(f"--set={change}" for change in changes)]
    with pytest.raises(HpeError, match="no faces for afw"):
        amador.main([aflw, wild, afw, work, *options])
    assert not (tmp_path / "work").exists()

    amador.main([aflw, afw, wild, work, *options])
    header, _, row = (line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines())
    cells = dict(zip(header, row, strict=True))
    assert (cells["Network"], cells["Start"]) == ("alexnet", "random")
    assert cells["300w-partial pitch °"] == f"{evaluate(wild, f'{work}/alexnet').pitch:.2f} (6.61)"
    assert 1 < float(cells["afw-partial success %"].split()[0]) < 100
    assert load_network(f"{work}/alexnet")[1].trained_on == ("52 labelled faces from AFLW@train",)
