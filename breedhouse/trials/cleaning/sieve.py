"""A season's values while they are checked."""

import numpy as np
import pandas as pd


class Sieve:
    """The values that still stand, and those that were set aside with their reasons."""

    def __init__(self, values: pd.DataFrame) -> None:
        self.values = values
        self.aside = [values.iloc[:0].assign(reason=pd.Series(dtype="str"))]

    @property
    def at(self) -> np.ndarray:
        return self.values["at"].to_numpy()

    def of(self, trait: str) -> np.ndarray:
        return (self.values["trait"] == trait).to_numpy()

    def set_aside(self, found: np.ndarray, reason: str | pd.Categorical) -> None:
        if found.any():
            self.aside.append(self.values[found].assign(reason=reason))
            self.values = self.values[~found].reset_index(drop=True)

    def set_aside_each(self, causes: pd.Categorical) -> None:
        self.set_aside(~causes.isna(), causes.dropna())

    def set_aside_by_trait(self, found: np.ndarray, reason: str) -> None:
        """The trait's name ends the reason."""
        traits = self.values["trait"].array[found]
        self.set_aside(found, traits.rename_categories(lambda trait: f"{reason} {trait}"))
