"""The structure test and bootstrap stability."""
