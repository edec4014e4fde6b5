"""A generated image: how many numbers keep 99% of its scatter, by fixed and by adaptive cuts?"""

from pathlib import Path

import numpy as np

import mirkinstat as ms


def generate_skyline(height: int = 192, width: int = 256) -> np.ndarray:
    """Towers under an evening sky with a moon, in RGB from 0 to 1."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:height, :width]
    image = np.linspace([0.1, 0.2, 0.5], [1.0, 0.7, 0.4], height)[y]
    image[np.hypot(x - 200, y - 42) < 20] = 1.0, 0.97, 0.85
    for left in range(4, width, 23):
        top, span = rng.integers(75, 160), rng.integers(15, 30)
        image[top:, left : left + span] = rng.uniform(0.05, 0.3) * np.array([1, 1, 1.3])
    return rng.normal(image, 0.01).clip(0, 1)


def main(output_directory: Path) -> None:
    image = generate_skyline()
    for split in ("halving", "adaptive"):
        result = ms.spatial_hierarchy(image, split=split, target_share=0.99)
        print(f"{split}: {result.storage['stored']:,} numbers in place of {image.size:,}")
        result.to_html(
            output_directory / f"compression_{split}.html", title=f"A skyline, by {split} cuts"
        )
