"""Extract text and label positions from rendered reports."""

from matplotlib.backends.backend_agg import FigureCanvasAgg


def render_text(result, **options):
    """Return the plain-text report with whitespace collapsed."""
    return " ".join(result.to_text(**options).split())


def get_label_boxes(figure):
    """Return the bounding box of each placed label, keyed by its text."""
    FigureCanvasAgg(figure).draw()
    texts = (text for _, text in figure.axes[0].artists[0].labels)
    return {t.get_text(): t.get_window_extent() for t in texts if t.get_position() != (0, 0)}
