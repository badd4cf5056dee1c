"""The files in the site, and the readers of small reference files and raw reads."""
