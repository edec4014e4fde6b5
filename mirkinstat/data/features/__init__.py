"""Feature tables: the kind and role of each column, and standardised rows."""
