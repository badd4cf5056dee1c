"""Product profiles, and the dossier of a clone that may be released."""
