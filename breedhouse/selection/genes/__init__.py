"""Known genes: who carries them, and what a cross passes on."""
