"""How well predictors predict clones that they have not seen, and how they compare."""
