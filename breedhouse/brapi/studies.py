"""One study, as the table that Breedbase's phenotype download would give."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from breedhouse.brapi.client import Client
from breedhouse.brapi.clones import Clones
from breedhouse.brapi.errors import ServerError
from breedhouse.brapi.folder import as_csv
from breedhouse.brapi.plots import fetch_plots
from breedhouse.brapi.records import Germplasm, Observation, Position, Season, Study, Unit, Variable
from breedhouse.brapi.variables import header_of
from breedhouse.formats.trials.plot_columns import FACTOR
from breedhouse.traits.headers import split_id
from breedhouse.wording import YEAR

_AXES = {"GRID_ROW": "row", "PLANTED_ROW": "row", "GRID_COL": "col", "PLANTED_INDIVIDUAL": "col"}
"""The other kinds of coordinate are degrees or metres."""
_NO_TREATMENT = "No ManagementFactor"
"""Breedbase's factor for a plot that has none."""
_FACTOR_WITH_VALUE = re.compile(r"(.+?)\s*\| value =\s*(.*)")


@dataclass(frozen=True)
class Catalogue:
    """What studies refer to by id."""

    seasons: Mapping[str, Season]
    variables: Mapping[str, Variable]


def fetch_study(client: Client, clones: Clones, study: Study, catalogue: Catalogue) -> tuple[bytes | None, set[str]]:
    """The table, or None if nothing has been observed yet; and the ids of its clones."""
    plots = fetch_plots(client, study)
    if strays := {found.observation_unit_db_id for found in plots.observations} - {unit.id for unit in plots.units}:
        raise ServerError("observationunits", f"{len(strays):,} units that have observations are not listed")
    headers = _headers(plots.observations, catalogue.variables)
    treatments = {unit.id: _treatments(unit, client.is_breedbase) for unit in plots.units}
    measures = []
    for found in sorted(plots.observations, key=lambda found: (found.observation_time_stamp, found.id, found.value)):
        if FACTOR.fullmatch(header := headers[_variable(found)]):  # It holds for every row of its plot.
            treatments[found.observation_unit_db_id][header] = found.value
        else:
            measures.append(found)
    if not measures:
        return None, set()
    # A family or a cross is no clone, though the server may give its id as one's.
    names = {unit.germplasm_db_id: unit.germplasm_name for unit in plots.units if unit.germplasm_name}
    names.pop("", None)
    known = clones.find(names, names) or {}
    study = study.model_copy(update={"additional_info": plots.size})
    factors = dict.fromkeys(sorted({column for own in treatments.values() for column in own}), "")
    described = {
        unit.id: _described(study, unit, known.get(unit.germplasm_db_id)) | factors | treatments[unit.id]
        for unit in plots.units
    }
    return _table(study, described, measures, headers, catalogue), set(names)


def _table(
    study: Study,
    described: Mapping[str, Mapping[str, str]],
    observations: Sequence[Observation],
    headers: Mapping[str, str],
    catalogue: Catalogue,
) -> bytes:
    """A row per unit, and a further one for each repeated measure, in the order of `observations`."""
    values: dict[str, dict[str, dict[str, list[str]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for found in observations:
        season = _season(study, found.season, catalogue.seasons)
        values[found.observation_unit_db_id][season][headers[_variable(found)]].append(found.value)
    first_season = min(season for seasons in values.values() for season in seasons)

    traits = sorted({headers[_variable(found)] for found in observations})
    columns = [column for column in next(iter(described.values())) if any(row[column] for row in described.values())]
    rows = [["studyYear", *columns, *traits]]
    for unit_id in sorted(described, key=lambda unit_id: _field_order(described[unit_id])):
        for season, measured in sorted(values.get(unit_id, {first_season: {}}).items()):
            for repeat in range(max(map(len, measured.values()), default=1)):
                cells = [measured[trait][repeat] if repeat < len(measured.get(trait, ())) else "" for trait in traits]
                rows.append([season, *(described[unit_id][column] for column in columns), *cells])
    return as_csv(rows)


def _described(study: Study, unit: Unit, clone: Germplasm | None) -> dict[str, str]:
    position = unit.observation_unit_position
    levels = [*position.observation_level_relationships, position.observation_level]
    codes = {level.level_name.lower(): level.level_code for level in levels if level.level_code}
    place = _grid_place(position)
    synonyms = clone.other_names if clone else set()
    name = unit.observation_unit_name or unit.id
    return {
        "studyDbId": study.id,
        "studyName": study.study_name or study.id,
        "studyDesign": study.experimental_design.description,
        "trialType": study.study_type,
        "plotWidth": study.additional_info.plot_width,
        "plotLength": study.additional_info.plot_length,
        "plantingDate": _day(study.start_date),
        "harvestDate": _day(study.end_date),
        "locationName": unit.location_name or study.location_name,
        "germplasmDbId": unit.germplasm_db_id,
        "germplasmName": unit.germplasm_name or unit.cross_name or unit.additional_info.family_name,
        "germplasmSynonyms": ",".join(sorted(synonym for synonym in synonyms if "," not in synonym)),
        "observationLevel": position.observation_level.level_name or "plot",
        "observationUnitDbId": unit.id,
        "observationUnitName": name,
        "replicate": codes.get("rep") or codes.get("replicate", ""),
        "blockNumber": codes.get("block", ""),
        "plotNumber": codes.get("plot", name),
        "rowNumber": place.get("row", ""),
        "colNumber": place.get("col", ""),
        "entryType": position.entry_type.lower(),
        "plantNumber": codes.get("plant", ""),
    }


def _treatments(unit: Unit, is_breedbase: bool) -> dict[str, str]:
    """The unit's cells, by header. Breedbase's download has a column for each treatment; its `modality` is no level."""
    cells, levels = {}, []
    for treatment in unit.treatments:
        if found := _FACTOR_WITH_VALUE.fullmatch(treatment.factor):
            cells[found[1]] = found[2]
        elif treatment.factor == _NO_TREATMENT:
            continue
        elif is_breedbase and treatment.factor:
            cells[f"ManagementFactor:{treatment.factor}"] = "1"
        else:
            levels.append(f"{treatment.factor} {treatment.modality}".strip())
    return cells | {"treatment": ", ".join(sorted(levels))}


def _grid_place(position: Position) -> dict[str, str]:
    coordinates = [
        (position.position_coordinate_x_type, position.position_coordinate_x),
        (position.position_coordinate_y_type, position.position_coordinate_y),
    ]
    return {_AXES[kind]: value for kind, value in coordinates if kind in _AXES}


def _day(timestamp: str) -> str:
    return re.sub(r"(?<=[0-9])T[0-9].*", "", timestamp)


def _field_order(row: Mapping[str, str]) -> tuple[str, ...]:
    return row["plotNumber"].zfill(12), row["plantNumber"].zfill(12), row["observationUnitDbId"]


def _variable(observation: Observation) -> str:
    return observation.observation_variable_db_id or observation.observation_variable_name


def _headers(observations: Sequence[Observation], variables: Mapping[str, Variable]) -> dict[str, str]:
    names: dict[str, str] = {}
    for found in observations:
        names[_variable(found)] = max(names.get(_variable(found), ""), found.observation_variable_name)
    headers = {}
    for key, name in names.items():
        if not name and key not in variables:
            raise ServerError("observations", f"the variable {key!r} has no name, here or under `variables`")
        listed = variables[key].observation_variable_name if key in variables else ""
        has_more = not name or (split_id(listed)[1] and not split_id(name)[1])
        headers[key] = header_of(listed if has_more else name, key)
    uses = Counter(headers.values())
    return {key: header if uses[header] == 1 else f"{header} ({key})" for key, header in headers.items()}


def _season(study: Study, own: Season, seasons: Mapping[str, Season]) -> str:
    """The study's season; the observation's own where the study has several or none."""
    planted = study.start_date[:4]
    if len(study.seasons) != 1 and own.year:
        return _label(own)
    key = own.id if len(study.seasons) != 1 and own.id in seasons else min(study.seasons, default="")
    # Breedbase gives the year itself, which may also be the id of another season.
    is_year = re.fullmatch(YEAR, key)
    if is_year and planted.isdigit() and abs(int(key) - int(planted)) <= 1:
        return key
    if key in seasons and _label(seasons[key]):
        return _label(seasons[key])
    if is_year:
        return key
    if own.year:
        return _label(own)
    if re.fullmatch(YEAR, planted):
        return planted
    raise ServerError("studies", "the study has neither a season nor a start date", "Give it one on the server")


def _label(season: Season) -> str:
    """`2019`, or `2019-wet`, as a sheet with a year and a season would be read."""
    if season.year in season.season_name:
        return season.season_name
    return f"{season.year}-{season.season_name}" if season.season_name else season.year
