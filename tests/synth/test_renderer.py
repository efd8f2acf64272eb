"""Pixels against labels. OpenGL runs in a spawned process, as it does in the product."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from hpe_tf.synth import garments, props
from hpe_tf.synth.mesh import Material, prop
from hpe_tf.synth.person import random_person
from hpe_tf.synth.renderer import BATCH, render_shots
from hpe_tf.synth.skin import skin_meshes
from hpe_tf.synth.subject import Subject, random_subject
from hpe_tf.synth.surfaces import grid, shrink_wrap, sphere_directions, tube
from hpe_tf.synth.view import random_view

SIZE = 96
NOSE_TIP, MOUTH, BROW = 30, 62, 19


@pytest.fixture(scope="module")
def draw(opengl):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda shots: pool.submit(render_shots, shots, SIZE).result()[:2]


@pytest.fixture(scope="module")
def person():
    return random_person(np.random.default_rng(0))


@pytest.fixture(scope="module")
def bald(person):
    meshes = skin_meshes(person, "cloth_male_casualsuit02", 0, np.ones(1), np.random.default_rng(0))
    return Subject(meshes, person.landmarks, 0.4)


def shot(subject, *angles):
    return subject, random_view(subject, np.random.default_rng(0), np.array(angles, float))


def wearing(subject, mesh):
    return replace(subject, meshes=[*subject.meshes, mesh])


def square(centre, half):
    steps = np.array([-half, half])
    return prop(grid(centre + np.dstack([*np.meshgrid(steps, steps), np.zeros((2, 2))])), 0.5, Material())


def test_a_marker_is_drawn_where_its_landmark_is_labelled_in_every_tile(draw, person):
    rng, shots = np.random.default_rng(1), []
    for index in range(BATCH):
        ball = tube(
            person.landmarks[index] + np.outer([-1, -0.7, 0, 0.7, 1], [0, 0.1, 0]),
            0.1 * np.sin(np.r_[:5] * np.pi / 4),
            12,
        )
        subject = Subject([prop(ball, 0.5, Material())], person.landmarks, 0.4)
        shots.append((subject, random_view(subject, rng)))
    alpha = draw(shots)[0][..., 3].astype(float)
    centres = np.arange(SIZE) + 0.5
    drawn = np.column_stack([alpha.sum(1) @ centres, alpha.sum(2) @ centres]) / alpha.sum((1, 2))[:, None]
    error = drawn - [view.landmarks[index] * SIZE for index, (_, view) in enumerate(shots)]
    assert np.abs(error).max() < 0.3
    assert np.abs(error.mean(0)).max() < 0.05


def test_the_nose_of_a_profile_ends_at_its_landmark(draw, bald):
    left, right = shot(bald, 90, 0, 0), shot(bald, -90, 0, 0)
    images, _ = draw([left, right])
    for image, (_, view), end in zip(images, (left, right), (0, -1), strict=True):
        x, y = view.landmarks[NOSE_TIP] * SIZE
        assert np.flatnonzero(image[int(y), :, 3] > 127)[end] + 0.5 == pytest.approx(x, abs=1.5)


def test_visible_counts_what_the_head_or_anything_else_hides(draw, bald):
    half_hidden, hidden = (wearing(bald, square([x, 0, 1.5], 2)) for x in (2, 0))
    shots = [shot(bald, 0, 0, 0), shot(bald, 90, 0, 0), shot(bald, 180, 0, 0), shot(half_hidden, 0, 0, 0)]
    front, profile, back, half, none = draw([*shots, shot(hidden, 0, 0, 0)])[1]
    assert (front, back, none) == (1, 0, 0)
    assert 0.4 < profile < 0.9
    assert 0.35 < half < 0.65


def test_alpha_is_straight(draw, bald):
    pane = square([0, 0, 0], 3)
    opaque, faint = (replace(bald, meshes=[replace(pane, material=Material(opacity=value))]) for value in (1, 0.4))
    solid, clear = draw([shot(opaque, 0, 0, 0), shot(faint, 0, 0, 0)])[0][:, SIZE // 2, SIZE // 2].astype(int)
    assert (solid[3], clear[3]) == (255, 102)
    assert solid[:3].min() > 40
    np.testing.assert_allclose(clear[:3], solid[:3], atol=3)


def test_the_key_light_casts_a_shadow_where_it_should(draw, bald):
    wall, blocker = square([0, 0, 0], 2), square([0.8, 0.8, 0.8], 0.3)
    subject, view = shot(replace(bald, meshes=[wall, blocker]), 0, 0, 0)
    light = replace(view.light, direction=np.ones(3) / np.sqrt(3), colour=np.ones(3), ambient=np.zeros((3, 4, 4)))
    image = draw([(subject, replace(view, light=replace(light, rim_colour=np.zeros(3))))])[0][0, ..., 0]
    column, row = ((0.5 - view.centre / view.span) * SIZE).astype(int)  # the origin, straight behind the blocker
    assert image[row, column] < 0.3 * image[row, column - SIZE // 4]


def test_a_mask_covers_the_mouth_and_not_the_brow(draw, bald, person):
    masked = shot(wearing(bald, replace(garments.face_mask(person, np.random.default_rng(0)), shadow=None)), 0, 0, 0)
    before, after = draw([shot(bald, 0, 0, 0), masked])[0].astype(int)
    columns, rows = (masked[1].landmarks[[MOUTH, BROW]] * SIZE).astype(int).T
    mouth, brow = np.abs(after - before)[rows, columns].sum(1)
    assert mouth > 30
    assert brow <= 3


def test_a_batch_leaves_nothing_behind_for_the_next(draw, bald):
    rng = np.random.default_rng(2)
    first = draw([shot(bald, 20, 0, 0)])
    draw([shot(random_subject(rng), 0, 0, 0) for _ in range(4)])
    np.testing.assert_equal(draw([shot(bald, 20, 0, 0)]), first)


def test_every_kind_of_mesh_is_finite_and_indexed_within_bounds(person):
    rng = np.random.default_rng(3)
    meshes = [mesh for _ in range(60) for mesh in random_subject(rng).meshes]
    meshes += [make(person, rng) for make in (garments.hood, garments.face_mask, props.hand, props.microphone) * 5]
    meshes += [make(person, rng)[0] for make in (garments.cap, garments.beanie, garments.fedora) * 5]
    assert {mesh.material.shader for mesh in meshes} == {"skin", "beard", "hair", "plain"}
    for mesh in meshes:
        assert np.isfinite(mesh.vertices).all()
        assert 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.vertices)


def test_shrink_wrap_finds_an_ellipsoid_from_just_outside():
    radii, directions = np.array([1, 1.5, 0.8]), sphere_directions(50)
    found = shrink_wrap(sphere_directions(4000) * radii + 2, np.full(3, 2), directions)[:, 0]
    ratio = found * np.linalg.norm(directions / radii, axis=1)
    assert 0.998 < ratio.min() <= ratio.max() < 1.02
