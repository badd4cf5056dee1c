"""How clones are related: by pedigree (A), by markers (G and D), and by both in the single-step H."""
