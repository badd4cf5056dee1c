"""Decides which clones of a trial go on to the next stage."""
