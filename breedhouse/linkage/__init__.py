"""Blocks of markers in strong linkage disequilibrium."""
