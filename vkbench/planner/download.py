"""Estimates how far zstd shrinks a candidate, from the blocks that were encoded to score it."""

import numpy as np

from vkbench.texture.containers.write import supercompressed
from vkbench.texture.scoring.cells import Cells
from vkbench.texture.scoring.estimate import Details, by_expected_error

# The sample favours busy blocks, which shrink least. So the picture's blocks are divided by their detail into this many
# equal groups, and each group's share is taken from its own part of the sample.
GROUPS = 6
# A sample of more bytes than this is thinned, to a run from its middle.
MOST_BYTES_EACH = 8192


def download_share(cells: Cells, details: Details) -> float:
    """The size after zstd over the size before."""
    numbers, blocks = map(np.concatenate, zip(*cells.encoded, strict=True))
    numbers, firsts = np.unique(numbers, return_index=True)
    order, groups = by_expected_error(cells, details)[0], np.full(cells.count, GROUPS, np.uint8)
    groups[order] = np.arange(len(order)) * GROUPS // len(order)
    samples = [blocks[firsts[groups[numbers] == group]] for group in range(GROUPS)]
    shares = [_share(sample) for sample in samples if len(sample) > 1]
    # A group that the sample missed is among the flattest.
    return float(np.mean([*shares, *shares[:1] * (GROUPS - len(shares))])) if shares else 1.0


def _share(blocks: np.ndarray) -> float:
    """What each block after the first adds, which leaves out the header of zstd's frame."""
    most = max(MOST_BYTES_EACH // blocks.shape[1], 2)
    blocks = blocks[max(len(blocks) - most, 0) // 2 :][:most]
    added = len(supercompressed(blocks)) - len(supercompressed(blocks[:1]))
    return min(max(added / blocks[1:].size, 0.0), 1.0)
