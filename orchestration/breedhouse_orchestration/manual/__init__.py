"""The pages of the manual that derive from the declarations."""
