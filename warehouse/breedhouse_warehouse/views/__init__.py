"""A module of view declarations per subject."""
