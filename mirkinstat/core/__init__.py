"""The decomposition, the extraction loop and sweeps over row blocks."""
