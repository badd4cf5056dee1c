"""What the trials, the DNA and the spectra show, each on their own."""
