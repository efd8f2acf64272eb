"""Typed settings for training. A recipe is made of these, and the Keras objects take them directly."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Probability = Annotated[float, Meta(ge=0, le=1)]
Fraction = Annotated[float, Meta(ge=0, lt=1)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Positive = Annotated[int, Meta(gt=0, lt=2**31)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Augmentation(Settings, frozen=True):
    """Zero switches any one off. The defaults are Table I of Kuhnke and Ostermann."""

    colour: Probability = 0.8
    blur: Probability = 0.5
    scale: Fraction = 0.1
    translation: Fraction = 0.1
    """As a share of the crop's side."""
    rotation: Annotated[float, Meta(ge=0, le=180)] = 20.0
    flip: Probability = 0.5

    loose: Probability = 0.0
    """The box is off by up to a quarter of its side, and 0.7 to 1.6 times its size."""
    miss: Probability = 0.0
    """The view shows no face, which trains the face score."""
    bystander: Probability = 0.0
    occluder: Probability = 0.0
    border: Probability = 0.0
    """The picture ends inside the view."""
    light: Probability = 0.0
    """Uneven light, a colour cast and a change of gamma."""
    grey: Probability = 0.0
    sharpen: Probability = 0.0
    streak: Probability = 0.0
    """The share of blurs that run along one axis, as motion does."""
    dark: Probability = 0.0
    noise: Probability = 0.0


class Consistency(Settings, frozen=True):
    """How unlabelled faces are used. The defaults are those of Kuhnke and Ostermann."""

    method: Literal["two-views", "teacher"] = "two-views"
    """Compare two augmented views, or an augmented view with a teacher's answer for the plain one."""
    weight: Amount = 0.2
    """λ, reached after a linear ramp of `ramp` steps from step `start`."""
    start: Count = 0
    ramp: Count = 4000
    weighted: bool = True
    """Give rare poses more weight (equations 5 and 6)."""
    target_batchnorm: bool = False
    """Let target batches use and update BatchNorm's statistics."""
    mixed: bool = False
    """Pass source and target as one batch. BatchNorm then trains on the same blend of the two that it keeps."""
    clip_norm: Amount = 5.0
    """The largest global gradient norm on steps that have a target batch. Zero is no limit."""


class Loss(Settings, frozen=True):
    squared: bool = True
    """The mean squared error per angle in degrees², or else the whole angle of error in degrees."""
    pose: Amount = 1.0
    """Weight of that error."""
    landmarks: Amount = 100.0
    """Weight of the landmarks' mean absolute error, in crop coordinates, for networks that predict them."""
    score: Amount = 5.0
    """Weight of the face score's cross entropy, likewise."""


class Training(Settings, frozen=True):
    steps: Positive = 10_000
    batch_size: Positive = 64
    """Over all devices together. As many unlabelled faces are added."""
    optimizer: Literal["adamw", "adam", "nesterov"] = "adamw"
    """The last two are as PyTorch and Caffe have them, with the weight decay added to the gradient."""
    learning_rate: Amount = 2e-3
    warmup: Count = 200
    decay: bool = True
    """Lower the learning rate linearly to zero."""
    drop_every: Count = 0
    """Divide the learning rate by ten each time this many steps have passed. Zero never does."""
    weight_decay: Amount = 0.05
    average: Fraction = 0.998
    """Decay of the moving average of the weights that is saved and that teaches. Zero saves the weights themselves."""
    precision: Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"] = "auto"
    xla: bool | Literal["auto"] = "auto"
    seed: Count = 0
    report_every: Positive = 500
    checkpoint_seconds: Amount = 60.0
    """A checkpoint is written at the first report after this long."""
