"""The reasons for setting a value aside that more than one module must know."""

LEVELS = ("subplot", "plant", "tissue_sample")
"""The parts of a plot, largest first. Their values are averaged where no larger unit has one."""
BELOW_PLOT = "the row is not at the level of a plot"
EXPORTED_TWICE = "the row repeats an earlier one, with the same plot, time and value"
NO_VALUES = "the row has no values"
REPEATED = "a repeated measure, averaged into the plot's first row"
OUTSIDE = "outside the range of"
NOT_MEASURED = "a code for a missing value in"
UNTIMELY = "a date before planting, or years after it, in"
TEXT = "text among the numbers of"
UNMEANT = "far too large for"
