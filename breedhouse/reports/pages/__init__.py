"""A module per page, each with a `PAGE`; `since_release` is the second half of `selection`."""
