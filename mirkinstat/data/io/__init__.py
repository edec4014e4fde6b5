"""The readers behind `read_table`."""
