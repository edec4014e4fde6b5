"""Worked analyses. Each is a module whose `main(output_directory)` writes its report."""
