"""How well predictors foretell clones that they have not seen, and how they compare."""
