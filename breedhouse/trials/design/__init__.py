"""Lays out trials: which clone stands in which block, and where in the field."""
