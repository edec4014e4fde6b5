"""A classifier as an expression tree, printed as SQL or as a workbook of formulas."""
