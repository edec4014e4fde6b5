"""Model fitting: rows in, a fitted model out. Engines build no result and no prose."""
