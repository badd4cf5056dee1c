"""Trial sheets."""
