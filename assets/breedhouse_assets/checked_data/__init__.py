"""From files to checked plots, genotypes, names and spectra."""
