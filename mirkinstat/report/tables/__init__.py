"""Tables as formatted text, and their layout on a page."""
