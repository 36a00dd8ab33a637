"""The numbering of a time table's cells. T steps, S sites."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Grid:
    """A cell is one site at one step. Cells are numbered as a [T, S] array lies in memory."""

    steps: int
    sites: int

    @property
    def shape(self) -> tuple[int, int]:
        """[T, S]"""
        return self.steps, self.sites

    @property
    def size(self) -> int:
        """The count of cells."""
        return self.steps * self.sites

    def cells(self, step: np.ndarray | int, site: np.ndarray | int) -> np.ndarray:
        """The cells of these steps and sites, which broadcast."""
        return np.asarray(step * self.sites + site)

    def at_step(self, step: int) -> np.ndarray:
        """[S]: every site at one step. A negative step counts from the end."""
        return self.cells(step % self.steps, np.arange(self.sites))

    def locate(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step and the site of each cell."""
        return np.divmod(cells, self.sites)

    def step_of(self, cells: np.ndarray) -> np.ndarray:
        """The step of each cell."""
        return cells // self.sites

    def site_of(self, cells: np.ndarray) -> np.ndarray:
        """The site of each cell."""
        return cells % self.sites

    def later(self, cells: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """The same sites, so many steps later. A cell before the first step is negative."""
        return cells + steps * self.sites

    def window(self, cells: np.ndarray, length: int) -> np.ndarray:
        """[B, length]: each cell and those before it at its site, oldest first."""
        return self.later(cells[:, None], np.arange(1 - length, 1))

    def span(self, cells: np.ndarray) -> slice:
        """The steps from the first of these cells to the last."""
        return slice(int(cells.min()) // self.sites, int(cells.max()) // self.sites + 1)
