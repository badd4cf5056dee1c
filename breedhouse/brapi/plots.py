"""A study's units and observations, and the size of its plots."""

from collections.abc import Sequence
from dataclasses import dataclass

from breedhouse.brapi.client import Client
from breedhouse.brapi.errors import NotOfferedError, ServerError, StopPullError
from breedhouse.brapi.paging import OVERLAP, counted_pages, listing
from breedhouse.brapi.records import Observation, ObservationTable, ObservedUnit, Study, StudyDetails, Unit

UNITS_PER_PAGE = 250
"""With their observations, of which a plot may have hundreds."""
STUDIES_TRIED = 3
_TABLE = "observations/table"


@dataclass(frozen=True)
class Plots:
    units: Sequence[Unit]
    observations: list[Observation]
    """Those that have a value."""
    size: StudyDetails


def fetch_plots(client: Client, study: Study) -> Plots:
    if client.is_breedbase:
        units = _units_with_observations(client, study)
        observations = _filled([found for unit in units for found in unit.observations], study)
        return Plots(units, observations, _size_in_table(client, study) if observations else study.additional_info)
    observations = _filled(listing(client, Observation, "observations", studyDbId=study.id), study)
    return Plots(_units(client, study) if observations else [], observations, study.additional_info)


def _filled(observations: list[Observation], study: Study) -> list[Observation]:
    return [found for found in observations if found.value and found.study_db_id in ("", study.id)]


def _units(client: Client, study: Study) -> list[Unit]:
    units = listing(client, Unit, "observationunits", studyDbId=study.id)
    return [unit for unit in units if unit.study_db_id in ("", study.id)]


def _units_with_observations(client: Client, study: Study) -> list[ObservedUnit]:
    """Breedbase's `observations` leaves out every zero, but a unit's own list has them.

    A page of such units that is empty makes it search all of its phenotypes. Its totals cannot be trusted to show
    where that page is, so the units are first listed without their observations.
    """
    place = "observationunits"
    ids = {unit.id for unit in _units(client, study)}
    query = {"studyDbId": study.id, "includeObservations": True}
    results = counted_pages(lambda paging: client.get(place, query | dict(paging)), place, UNITS_PER_PAGE, len(ids))
    units = [ObservedUnit.of(row, place) for result in results for row in result["data"]]
    if sorted(unit.id for unit in units) != sorted(ids):
        raise ServerError(place, OVERLAP)
    return units


def has_breedbase_tables(client: Client, studies: Sequence[Study]) -> bool:
    """A second sign of Breedbase, beside its notes in `status`: to overlook it would lose every zero.

    Its studies have no plot size, and its table of observations has a column for one, which BrAPI does not define.
    """
    for study in [study for study in studies if not study.additional_info.plot_width][:STUDIES_TRIED]:
        try:
            if header := _first_of_table(client, study).header_row:
                return "plotWidth" in header
        except StopPullError:
            raise
        except ServerError:
            continue
    return False


def _size_in_table(client: Client, study: Study) -> StudyDetails:
    """Breedbase has one size for a study's plots, and gives it only in the rows of this table."""
    try:
        table = _first_of_table(client, study)
    except NotOfferedError:
        return study.additional_info
    return StudyDetails.of(dict(zip(table.header_row, next(iter(table.data), []), strict=False)), _TABLE)


def _first_of_table(client: Client, study: Study) -> ObservationTable:
    return ObservationTable.of(client.get(_TABLE, {"studyDbId": study.id, "page": 0, "pageSize": 1})["result"], _TABLE)
