"""Reads, barcode keys, tags and genomes."""
