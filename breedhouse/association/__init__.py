"""Where in the genome the large effects on a trait lie."""
