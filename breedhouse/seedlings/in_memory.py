"""What `breedhouse.api.merit` returned, as a store of fits."""

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.models.merit.format_1.reference import Reference
from breedhouse.models.merit.public import Merit
from breedhouse.seedlings.results import COLUMNS

TRAINING = "all"


class MemoryStore:
    name = "This merit"
    is_validated = False

    def __init__(self, merit: Merit) -> None:
        if merit.fitted is None:
            raise NotEnoughDataError("This merit was fitted without the DNA of tested clones, so it cannot score any.")
        fitted = merit.fitted
        self.settings = dict[str, object]()
        self._tables = {
            "merit": merit.values.assign(is_recommended=True),
            "merit_references": pd.DataFrame({"panel": [TRAINING], "content": [fitted.reference]}),
            "merit_fits": pd.DataFrame({"trait": list(fitted.fits), "content": list(fitted.fits.values())}),
        }

    def table(self, name: str) -> pd.DataFrame:
        return self._tables.get(name, pd.DataFrame()).assign(training=TRAINING).reindex(columns=list(COLUMNS[name]))

    def panel(self, number: int, name: str, reference: Reference) -> None:
        """Its fits hold their own DNA."""
