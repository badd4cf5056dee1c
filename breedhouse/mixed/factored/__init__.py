"""A mixed model of clones in trials, for any number of either.

    record = trial + Σ genetic terms of its clone + Σ interactions of its clone + noise

Each genetic term's covariance is given in factors (`structure.py`), so the cost grows only in proportion to the clones.
"""
