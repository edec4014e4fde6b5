"""Reading files, recognising features and standardising them."""
