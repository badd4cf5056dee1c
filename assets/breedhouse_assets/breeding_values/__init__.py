"""The models, and every clone's values."""
