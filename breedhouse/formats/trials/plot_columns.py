"""Which columns of a trial sheet describe the plot."""

import re
from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from breedhouse.errors import InputError, SettingNeededError
from breedhouse.formats.io.cells import present
from breedhouse.formats.io.headers import ENVIRONMENT, USUAL, find_roles, header_key, keys_of, spare_columns
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.parents import PARENT_ROLES
from breedhouse.formats.trials.trait_headers import is_descriptive
from breedhouse.identity.germplasm import PARENTS
from breedhouse.trials.options import ColumnOptions

ROLES = {
    **USUAL,
    **PARENT_ROLES,
    "year_in": "",
    "plot_name": "observation_unit_name plot_name",
    "unit_id": "observation_unit_db_id obs_unit_id unique_id plot_id plot_db_id plot_code",
    "instance": "trial_instance occurrence_name occurrence_number",
    "level": "observation_level",
    "treatment": "treatment trt treat tratamento tratamiento traitement management_factor water_regime",
    "is_check": "entry_type is_a_control is_check is_control check control check_id gen_check check_name entry_role "
    "checks check_test testemunha testigo temoin",
    "trial_type": "trial_type study_type experiment_type trial_stage breeding_stage",
    "planting_date": "planting_date plant_date sowing_date seeding_date date_planted data_de_plantio "
    "data_plantio fecha_de_siembra date_de_plantation",
    "harvest_date": "harvest_date date_harvested data_de_colheita data_colheita fecha_de_cosecha date_de_recolte",
    "time": "map wap months_after_planting weeks_after_planting days_after_planting timestamp observation_time_stamp "
    "observation_date date data fecha",
    "subsample": "plant_name plant_number plant_no plant_id plant planta plante subplot_name subplot_number subplot "
    "subsample sample_no",
    "synonyms": "germplasm_synonyms synonyms",
    "plot_width": "plot_width",
    "plot_length": "plot_length",
    "trait": "trait observation_variable_name trait_name variable caracteristica variavel caracter rasgo caractere",
    "value": "value valor valeur",
}
"""Per role, the usual headers, best first."""
Roles = Mapping[str, Sequence[int]]
WHERE = ["season", "trial", "location"]
GPS = r"-?[0-9]+[.,][0-9]+ *; *-?[0-9]+[.,][0-9]+.*"
FACTOR = re.compile(r"ManagementFactor[:.](.+)|(.+)[|.]\w*TREATMENT[:.][0-9]{7}", re.IGNORECASE)
"""Breedbase's header for one treatment, old and new."""
_YEAR = keys_of("study_year year ano annee")
_EXPERIMENT = keys_of("expt expt_name")
VAGUE_CLONE = ["line", "hybrid", "hibrido", "linea", "name", "entry", "treatment", "gid", "id"]
"""In a sheet without a usual header for the clone, one of these may head it. The likeliest comes first."""
_INCOMPLETE_BLOCK = keys_of("sub_block iblock incomplete_block")
_RANGE = keys_of("range range_number fieldmap_range")
_FIELD_BOOK = ("timestamp", "person", "location", "number")


def trial_roles(sheet: Sheet, columns: ColumnOptions, traits: Collection[str]) -> Roles:
    """The columns of each role. `traits` has the keys of the headers that the settings make traits."""
    chosen = {header_key(name) for names in dict(columns).values() for name in names}
    only_traits = set(traits) - chosen - keys_of(" ".join(USUAL[role] for role in ("clone", *WHERE)))
    header = ["" if header_key(cell) in only_traits else cell for cell in sheet.header]
    app = field_book_columns(sheet)
    if app:
        header[app["location"]] = ""
    roles = find_roles(header, columns, ROLES)
    if not {"trait", "value"} <= roles.keys():
        roles = {role: found for role, found in roles.items() if role not in ("trait", "value")}
    if app:
        roles["repeat"] = [app["number"]]
    if factors := [column for column, cell in enumerate(header) if FACTOR.fullmatch(cell)]:
        roles["factors"] = factors
    _add_second_seasons(sheet, roles, columns)
    _add_second_places(header, roles, columns)
    for role in PARENTS:
        if role in roles and not getattr(columns, role) and _is_measured(sheet, roles, roles[role][0]):
            del roles[role]
    if "clone" not in roles and (vague := vague_clone_column(sheet, roles)) is not None:
        roles = {role: found for role, found in roles.items() if found != [vague]} | {"clone": [vague]}
    return roles


def text_columns(sheet: Sheet) -> set[int]:
    """The columns in which most of a sample of rows have words."""
    sample = sheet.cells.iloc[:: 1 + len(sheet.cells) // 40]
    cells = present(pd.Series(sample.to_numpy().ravel(), dtype="str"))
    has_words = cells.str.contains("[A-Za-z]").to_numpy(bool).reshape(sample.shape)
    return {int(column) for column in sample.columns[2 * has_words.sum(axis=0) > len(sample)]}


def vague_clone_column(sheet: Sheet, roles: Roles) -> int | None:
    """The column under one of `VAGUE_CLONE`, if its cells look like clones and no other column's do."""
    keys, texts = list(map(header_key, sheet.header)), text_columns(sheet)
    if not {"entry", "id"} & set(keys):  # FielDHub's field books have one of these beside their `TREATMENT`.
        keys = ["" if key == "treatment" else key for key in keys]
    if roles.keys() & {"plot_name", "unit_id"}:
        keys = ["" if key in ("id", "name") else key for key in keys]
    found = [keys.index(key) for key in VAGUE_CLONE if key in keys and (keys.index(key) in texts or key == "gid")]
    if not found:
        return None
    names = sheet.cells[found[0]]
    is_replicated = "rep" in roles and sheet.cells[roles["rep"][0]].nunique() > 1
    others = texts - {column for own in roles.values() for column in own} - set(found)
    others = {column for column in others if not is_descriptive(sheet.header[column])}
    has_rival = any(sheet.cells[column].nunique() > max(2, names.nunique() / 5) for column in others)
    return None if has_rival or (is_replicated and names.is_unique) else found[0]


def _is_measured(sheet: Sheet, roles: Roles, column: int) -> bool:
    """`female` may count flowers, and `P1` may be a first weighing. A parent is the same on all plots of a clone."""
    if "parent" in header_key(sheet.header[column]) or column in text_columns(sheet):
        return False
    cells = present(sheet.cells[column]).dropna()
    if "clone" not in roles or not (clones := sheet.cells[roles["clone"][0]][cells.index]).duplicated().any():
        return len(cells) > 0
    return bool((cells.groupby(clones).nunique() > 1).sum() > 0.1 * (clones.value_counts() > 1).sum())


def field_book_columns(sheet: Sheet) -> dict[str, int]:
    """In Field Book's database export, the columns that the app adds. Its `location` is a GPS fix, never the site."""
    keys = [header_key(cell) for cell in sheet.header]
    if "trait" not in keys or "value" not in keys:
        return {}
    found = {key: column for column, key in enumerate(keys) if column > keys.index("value") and key in _FIELD_BOOK}
    return found if len(found) == len(_FIELD_BOOK) else {}


def check_field_book(sheet: Sheet) -> None:
    """Refuses an export whose cells slid under the wrong headers."""
    if app := field_book_columns(sheet):
        times = present(sheet.cells[app["timestamp"]]).dropna()
        is_odd = ~times.str.match(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}")
        if (is_odd := is_odd & (times != sheet.header[app["timestamp"]])).any():
            cause = f"{times[is_odd].iloc[0]!r} is not a time, so the cells of this export are under the wrong headers"
            remedy = "Export the field again from Field Book, or move the cells under their headers"
            raise InputError(cause, remedy, sheet.place(is_odd.idxmax(), app["timestamp"]))


def _add_second_seasons(sheet: Sheet, roles: dict[str, list[int]], columns: ColumnOptions) -> None:
    """A season such as `wet` takes its year."""
    for column in spare_columns(sheet.header, columns, roles, "season"):
        seasons, others = (present(sheet.cells[at]).dropna() for at in (roles["season"][0], column))
        if len(others) and seasons.empty:
            roles["season"] = [column]
        elif len(others) and len(roles["season"]) == 1:
            for year, part, cells in ((column, roles["season"][0], seasons), (roles["season"][0], column, others)):
                is_year = [header_key(sheet.header[at]) in _YEAR for at in (year, part)]
                if is_year == [True, False] and not cells.str.contains("[0-9]{2}").any():
                    roles["season"] = [year, part]


def _add_second_places(header: Sequence[str], roles: dict[str, list[int]], columns: ColumnOptions) -> None:
    """Headers whose meaning depends on the others: `env`, `expt`, `block` beside `iblock`, `range` and `set`."""
    for column in spare_columns(header, columns, roles, "trial"):
        if header_key(header[column]) in ENVIRONMENT:
            roles.setdefault("location", [column])
        elif header_key(header[column]) in _EXPERIMENT:
            roles.setdefault("instance", [column])
    for column in spare_columns(header, columns, roles, "block"):
        if header_key(header[roles["block"][0]]) in _INCOMPLETE_BLOCK:
            roles.setdefault("rep", [column])
    taken = {column for found in roles.values() for column in found}
    for column, cell in enumerate(header):
        if header_key(cell) in _RANGE and column not in taken and ("row" in roles) != ("col" in roles):
            roles["col" if "row" in roles else "row"] = [column]
        elif header_key(cell) == "set" and column not in taken and not roles.keys() & {"rep", "block"}:
            roles["block"] = [column]


def check_second_columns(sheet: Sheet, roles: Roles, columns: ColumnOptions, rows: pd.DataFrame) -> None:
    """Refuses a sheet in which an unused column tells apart plots that would be taken for one trial's."""
    fix = field_book_columns(sheet).get("location")
    for role in WHERE:
        for column in sorted(set(spare_columns(sheet.header, columns, roles, role)) - {fix}):
            cells = present(sheet.cells[column]).where(rows["problem"].isna())
            cells = cells.mask(cells.str.fullmatch(GPS)).str.casefold()
            first = cells.groupby([rows[part] for part in WHERE], dropna=False).transform("first")
            if (differs := cells.notna() & (cells != first)).any():
                used, spare = sheet.header[roles[role][0]], sheet.header[column]
                cause = f"both {used!r} and {spare!r} may give the {role}, and {spare!r} varies within one {role}"
                remedy = f'Under [institutes.<name>.columns], write {role} = ["{used}", "{spare}"], or name only one'
                choices = [
                    (f"The {role} is {' with '.join(map(repr, headers))}", ("columns", role), headers)
                    for headers in ([used, spare], [used], [spare])
                ]
                raise SettingNeededError(cause, remedy, sheet.place(differs.idxmax(), column), choices)
