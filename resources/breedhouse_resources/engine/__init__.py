"""What decides whether a step must run, and records what it read."""
