"""A hierarchy of intervals of a signal, or of rectangles of an image."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mirkinstat.arrays import Bools, Floats
from mirkinstat.core.decomposition import Decomposition
from mirkinstat.core.extraction import SCATTER_SHARE_TOLERANCE
from mirkinstat.errors import DataError
from mirkinstat.methods.spatial.figures import Thumbnail, build_reconstruction_figure
from mirkinstat.methods.spatial.input import Layout
from mirkinstat.methods.spatial.tiling import Tiling
from mirkinstat.report.document import Element, Item, Items, Paragraph, Section, Style, Table
from mirkinstat.report.numbers import format_count, format_number, format_percent, format_plural
from mirkinstat.results.hierarchy import HierarchyResult, create_split_index
from mirkinstat.results.tree import Tree

LOSSLESS_TOLERANCE = 1e-18  # a share of the scatter that is rounding error
MAX_TABLE_SPLITS = 10_000
MAX_REPORTED_SPLITS = 15
TARGET_SHARES = (0.5, 0.8, 0.9, 0.95, 0.99, 0.999)
PREVIEW_SHARE = 0.95  # the share of the scatter in the figure of a lossless result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SpatialResult(HierarchyResult):
    """A signal or image as its grand mean and a coefficient per split.

    Attributes
    ----------
    tiling
        The tree of rectangles and its coefficients.
    is_adaptive
        Whether the cuts were chosen from the data, and so have to be stored.
    original
        A thumbnail of the input, for the figure.
    """

    tiling: Tiling
    layout: Layout
    is_adaptive: bool
    original: Thumbnail

    @property
    def coefficients(self) -> pd.DataFrame:
        """Each split's a = √(n₁n₂/n)(c₁ - c₂), a column per channel; 0 if it was dropped."""
        values = self.tiling.coefficients
        return pd.DataFrame(
            values,
            create_split_index(len(values)),
            self.layout.build_channel_index(values.shape[1]),
        )

    @property
    def splits(self) -> pd.DataFrame:
        """Each split's level, the interval or rectangle that it divides, its cut and its worth."""
        boxes, cuts = self.tiling.boxes[self.tree.parents], self.tiling.cuts
        top, left, height, width = boxes.T
        location: dict[str, Any] = {"start": top, "length": height}
        if self.layout.kind == "image":
            cut_axis = pd.Categorical.from_codes(
                (cuts < 0).astype(int), pd.Index(["row", "column"])
            )
            location = {
                "top": top,
                "left": left,
                "height": height,
                "width": width,
                "cut_axis": cut_axis,
            }
        return pd.DataFrame(
            {
                "tree_level": self._compute_split_levels(),
                **location,
                "cut_at": np.where(cuts > 0, top + cuts, left - cuts),
                "contribution": self.decomposition.contributions,
                "share": self.decomposition.shares,
            }
        )

    @property
    def storage(self) -> pd.Series:
        """How many numbers decompression needs, beside the number of values in the input.

        An adaptive tree costs two numbers a split: which node, and where. A halving tree costs
        one for the index of each coefficient, unless a full list down to some level is shorter.
        """
        channels, kept_count = len(self.tiling.mean), self.tiling.nonzero_count
        value_count, coefficients = int(np.prod(self.layout.shape)), channels * kept_count
        tree_cost = 2 * (self.k - 1) if self.is_adaptive else kept_count
        dense_count = (
            min(2 ** int(self._compute_split_levels().max(initial=0)), value_count // channels) - 1
        )
        if not self.is_adaptive and channels * dense_count <= coefficients + tree_cost:
            coefficients, tree_cost = channels * dense_count, 0
        parts = {"mean": channels, "coefficients": coefficients, "tree": tree_cost}
        return pd.Series(
            parts | {"stored": sum(parts.values()), "original": value_count}, name="numbers"
        )

    def reconstruct(self, k: int | None = None) -> Any:
        """Decompress, into the input's shape: from all kept splits, or from the first k - 1."""
        return self.layout.restore_shape(self.tiling.decode_pixels(self._validate_leaf_count(k)))

    def compress(
        self,
        keep: int | None = None,
        *,
        target_share: float | None = None,
        levels: int | None = None,
    ) -> SpatialResult:
        """Drop coefficients, whose contributions add to the squared error. The tree is not regrown.

        Parameters
        ----------
        keep
            Keep this many of the largest.
        target_share
            Keep the fewest that explain this share of the scatter.
        levels
            Keep only the top levels of the tree.
        """
        decomposition = self.decomposition
        compressed = compress_tiling(self.tiling, decomposition.total, keep, target_share, levels)
        error = decomposition.residual + compute_squared_error(
            self.tiling.decode_pixels(), compressed
        )
        notes = (*self.notes, "The result was compressed further.")
        return replace(
            self, notes=notes, **build_tiling_fields(compressed, decomposition.total, error)
        )

    def statistics(self) -> dict[str, float | int | str]:
        storage = self.storage
        return super().statistics() | {
            "stored": int(storage["stored"]),
            "compression": float(storage["original"] / storage["stored"]),
            "rms_error": self._compute_rms(self.decomposition.residual),
        }

    def _compute_rms(self, sum_of_squares: float) -> float:
        """Return the root mean square error per input value."""
        return float(np.sqrt(max(sum_of_squares, 0) / np.prod(self.layout.shape)))

    def _compute_split_levels(self) -> Any:
        """Return the (splits,) tree level of each split, from 1."""
        return self.tree.depths[self.tree.parents] + 1

    def _is_lossless(self) -> bool:
        """Return whether the residual is within rounding error of 0."""
        return self.decomposition.residual <= LOSSLESS_TOLERANCE * self.decomposition.total

    def _get_leaf_nodes(self) -> pd.Series:
        return pd.Series(self.tiling.label_pixels().ravel(), self.layout.build_entity_index())

    def _get_assignments(self) -> pd.DataFrame:
        labels = self.labels
        fitted = self.tiling.decode_pixels().reshape(len(labels), -1)
        names = (
            [f"fitted_{c}" for c in self.coefficients.columns]
            if fitted.shape[1] > 1
            else ["fitted"]
        )
        return labels.to_frame().assign(**dict(zip(names, fitted.T, strict=True)))

    def _build_compression_table(self) -> pd.DataFrame:
        """Return the minimum coefficient count for each of `TARGET_SHARES`, then the full count."""
        decomposition = self.decomposition
        gains = np.sort(self.tiling.contributions)[::-1]
        explained = np.append(0, np.cumsum(gains[gains > 0]))
        required_counts = np.searchsorted(
            explained, (np.array(TARGET_SHARES) - SCATTER_SHARE_TOLERANCE) * decomposition.total
        )
        counts = np.unique(np.minimum([*required_counts, len(explained)], len(explained) - 1))
        errors = decomposition.residual + (explained[-1] - explained[counts])
        columns = {
            "kept_coefficients": counts,
            "share": explained[counts] / (decomposition.total or 1.0),
            "rms_error": [self._compute_rms(error) for error in errors],
        }
        return pd.DataFrame(columns).set_index("kept_coefficients")

    def _build_tables(self) -> dict[str, pd.DataFrame]:
        splits, decomposition = self.splits, self.decomposition
        by_level = splits.groupby("tree_level")[["contribution", "share"]].sum()
        tables = {
            "splits": splits,
            "levels": by_level.assign(cumulative=by_level["share"].cumsum()),
            "compression": self._build_compression_table(),
            "storage": self.storage.to_frame(),
        }
        if len(splits) > MAX_TABLE_SPLITS:  # bound the size of exported tables
            tables["splits"] = splits.nlargest(MAX_TABLE_SPLITS, "contribution").sort_index()
            level_decomposition = Decomposition(
                decomposition.total, by_level["contribution"], decomposition.residual
            )
            tables["decomposition"] = level_decomposition.to_frame()
        return tables

    def _build_finding(self, style: Style) -> tuple[Element, ...]:
        tiling, storage, decomposition = self.tiling, self.storage, self.decomposition
        subject = f"the signal of {format_plural(tiling.height, 'sample')}"
        if self.layout.kind == "image":
            subject = f"the image of {tiling.height:,} × {tiling.width:,} pixels"
        kept_count = tiling.nonzero_count
        terms = f"The mean and {format_plural(kept_count, 'coefficient')}"
        if self._is_lossless():
            lead = f"{terms} give back {subject} exactly."
        else:
            error = format_number(self._compute_rms(decomposition.residual), style.digits)
            lead = (
                f"{terms} explain {format_percent(decomposition.share, 1)} of the scatter of "
                f"{subject}, with a root mean square error of {error}."
            )
        items = [
            Item(
                f"Storage: {format_plural(storage['stored'], 'number')}, "
                f"{format_count(storage['tree'])} of them for the tree, against "
                f"{format_count(storage['original'])} in the input."
            )
        ]
        trade_off = self._build_compression_table()
        for n, row in trade_off[trade_off.index < kept_count].iloc[::-2].iloc[::-1].iterrows():
            largest = "coefficient keeps" if n == 1 else f"{n:,} coefficients keep"
            items.append(
                Item(f"The largest {largest} {format_percent(row['share'], 1)} of the scatter.")
            )
        return Paragraph(lead, "lead"), Items(tuple(items))

    def _build_sections(self, style: Style) -> tuple[Section, ...]:
        tables, total, preview = self._build_tables(), self.decomposition.total, self.tiling
        if self._is_lossless() and self.k > MAX_REPORTED_SPLITS:
            preview = compress_tiling(preview, total, None, PREVIEW_SHARE, None)
        gains = preview.contributions
        title = f"From {format_plural(preview.nonzero_count, 'coefficient')}"
        title += f" ({format_percent(gains.sum() / total, 1)})" if total else ""
        channels = self.coefficients.columns
        figure = build_reconstruction_figure(
            self.original, preview, self.layout.kind, title, channels
        )
        largest = tables["splits"].nlargest(style.get_limit(MAX_REPORTED_SPLITS), "contribution")
        trade_off = tables["compression"].rename(format_count).rename_axis("Coefficients kept")
        storage = tables["storage"].rename(str.capitalize)
        channel_note = (
            f"The mean and each coefficient take {len(channels):,} numbers, one per channel."
        )
        cost_tables = (
            Table("compression", "The error against the coefficients kept", trade_off),
            Table(
                "storage", "What has to be stored", storage, note=channel_note * (len(channels) > 1)
            ),
        )
        split_tables = (
            Table("splits", "The largest splits", largest, note="Positions count from 0."),
            Table(
                "levels",
                "The contribution of each level of the tree",
                tables["levels"].rename_axis("Level"),
            ),
        )
        sections = (
            Section("picture", "The reconstruction", (figure,)),
            Section("compression", "Compression", cost_tables),
        )
        return (
            (*sections, Section("decomposition", "The decomposition", split_tables))
            if self.k > 1
            else sections
        )


def compress_tiling(
    tiling: Tiling, total: float, keep: int | None, target_share: float | None, levels: int | None
) -> Tiling:
    """Return the tiling restricted to `levels`, with only its largest coefficients."""
    for name, value in (("keep", keep), ("levels", levels)):
        if value is not None and not (pd.api.types.is_integer(value) and value >= 0):
            raise DataError(f"{name} must be a whole number, not negative; got {value!r}.")
    if target_share is not None and not 0 <= target_share <= 1:
        raise DataError(f"target_share must be a share between 0 and 1, not {target_share!r}.")
    if levels is not None:
        tiling = tiling.select_coefficients(
            Tree(tiling.parents, tiling.sizes).depths[tiling.parents] < levels
        )
    if keep is None and target_share is None:
        return tiling
    gains = tiling.contributions
    sorted_gains = np.sort(gains[gains > 0])[::-1]
    keep_count = len(sorted_gains) if keep is None else min(keep, len(sorted_gains))
    if target_share is not None and target_share < 1:
        explained = np.append(0, np.cumsum(sorted_gains))
        keep_count = min(
            keep_count,
            int(np.searchsorted(explained, (target_share - SCATTER_SHARE_TOLERANCE) * total)),
        )
    threshold = sorted_gains[keep_count - 1] if keep_count else np.inf
    is_kept: Bools = gains > threshold
    is_kept[np.flatnonzero(gains == threshold)[: keep_count - np.count_nonzero(is_kept)]] = True
    return tiling.select_coefficients(is_kept)


def compute_squared_error(pixels: Floats, tiling: Tiling) -> float:
    """Return L², measured on the decompressed pixels."""
    residual = tiling.decode_pixels()
    residual -= pixels
    return float(np.einsum("ijc,ijc->", residual, residual))


def build_tiling_fields(tiling: Tiling, total: float, residual: float) -> dict[str, Any]:
    """Return the `SpatialResult` fields that derive from `tiling`."""
    gains = pd.Series(
        tiling.contributions, create_split_index(len(tiling.cuts)), name="contribution"
    )
    return {
        "tiling": tiling,
        "tree": Tree(tiling.parents, tiling.sizes),
        "decomposition": Decomposition(total, gains, residual),
    }
