"""What a simulated roadside camera sees. Pictures are [height, width, 3] floats from 0 to 1."""

import numpy as np
from PIL import Image

from roadstate.data.simulators.winter_physics import Road, Weather

SNOW = np.array([0.92, 0.94, 0.98], np.float32)
SLUSH = np.array([0.50, 0.46, 0.40], np.float32)
SALT = np.array([0.78, 0.70, 0.58], np.float32)
LAMP = np.array([1.0, 0.78, 0.45], np.float32)


def _paint(picture: np.ndarray, colour: np.ndarray | float, cover: np.ndarray) -> None:
    picture += (colour - picture) * np.clip(cover, 0, 1).astype(np.float32)[..., None]


class Camera:
    """One site's fixed view: a bending road, verges, a tree line and a lamp."""

    def __init__(self, random: np.random.Generator, size: tuple[int, int]) -> None:
        self.random, self.size = random, size
        self.y, self.x = np.meshgrid(*(np.linspace(0, 1, n, dtype=np.float32) for n in size[::-1]), indexing="ij")
        self.horizon, self.far, self.close, self.bend, self.width = random.uniform(
            [0.18, 0.25, 0.35, -0.25, 0.38], [0.36, 0.75, 0.65, 0.25, 0.58]
        )
        near = np.clip((self.y - self.horizon) / (1 - self.horizon), 0, 1)
        across = (self.x - self._centre(near)) / self._half_width(near)
        self.grain = 0.6 * self._texture(64) + 0.4 * self._texture(24)
        self.patches = 0.6 * self._texture(14) + 0.4 * self._texture(40)
        self.road = np.clip((1 - np.abs(across)) * 25, 0, 1) * (near > 0)
        self.verge = (1 - self.road) * (near > 0)
        self.tracks = np.exp(-(((np.abs(np.abs(across) - 0.5) - 0.2) / 0.1) ** 2))
        self.glare = np.exp(-(((across - random.uniform(-0.4, 0.4)) / 0.4) ** 2)) * (1 - 0.5 * near)
        self.lamp = np.exp(-((self.x - self._centre(0.6)) ** 2 + (self.y - 0.7) ** 2) / random.uniform(0.04, 0.14))
        self.trees = (near == 0) & (self.y > self.horizon - 0.08 - 0.05 * self._texture(20)[0])
        self.sky = (near == 0) & ~self.trees

        ground = random.uniform([0.26, 0.28, 0.14], [0.42, 0.38, 0.22]).astype(np.float32)
        self.scene = ground * (1 + 0.25 * self.grain + 0.15 * self.patches)[..., None]
        _paint(self.scene, np.array([0.10, 0.17, 0.12], np.float32) * (1 + 0.5 * self.grain[..., None]), self.trees)
        asphalt = random.uniform(0.40, 0.50) + 0.03 * self.grain - 0.04 * self.tracks
        _paint(self.scene, asphalt[..., None].astype(np.float32), self.road)
        dashes = (np.abs(across) < 0.03) & (np.sin(7 / (near + 0.2)) > 0)
        _paint(self.scene, 0.85, self.road * (dashes | (np.abs(np.abs(across) - 0.92) < 0.025)))

    def _centre(self, near: np.ndarray | float) -> np.ndarray:
        return self.far + (self.close - self.far) * near + self.bend * (1 - near) * near * 2

    def _half_width(self, near: np.ndarray | float) -> np.ndarray:
        return 0.02 + self.width * near

    def _texture(self, cells: int) -> np.ndarray:
        coarse = self.random.standard_normal((cells * 3 // 4, cells), np.float32)
        return np.asarray(Image.fromarray(coarse).resize(self.size, Image.Resampling.BICUBIC))

    def _surface(self, picture: np.ndarray, road: Road, at: tuple[int, int]) -> None:
        """Ice is as dark and as shiny as water: the road's temperature tells them apart."""
        water, snow, packed = (float(stock[at]) for stock in (road.water, road.snow, road.packed))
        film = min(8 * (water + float(road.ice[at])), 1)
        _paint(picture, 0.10, 0.7 * film * self.road)
        _paint(picture, SNOW, film * self.road * self.glare * (0.3 + 0.08 * self.grain))
        _paint(picture, SALT, float(road.salt[at]) * self.road * (self.grain - 0.3))
        sodden = min(water / (0.24 * snow + 0.06), 1)
        ruts = self.tracks * (0.5 * (1 - packed) + 1.2 * sodden)
        cover = np.clip(2.2 * snow**0.5 - 0.3, 0, 1.6) * (1 + 0.25 * self.patches - ruts)
        colour = SNOW * (1 - 0.15 * packed) * (1 - 0.7 * sodden) + SLUSH * 0.7 * sodden
        _paint(picture, colour * (1 + (0.04 + 0.12 * sodden) * self.grain[..., None]), cover * self.road)

    def _vehicle(self, picture: np.ndarray, dark: float) -> None:
        near, side = self.random.uniform(0.15, 0.9), self.random.choice([-0.5, 0.5])
        half = self._half_width(near)
        x = (self.x - self._centre(near) - side * half) / (0.3 * half)
        y = (self.horizon + near * (1 - self.horizon) - self.y) / (self.random.uniform(0.5, 0.9) * half)
        body = (np.abs(x) < 1 - 0.3 * (y > 0.55)) & (y > 0) & (y < 1)
        picture[body] = self.random.uniform(0.1, 0.9, 3) * (1 - 0.8 * dark)
        picture[body & ((y < 0.12) | ((y > 0.6) & (y < 0.9) & (np.abs(x) < 0.6)))] = 0.06
        picture[body & (np.abs(x) > 0.6) & (np.abs(y - 0.35) < 0.1)] = (1, 1, 0.85) if side < 0 else (1, 0.1, 0.1)

    def frame(self, weather: Weather, road: Road, at: tuple[int, int], covered: bool) -> Image.Image:
        """The view at one step and site, through a lens that snow may have covered."""
        picture = self.scene.copy()
        cloud, dark = float(weather.cloud[at]), 1 - float(weather.daylight[at])
        picture[self.sky] = np.array([0.50, 0.68, 0.92], np.float32) * (1 - cloud) + 0.72 * cloud
        lying = min(float(road.verge[at]), 1.5) * (1 + 0.35 * self.patches)
        _paint(picture, SNOW * (1 + 0.04 * self.grain[..., None]), lying * (self.verge + 0.15 * self.trees))
        self._surface(picture, road, at)
        picture *= (1 - dark) * (1 - 0.15 * cloud) + dark * (0.07 + 0.5 * self.lamp[..., None] * LAMP)
        for _ in range(self.random.poisson(0.7 * weather.traffic[at])):
            self._vehicle(picture, dark)
        picture[self.random.random(self.x.shape) < 0.03 * weather.snowfall[at]] = 0.9 - 0.4 * dark
        if covered:
            _paint(picture, SNOW * (0.8 - 0.6 * dark), 1.15 + 0.2 * self._texture(5))
        picture += (0.008 + 0.02 * dark) * self.random.standard_normal(self.x.shape, np.float32)[..., None]
        return Image.fromarray((255 * picture.clip(0, 1)).astype(np.uint8))
