"""Tables in memory, on Dask and in R, behind one interface."""
