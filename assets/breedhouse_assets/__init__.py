"""A module per subject. An asset reads tables, calls the library and returns tables."""
