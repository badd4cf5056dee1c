"""The steps of a season on data frames, for `breedhouse.api`. Each calls what the warehouse's step calls."""
