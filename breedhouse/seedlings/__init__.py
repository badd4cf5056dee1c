"""Scores a genotype file from stored fits. Start reading at `score.py`."""
