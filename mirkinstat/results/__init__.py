"""`ITEXResult`, its subclasses for each structure, and serialization."""
