"""A module per page, each with a `PAGE`."""
