"""The association scan: where in the genome a trait's large effects lie."""

from functools import partial

import pandas as pd

from breedhouse.association.options import AssociationOptions
from breedhouse.association.scan import association_scan
from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import attempts, light
from breedhouse.prediction.training import MAX_CLONES_APART
from breedhouse_assets.breeding_values.training import read_training_set
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_TRAINING
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.association import ASSOCIATION_SCANS, ASSOCIATIONS
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS


@table_asset(ASSOCIATION_SCANS, ASSOCIATIONS, reads=[OBSERVATIONS, TRAITS, *IMPUTED_TABLES], per=PER_TRAINING)
def scan_markers(work: Work) -> Rows:
    """Tests each common marker as a fixed effect in a mixed model, whose G allows for structure and kinship."""
    training, _ = read_training_set(work, {})
    scan_of = partial(association_scan, training, alpha=work.options(AssociationOptions).alpha)
    scans, markers = [], []
    scan_trait = light(scan_of, when=training.is_light(MAX_CLONES_APART))
    for trait, scan in attempts(work.map, scan_trait, training.plots, training.plots):
        if isinstance(scan, NotEnoughDataError):
            work.skip(trait, str(scan))
        else:
            scans.append(scan.summary | {"trait": trait})
            markers.append(scan.markers.join(training.panel.markers[["marker", "chrom", "pos"]]).assign(trait=trait))
    return {ASSOCIATION_SCANS: pd.DataFrame(scans), ASSOCIATIONS: markers}
