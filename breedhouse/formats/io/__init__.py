"""What every reader and writer shares: streams, text, and tables as grids of cells."""
