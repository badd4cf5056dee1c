"""Crop Ontology dictionaries."""

from breedhouse.formats.trials.dictionary import read_dictionary
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.landing import LANDED_FILES
from breedhouse_warehouse.tables.traits import DICTIONARY_FILES, TRAIT_DICTIONARY


@table_asset(DICTIONARY_FILES, TRAIT_DICTIONARY, reads=[LANDED_FILES], checks=FILE_CHECKS)
def read_trait_dictionaries(work: Work) -> Rows:
    """Reads the Crop Ontology dictionaries under `reference/`."""

    def read(landed: Landed) -> Reading | Ignored:
        if (found := read_dictionary(landed.path)) is None:
            return Ignored("It is not a trait dictionary, which would have the columns `Variable ID` and `Trait name`.")
        return Reading({TRAIT_DICTIONARY: found[0]}, found[1])

    return read_landed(work, "reference", DICTIONARY_FILES, [TRAIT_DICTIONARY], read)
