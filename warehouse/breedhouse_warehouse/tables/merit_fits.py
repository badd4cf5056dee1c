"""What `breedhouse score` needs of `merit`'s fits."""

from breedhouse_warehouse.declare import Table, array, text
from breedhouse_warehouse.tables.common import TRAINING, TRAIT

MERIT_REFERENCES = Table(
    "merit_references",
    "One training set whose `merit` uses DNA, with the data that relate a new seedling to its tested clones.",
    key=("training",),
    columns=(
        TRAINING,
        text("panel", "The panel whose common markers are used."),
        array("content", "UTINYINT", "A NumPy `.npz` archive, for `breedhouse score`."),
    ),
)

MERIT_FITS = Table(
    "merit_fits",
    "One trait's solved model in one training set.",
    key=("training", "trait"),
    columns=(TRAINING, TRAIT, array("content", "UTINYINT", "A NumPy `.npz` archive, for `breedhouse score`.")),
)
