"""Genotype files and genetic maps."""
