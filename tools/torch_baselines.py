"""The paper's step in PyTorch, for train_speed.py. Both baselines are spared some of the work that hpe_tf does.

Plain: float32, with Table I done by PIL in a worker for each core, on images that are already decoded.
Tuned: bfloat16, channels last and a fused optimizer, on one batch that is already on the device and is not augmented.
"""

import itertools
import random
from collections.abc import Iterator

import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageFilter
from torch import nn

from hpe_tf.cores import core_count
from hpe_tf.data.cache import load_crops
from hpe_tf.data.readers import read_faces
from hpe_tf.training.recipe import Network, PoseRecipe


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut or nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet18() -> nn.Module:
    layers = [convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    for inputs, width in itertools.pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512)):
        stride = width // inputs
        body = nn.Sequential(convolution(inputs, width, 3, stride), nn.ReLU(inplace=True), convolution(width, width))
        layers.append(Residual(body, convolution(inputs, width, 1, stride) if stride > 1 else None))
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 3))


def edge(shape: Network) -> nn.Module:
    """It predicts three angles, and no landmarks."""
    layers: list[nn.Module] = []
    for (inputs, width), depth in zip(itertools.pairwise((3, *shape.widths)), shape.depths, strict=True):
        layers += [convolution(inputs, width, 3, 2), nn.ReLU(inplace=True)]
        layers += [Residual(convolution(width, width)) for _ in range(depth)]
    features = shape.widths[-1] * (shape.size >> len(shape.widths)) ** 2
    hidden = nn.Linear(features, shape.hidden, bias=False), nn.BatchNorm1d(shape.hidden), nn.ReLU(inplace=True)
    return nn.Sequential(*layers, nn.Flatten(), *hidden, nn.Linear(shape.hidden, 3))


class Views(torch.utils.data.Dataset):
    """Each item is one labelled view and two unlabelled ones, each with its turn and flip."""

    def __init__(self, crops: np.ndarray) -> None:
        self.crops = crops

    def __len__(self) -> int:
        return 10**6

    def __getitem__(self, index: int) -> list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]]:
        return [self.view(Image.fromarray(self.crops[index % len(self.crops)])) for _ in range(3)]

    def view(self, image: Image.Image) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        size, angle, flip = image.width, random.uniform(-20, 20), random.random() < 0.5
        cosine, sine = random.uniform(0.9, 1.1) * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        x, y = (size * (0.5 + random.uniform(-0.1, 0.1) - shift / 2) for shift in (cosine + sine, cosine - sine))
        matrix = cosine, sine, x, -sine, cosine, y
        image = image.transform(image.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
        if flip:
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        if random.random() < 0.8:
            for enhancer in ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color:
                image = enhancer(image).enhance(random.uniform(0.6, 1.4))
            (hue, *others), turn = image.convert("HSV").split(), random.randint(-25, 25)
            image = Image.merge("HSV", [hue.point(lambda value: (value + turn) % 256), *others]).convert("RGB")
        if random.random() < 0.5:
            image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.2, 2)))
        pixels = (torch.from_numpy(np.array(image)).permute(2, 0, 1).contiguous() / 255 - 0.45) / 0.225
        return pixels, torch.tensor([0, 0, angle]), torch.tensor([-1.0, 1, -1] if flip else [1.0, 1, 1])


class Baseline:
    def __init__(self, recipe: PoseRecipe, tuned: bool) -> None:
        self.tuned, self.device = tuned, "cuda" if torch.cuda.is_available() else "cpu"
        self.description = f"torch {torch.__version__}, {'bfloat16' if tuned else 'float32'}, {self.device}"
        torch.backends.cudnn.benchmark = True
        layout = torch.channels_last if tuned else torch.contiguous_format
        shape = recipe.network
        self.network = (resnet18() if shape.kind == "resnet18" else edge(shape)).to(self.device, memory_format=layout)
        self.optimizer = torch.optim.SGD(self.network.parameters(), 1e-3, 0.9, nesterov=True, fused=tuned or None)
        crops = load_crops(read_faces(recipe.source), shape.size, shape.margin)["image"][:512, ..., :3].copy()
        workers, on_gpu = 0 if tuned else core_count(), self.device == "cuda"
        loader = torch.utils.data.DataLoader(
            Views(crops), recipe.training.batch_size, num_workers=workers, pin_memory=on_gpu
        )
        self.batches: Iterator = (
            [
                (
                    pixels.to(self.device, memory_format=layout, non_blocking=True),
                    turn.to(self.device),
                    signs.to(self.device),
                )
                for pixels, turn, signs in views
            ]
            for views in loader
        )
        if tuned:
            self.batches = itertools.repeat(next(self.batches))
        elif on_gpu:
            self.run(4 * workers)  # use up the batches that the workers made during start-up

    def run(self, steps: int) -> float:
        for source, a, b in itertools.islice(self.batches, steps):
            with torch.autocast(self.device, torch.bfloat16, enabled=self.tuned):
                labelled = self.network.train()(source[0])
                unlabelled = self.network.eval()(torch.cat([a[0], b[0]]))
            first, second = (
                angles * signs + turn
                for angles, (_, turn, signs) in zip(unlabelled.float().chunk(2), (a, b), strict=True)
            )
            angles = (first + second).detach() / 2
            weights = 1 - torch.exp(-(((angles - angles.mean(0)) / (angles.std(0) + 1e-3)) ** 2)) + 1e-6
            consistency = (weights / weights.mean(0) * (first - second) ** 2).mean()
            loss = ((labelled.float() * source[2] + source[1]) ** 2).mean() + 0.2 * consistency
            self.optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), 5)
            self.optimizer.step()
        return loss.item()
