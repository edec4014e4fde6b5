"""The note that names the cells which a mixture treats as outliers."""

import numpy as np

from mirkinstat.data.features.coding import Coding
from mirkinstat.data.features.rows import Block
from mirkinstat.data.features.table import FeatureTable
from mirkinstat.engines.mixture.emissions import Emissions

MAX_NAMED_CELLS = 5


def list_outlier_cells(table: FeatureTable, emissions: Emissions) -> tuple[list[str], int]:
    """Return the first few outlier cells as text, and their total number."""
    if np.isinf(emissions.low).all() and np.isinf(emissions.high).all():
        return [], 0
    cells, counts = zip(
        *table.blocks.map(_list_block_outliers, table.coding, emissions), strict=True
    )
    return [cell for block in cells for cell in block][:MAX_NAMED_CELLS], sum(counts)


def _list_block_outliers(
    block: Block, coding: Coding, emissions: Emissions
) -> tuple[list[str], int]:
    """Return the first few outlier cells of `block` as text, and their number."""
    found = np.argwhere(emissions.find_outliers(block.rows) & (block.rows.weights > 0)[:, None])
    return [
        f"{coding.restore_values(v, block.rows.values[row, v]):.8g} in column "
        f"{coding.features[v].name!r} in row {block.row_names[row]}"
        for row, v in found[:MAX_NAMED_CELLS].tolist()
    ], len(found)
