"""Fetches an institute's data from a BrAPI 2 server, as the files that it would otherwise download by hand."""
