"""The colours and markers of clusters, and the colours of text and shading."""

# Okabe and Ito's colours, with an indigo and a wine of Paul Tol's in place of yellow and black.
COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#332288",
    "#882255",
    "#8c8c8c",
)
# Matplotlib's markers. 7 and 9 have no common factor, so 63 clusters differ in one or the other.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

SEQUENTIAL = "Blues"
DIVERGING = "RdBu"  # blue above zero, red below, as in shaded tables
POSITIVE, NEGATIVE = "#2b7bba", "#d6604d"
TEXT_COLOUR, MUTED, GRID_COLOUR = "#1f2328", "#59636e", "#d1d9e0"


def get_palette_colour(index: int) -> str:
    """Return the colour of the cluster with zero-based `index`."""
    return COLOURS[index % len(COLOURS)]


def get_palette_marker(index: int) -> str:
    """Return the marker of the cluster with zero-based `index`."""
    return MARKERS[index % len(MARKERS)]
