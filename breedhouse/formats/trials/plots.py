"""What each row of a trial sheet says of its plot."""

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.cells import EITHER_MARK, joined, numbers, present
from breedhouse.formats.io.headers import USUAL
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.environments import take_seasons_from_names
from breedhouse.formats.trials.fields import separate_fields
from breedhouse.formats.trials.plot_columns import GPS, WHERE, Roles
from breedhouse.formats.trials.plot_facts import UNTREATED, checks, factor_treatments, iso_dates, with_untreated
from breedhouse.identity.non_clones import FILLER, SUMMARY_ROW, TOTAL
from breedhouse.trials.cleaning.reasons import BELOW_PLOT, LEVELS

NO_CLONE = "the row names no clone"
PLACE = [*WHERE, "treatment", "rep", "block", "plot", "row", "col", "plot_name", "unit_id"]
_PART_OF_PLOT = r"(_subplot_[0-9]+)?(_plant_[0-9]+.*)?$"
FILLS_A_GAP = "the plot is a filler or a border"


class NoSeasonError(InputError):
    """Neither a column, the names of the trials nor the folder gives the season."""


def describe_plots(
    sheet: Sheet, roles: Roles, *, season: str | None, trial: str
) -> tuple[pd.DataFrame, list[str], set[int]]:
    """A row per row of the sheet, any doubts, and the columns without a role that turned out to name fields.

    `season` and `trial` serve where the sheet gives none.
    """
    texts = [*USUAL, "plot_name", "unit_id", "trait", "treatment", "trial_type"]
    rows = pd.DataFrame({role: role_cells(sheet, roles, role) for role in texts})
    rows["location"] = rows["location"].mask(rows["location"].str.fullmatch(GPS))  # Field Book's is not the site.
    rows["rep"] = rows["rep"] if rows["rep"].notna().any() else rows["block"]
    level = role_cells(sheet, roles, "level").str.lower()
    rows["level"] = level.mask(level == "plot")
    rows["problem"] = _problems(sheet, roles, rows)
    is_plot, doubts = rows["problem"].isna(), take_seasons_from_names(sheet, roles, rows, season)

    if (unseasoned := is_plot & rows["season"].isna()).any():
        if season is None:
            remedy = "Move the file into a folder named after its season, or fill in a `season` column"
            raise NoSeasonError("the plot has no season", remedy, sheet.place(unseasoned.idxmax()))
        if "season" in roles:
            doubts.append(f"{unseasoned.sum():,} plots have an empty season, so the folder's season is used.")
        rows["season"] = rows["season"].mask(unseasoned, season)
    # A row that is no plot is listed under its neighbours' season: its own cell may say `Total`.
    rows["season"] = rows["season"].where(is_plot).ffill().bfill().fillna(season or "unknown")

    rows["is_trial_named"] = rows["trial"].notna()
    if "trial" in roles and (unnamed := is_plot & ~rows["is_trial_named"]).any():
        where = sheet.place(unnamed.idxmax())
        doubts.append(f"{unnamed.sum():,} plots have an empty trial (from {where}), and form a trial of their own.")
    rows["trial"] = rows["trial"].fillna(trial)
    if "instance" in roles:
        rows["trial"] = _with_instance(rows["trial"], role_cells(sheet, roles, "instance"))
    if "factors" in roles:
        rows["treatment"] = rows["treatment"].fillna(factor_treatments(sheet, roles))
    rows["treatment"] = with_untreated(rows["treatment"].where(is_plot), rows["trial"])
    rows["is_check"] = checks(role_cells(sheet, roles, "is_check").where(is_plot), rows["clone"])
    for date in ("planting_date", "harvest_date"):
        rows[date] = iso_dates(role_cells(sheet, roles, date))
    about_fields, field_columns = separate_fields(sheet, roles, rows)
    if rows["level"].notna().any():
        _join_to_plots(rows, is_numbered=roles.get("plot") not in (roles.get("plot_name"), roles.get("unit_id")))
    if "subsample" in roles:  # The id may be the plant's.
        rows["unit_id"] = rows["unit_id"].mask(_id_varies_within_plot(rows))
    for size in ("plot_width", "plot_length"):
        rows[size] = numbers(role_cells(sheet, roles, size).fillna(""), EITHER_MARK) if size in roles else float("nan")
    rows["first_line"] = _first_lines(rows)
    return rows.rename(columns={"clone": "name"}).assign(sheet=sheet.name), doubts + about_fields, field_columns


def list_synonyms(sheet: Sheet, roles: Roles, rows: pd.DataFrame) -> pd.DataFrame:
    """Breedbase's other names for each clone."""
    pairs = pd.DataFrame({"name": rows["name"], "synonym": role_cells(sheet, roles, "synonyms")})
    pairs = pairs[rows["problem"].isna()].dropna().drop_duplicates()
    pairs = pairs.assign(synonym=pairs["synonym"].str.split(",")).explode("synonym").astype("str")
    return pairs.assign(synonym=present(pairs["synonym"].str.strip())).dropna()


def role_cells(sheet: Sheet, roles: Roles, role: str) -> pd.Series:
    """The text of a role in each row; NaN where it is missing."""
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


def _with_instance(trials: pd.Series, instances: pd.Series) -> pd.Series:
    """A study of BMS or EBS has an instance or occurrence for each field. Each is a trial."""
    names = [
        instance if instance.startswith(trial) and not instance.isdigit() else f"{trial}-{instance}"
        for trial, instance in zip(trials, instances.fillna(""), strict=True)
    ]
    return trials.mask(instances.notna(), names)


def _join_to_plots(rows: pd.DataFrame, *, is_numbered: bool) -> None:
    """In place: a row about a plant or a subplot takes its plot's place, by name, by number or by entry.

    Where the sheet has no row for that plot, the row must name the plot: within its own name, or by a plot number in a
    trial that lists only parts. `is_numbered` is false if `plot` holds nothing but the row's own name or id.
    """
    is_part = rows["level"].notna() & rows["problem"].isna()
    names_plot = rows["plot_name"].fillna(rows["plot"]).str.contains("_(?:subplot|plant)_[0-9]")
    for name in ("plot", "plot_name"):
        rows.loc[is_part, name] = rows.loc[is_part, name].str.replace(_PART_OF_PLOT, "", regex=True)
    rows.loc[is_part, "unit_id"] = None
    plots = rows[rows["level"].isna() & rows["problem"].isna()]
    is_alone = is_part.copy()
    for own in (["plot_name"], ["rep", "plot"], ["rep", "block", "plot", "plot_name"]):
        key = [*WHERE, "clone", *own]
        parts = rows[is_alone].dropna(subset=own[-1]) if len(own) < 3 else rows[is_alone]
        found = parts[key].reset_index(names="line").merge(plots.drop_duplicates(key, keep=False)).set_index("line")
        treatment = rows.loc[found.index, "treatment"]
        found["treatment"] = treatment.mask(treatment == UNTREATED).fillna(found["treatment"])
        rows.loc[found.index, PLACE] = found[PLACE]
        is_alone[found.index] = False
    is_alone &= ~(names_plot & rows["plot"].notna())
    trial = rows.groupby(WHERE, dropna=False).ngroup()
    has_number = rows["plot"].notna() & is_numbered & ~trial.isin(trial[plots.index])
    rows.loc[is_alone & has_number, "plot_name"] = None
    rows.loc[is_alone & ~has_number, "problem"] = BELOW_PLOT


def _id_varies_within_plot(rows: pd.DataFrame) -> pd.Series:
    by_plot = rows.groupby([column for column in PLACE if column != "unit_id"], dropna=False)
    return rows["plot"].notna() & (by_plot["unit_id"].transform("nunique") > 1)


def _problems(sheet: Sheet, roles: Roles, rows: pd.DataFrame) -> pd.Series:
    """Why a row is not a plot."""
    key = roles.get("clone") or roles.get("plot_name") or roles["unit_id"]
    words = rows["clone"].fillna(sheet.cells[0]).str.lower()
    is_unnumbered = rows[["plot", "row"]].isna().all(axis=1)
    # A subtotal has a rep. But so has a clone called `Max`, in a sheet that does not number its plots.
    is_unplaced = is_unnumbered & (rows["rep"].isna() | (not is_unnumbered.all()) | words.str.fullmatch(TOTAL))
    says_total = words.str.fullmatch(SUMMARY_ROW)
    is_named = rows["clone"].notna() | (rows[["plot_name", "unit_id"]].notna().any(axis=1) & ("clone" not in roles))
    is_filled = role_cells(sheet, roles, "value").notna()
    is_filler = rows["clone"].str.lower().str.fullmatch(FILLER)
    is_filler |= role_cells(sheet, roles, "is_check").str.lower().str.fullmatch(FILLER)
    problem = pd.Series(index=rows.index, dtype="str")
    for found, reason in (
        (sheet.cells[key[0]] == sheet.header[key[0]], "the row repeats the header"),
        (says_total & (is_unplaced | rows["clone"].isna()), "the row is a total or a summary"),
        (is_filler, FILLS_A_GAP),
        (rows["level"].notna() & ~rows["level"].isin(LEVELS), BELOW_PLOT),
        (~is_named, NO_CLONE),
        (is_filled & rows["trait"].isna(), "the row names no trait"),
    ):
        problem = problem.mask(problem.isna() & found, reason)
    return problem


def _first_lines(rows: pd.DataFrame) -> pd.Series:
    """The first line of each row's plot, which may have a row per trait or per repeated measure.

    Rows that agree in everything are one plot only if they name it: a check can stand twice in a block.
    """
    keys = rows[[*PLACE, "clone", "problem"]]
    lines = rows.index.to_series()
    alike = keys.groupby(list(keys.columns), dropna=False, sort=False).ngroup()
    if alike.is_unique:
        return lines
    turn = lines.groupby([alike, rows["trait"].fillna("")]).cumcount()
    is_named = rows[["plot", "unit_id", "level"]].notna().any(axis=1)
    return lines.groupby([alike, turn.mask(is_named, 0)]).transform("first")
