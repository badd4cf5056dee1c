"""What each row of a trial sheet says of its plot."""

from collections.abc import Mapping, Sequence

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.cells import EITHER_MARK, joined, numbers, present
from breedhouse.formats.headers import USUAL, header_key, keys_of, spare_columns
from breedhouse.formats.sheets import Sheet
from breedhouse.trials.options import ColumnOptions

ROLES = USUAL | {
    "plot_name": "observation_unit_name plot_name",
    "level": "observation_level",
    "synonyms": "germplasm_synonyms synonyms",
    "plot_width": "plot_width",
    "plot_length": "plot_length",
    "trait": "trait observation_variable_name trait_name variable caracteristica variavel caracter rasgo caractere",
    "value": "value valor valeur",
}
Roles = Mapping[str, Sequence[int]]
NO_CLONE = "the row names no clone"
_TOTAL = (
    r"(grand |overall |trial |general |sub[ -]?|(rep|block) ?[0-9]* )?"
    r"(totals?|totais|mean|average|avg|m[eé]dia|moyenne|promedio|somme)"
    r"( geral| general| g[eé]n[eé]rale?| (rep|block|bloco|bloque|bloc) ?[0-9]*)?:?"
)
SUMMARY_ROW = (
    rf"{_TOTAL}|(grand |overall |trial |general )?(sum|soma|suma)( geral| general)?:?"
    r"|(cv|lsd|dms|sd|se|sed|min|max|minimum|maximum)\W*[0-9.,]*\W*"
)
_WHERE = ["season", "trial", "location"]
_YEAR = keys_of("study_year year ano annee")
_ENVIRONMENT = keys_of("env environment ambiente")
_GPS = r"-?[0-9]+[.,][0-9]+ *; *-?[0-9]+[.,][0-9]+.*"


def with_second_columns(sheet: Sheet, roles: Roles, columns: ColumnOptions) -> Roles:
    """The roles, with the year of a season such as `wet`, and with a trial's environment for want of a location."""
    roles = dict(roles)
    for column in spare_columns(sheet.header, columns, roles, "season"):
        seasons, others = (present(sheet.cells[at]).dropna() for at in (roles["season"][0], column))
        if len(others) and seasons.empty:
            roles["season"] = [column]
        elif len(others) and len(roles["season"]) == 1:
            for year, part, cells in ((column, roles["season"][0], seasons), (roles["season"][0], column, others)):
                is_year = [header_key(sheet.header[at]) in _YEAR for at in (year, part)]
                if is_year == [True, False] and not cells.str.contains("[0-9]{2}").any():
                    roles["season"] = [year, part]
    for column in spare_columns(sheet.header, columns, roles, "trial"):
        if header_key(sheet.header[column]) in _ENVIRONMENT:
            roles.setdefault("location", [column])
    return roles


def check_second_columns(sheet: Sheet, roles: Roles, columns: ColumnOptions, rows: pd.DataFrame) -> None:
    """Refuses a sheet in which an unused column tells apart plots that would be taken for one trial's."""
    for role in _WHERE:
        for column in spare_columns(sheet.header, columns, roles, role):
            cells = present(sheet.cells[column]).where(rows["problem"].isna())
            cells = cells.mask(cells.str.fullmatch(_GPS)).str.casefold()
            first = cells.groupby([rows[part] for part in _WHERE], dropna=False).transform("first")
            if (differs := cells.notna() & (cells != first)).any():
                used, spare = sheet.header[roles[role][0]], sheet.header[column]
                cause = f"both {used!r} and {spare!r} may give the {role}, and {spare!r} varies within one {role}"
                remedy = f'Under [institutes.<name>.columns], write {role} = ["{used}", "{spare}"], or name only one'
                raise InputError(cause, remedy, sheet.place(differs.idxmax(), column))


def describe_plots(sheet: Sheet, roles: Roles, *, season: str | None, trial: str) -> tuple[pd.DataFrame, list[str]]:
    """A row per row of the sheet, and any doubts. `season` and `trial` serve where the sheet gives none."""
    rows = pd.DataFrame({role: _column(sheet, roles, role) for role in [*USUAL, "plot_name", "trait"]})
    rows["location"] = rows["location"].mask(rows["location"].str.fullmatch(_GPS))  # Field Book's is not the site.
    rows["rep"] = rows["rep"] if rows["rep"].notna().any() else rows["block"]
    rows["problem"] = _problems(sheet, roles, rows)
    is_plot, doubts = rows["problem"].isna(), []

    if (unseasoned := is_plot & rows["season"].isna()).any():
        if season is None:
            remedy = "Move the file into a folder named after its season, or fill in a `season` column"
            raise InputError("the plot has no season", remedy, sheet.place(unseasoned.idxmax()))
        if "season" in roles:
            doubts.append(f"{unseasoned.sum():,} plots have an empty season, and take the folder's.")
        rows["season"] = rows["season"].mask(unseasoned, season)
    # A row that is no plot is listed under its neighbours' season: its own cell may say `Total`.
    rows["season"] = rows["season"].where(is_plot).ffill().bfill().fillna(season or "unknown")

    rows["is_trial_named"] = rows["trial"].notna()
    if "trial" in roles and (unnamed := is_plot & ~rows["is_trial_named"]).any():
        where = sheet.place(unnamed.idxmax())
        doubts.append(f"{unnamed.sum():,} plots have an empty trial (from {where}), and form a trial of their own.")
    rows["trial"] = rows["trial"].fillna(trial)
    for size in ("plot_width", "plot_length"):
        rows[size] = numbers(_column(sheet, roles, size).fillna(""), EITHER_MARK) if size in roles else float("nan")
    rows["first_line"] = _first_lines(rows)
    return rows.rename(columns={"clone": "name"}).assign(sheet=sheet.name), doubts


def list_synonyms(sheet: Sheet, roles: Roles, rows: pd.DataFrame) -> pd.DataFrame:
    """Breedbase's other names for each clone."""
    pairs = pd.DataFrame({"name": rows["name"], "synonym": _column(sheet, roles, "synonyms")})
    pairs = pairs[rows["problem"].isna()].dropna().drop_duplicates()
    pairs = pairs.assign(synonym=pairs["synonym"].str.split(",")).explode("synonym").astype("str")
    return pairs.assign(synonym=present(pairs["synonym"].str.strip())).dropna()


def _column(sheet: Sheet, roles: Roles, role: str) -> pd.Series:
    if role not in roles:
        return pd.Series(index=sheet.cells.index, dtype="str")
    first, *others = (_tidied(sheet.cells[column], role) for column in roles[role])
    if others and role == "season":  # Half a season is none.
        return present(first).str.cat([present(cells) for cells in others], sep="-")
    return joined([first, *others])


def _tidied(cells: pd.Series, role: str) -> pd.Series:
    if role == "season":  # A spreadsheet may show a year with a thousands separator.
        cells = cells.str.replace(r"^([12])[,. ]([09][0-9]{2})([.,]0+)?$", r"\1\2", regex=True)
    is_count = role in ("season", "rep", "block", "plot", "row", "col")
    return cells.str.replace(r"^([0-9]+)[.,]0+$", r"\1", regex=True) if is_count else cells


def _problems(sheet: Sheet, roles: Roles, rows: pd.DataFrame) -> pd.Series:
    """Why a row is not a plot."""
    key = roles.get("clone") or roles["plot_name"]
    words = rows["clone"].fillna(sheet.cells[0]).str.lower()
    is_unnumbered = rows[["plot", "row"]].isna().all(axis=1)
    # A subtotal has a rep. But so has a clone called `Max`, in a sheet that does not number its plots.
    is_unplaced = is_unnumbered & (rows["rep"].isna() | (not is_unnumbered.all()) | words.str.fullmatch(_TOTAL))
    says_total = words.str.fullmatch(SUMMARY_ROW)
    is_named = rows["clone"].notna() | (rows["plot_name"].notna() & ("clone" not in roles))
    level = _column(sheet, roles, "level").str.lower()
    problem = pd.Series(index=rows.index, dtype="str")
    for found, reason in (
        (sheet.cells[key[0]] == sheet.header[key[0]], "the row repeats the header"),
        (says_total & (is_unplaced | rows["clone"].isna()), "the row is a total or a summary"),
        (level.notna() & (level != "plot"), "the row is not at the level of a plot"),
        (~is_named, NO_CLONE),
    ):
        problem = problem.mask(problem.isna() & found, reason)
    return problem


def _first_lines(rows: pd.DataFrame) -> pd.Series:
    """The first line of each row's plot, which may have a row per trait or per repeated measure.

    Rows that agree in everything are one plot only if they name it: a check can stand twice in a block.
    """
    keys = rows[[*USUAL, "plot_name", "problem"]]
    lines = rows.index.to_series()
    alike = keys.groupby(list(keys.columns), dropna=False, sort=False).ngroup()
    if alike.is_unique:
        return lines
    turn = lines.groupby([alike, rows["trait"].fillna("")]).cumcount()
    return lines.groupby([alike, turn.where(rows["plot"].isna(), 0)]).transform("first")
