"""From the rows of trial sheets to checked observations."""
