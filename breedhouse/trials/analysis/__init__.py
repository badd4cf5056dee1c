"""The analysis of each trial, and of how trials and clones interact."""
