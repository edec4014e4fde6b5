"""Parsing of text values as numbers, dates or categories, for both files and frames."""
