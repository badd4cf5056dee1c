"""From ranked parents to a mating plan."""
