"""Along the genome: where two groups of clones differ, and where selection has used up diversity."""
