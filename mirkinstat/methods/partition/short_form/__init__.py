"""The fewest columns that reproduce a partition."""
