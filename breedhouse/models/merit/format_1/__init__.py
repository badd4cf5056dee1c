"""Scores seedlings from stored fits of format 1, exactly as on the day of their release. Nothing writes this format."""
