"""All that decides how much memory a sampled image takes."""

from typing import NamedTuple

from vkbench.texture.formats import FORMATS


class ImageShape(NamedTuple):
    format: str
    width: int
    height: int
    levels: int
    layers: int = 1
    """The number of layers, in which each face of a cube counts."""
    depth: int = 1
    cube: bool = False

    def level_blocks(self) -> list[tuple[int, int, int]]:
        """Each level's columns, rows and slices of blocks."""
        blocks = FORMATS[self.format].blocks
        return [
            (*blocks(max(self.width >> level, 1), max(self.height >> level, 1)), max(self.depth >> level, 1))
            for level in range(self.levels)
        ]

    @property
    def block_bytes(self) -> int:
        """The size of the blocks alone, without the padding that a driver adds."""
        blocks = sum(columns * rows * slices for columns, rows, slices in self.level_blocks())
        return blocks * self.layers * FORMATS[self.format].block_bytes
