"""What to advance, cross and plant, and the releases that freeze it."""
