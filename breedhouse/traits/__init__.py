"""What a trait means: its role, its better end, its unit and its other names."""
