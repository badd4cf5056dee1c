"""A package per stage of the season. An asset reads tables, calls the library and returns tables."""
