"""What the painter should draw, worked out from labelled frames alone. N frames of h × w pixels.

A road camera is fixed, so it has often seen the same scene in another state and in much the same light. With
B(x) a frame's background, free of vehicles and noise, and y such a frame, the example for x is

    x + (1 − m) · (B(y) − B(x)),    where m marks what is in x and not in B(x).

So the surface changes, and the frame's own vehicles and grain stay.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from roadstate.previews.looks import brightness, light

LOOK_ALIKES = 5
MATCHES = 8
LIGHT_GAP = 0.7
"""Frames whose log light differs by more are no pair, or the painter would learn to turn day into night."""
TRANSIENT = 0.25
"""How far from its background, as a share of the frame's brightness, a patch is another thing."""


def _nearest(features: Tensor, among: Tensor, count: int) -> Tensor:
    return torch.cdist(features, among).topk(min(count, len(among)), largest=False).indices


class Pairs:
    """`frames` [N, 3, h, w] uint8 with their `cameras` [N] and `labels` [N], as a source of examples."""

    def __init__(self, frames: Tensor, cameras: Tensor, labels: Tensor, classes: int) -> None:
        self.frames, self.labels = frames, labels
        self.backgrounds = torch.empty_like(frames)
        self.matches = torch.full((len(frames), classes, MATCHES), -1)
        """The frames of the same camera, in each class, whose light is most like this one's; or -1."""
        small = torch.cat([F.adaptive_avg_pool2d(part / 255, (15, 16)) for part in frames.split(256)])
        look = (small + 0.05).log()
        lights = light(frames)
        for camera in cameras.unique():
            seen = torch.where(cameras == camera)[0]
            for label in labels[seen].unique():
                alike = seen[labels[seen] == label]
                near = alike[_nearest(lights[seen], lights[alike], MATCHES)]
                near = near[:, torch.arange(MATCHES) % near.shape[1]]
                usable = (lights[near] - lights[seen, None]).mean(dim=2).abs() <= LIGHT_GAP
                self.matches[seen, label] = torch.where(usable, near, torch.where(usable[:, :1], near[:, :1], -1))
                twins = alike[_nearest(look[alike].flatten(1), look[alike].flatten(1), LOOK_ALIKES)]
                for row, others in zip(alike, twins, strict=True):
                    self.backgrounds[row] = frames[others].median(dim=0).values
        # Each change from one class to another counts alike, and staying the same counts a third of that.
        self.choices = (self.matches[..., 0] >= 0).nonzero()
        source, target = labels[self.choices[:, 0]], self.choices[:, 1]
        kind = source * classes + target
        self.weights = torch.where(source == target, 1 / 3, 1.0) / kind.bincount()[kind]

    def sample(self, count: int, random: torch.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Frames' numbers and the classes to draw, each [count]; examples [count, 3, h, w], and m."""
        rows, target = self.choices[torch.multinomial(self.weights, count, True, generator=random)].T
        others = self.matches[rows, target, torch.randint(MATCHES, (count,), generator=random)]
        others = torch.where(target == self.labels[rows], rows, others)
        frames, before, after = self.frames[rows] / 255, self.backgrounds[rows] / 255, self.backgrounds[others] / 255
        apart = F.avg_pool2d(frames - before, 3, 1, 1).abs().amax(dim=1, keepdim=True)
        transient = (apart / (TRANSIENT * brightness(frames)) - 1).clamp(0, 1)
        return rows, target, (frames + (1 - transient) * (after - before)).clamp(0, 1), transient
