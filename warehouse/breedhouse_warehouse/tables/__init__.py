"""A module of table declarations per subject."""
