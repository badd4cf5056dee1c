"""How far the models can be trusted."""
