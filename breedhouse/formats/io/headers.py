"""Which column of a table is which."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from breedhouse.errors import InputError
from breedhouse.formats.io.sheets import HEADER_LINES
from breedhouse.trials.options import ColumnOptions
from breedhouse.wording import slug

_ENVIRONMENT = "env environment environ ambiente environnement env_name environment_name site_year loc_year"
USUAL = {
    "clone": "clone germplasm_name accession_name accession genotype clone_name genotype_name germplasm acesso "
    "genotipo accesion clon clone_id genotype_id accession_id taxa gen cultivar variety variedade variedad variete "
    "designation geno entry_name strain line_name hybrid_name linhagem lignee genotipos genotypes acessos",
    "season": "season study_year year ano annee safra saison",
    "trial": "trial study_name trial_name experiment ensaio experimento ensayo essai experiment_name study "
    f"expt expt_name {_ENVIRONMENT}",
    "location": "location location_name loc site local localidade localidad lieu localite site_name station county",
    "rep": "rep replicate replication rep_number rep_no repeticao repeticion repetition rep_id replicate_number",
    "block": "sub_block iblock incomplete_block block block_number block_no bloco bloque bloc block_id blk",
    "plot": "plot plot_number plot_no parcela parcelle plot_name observation_unit_name plot_id",
    "row": "row row_number linha fila ligne row_coord row_id row_no field_row pa_y field_y design_y",
    "col": "col column col_number coluna columna colonne col_coord col_id col_no column_number field_col "
    "fieldmap_column pa_x field_x design_x pass bed",
}
"""Per role, the usual headers, best first. Case, accents and punctuation do not count."""
TASSEL_CLONE = "<trait>"
NAME_THE_CLONE = "Give that column the header `clone`, or name it in the settings under [institutes.<name>.columns]"


class NoCloneColumnError(InputError):
    def __init__(self, *_: str) -> None:
        remedy = f"{NAME_THE_CLONE}. `breedhouse setup` looks for it"
        super().__init__("no header row has a column for the clone", remedy, HEADER_LINES)


@lru_cache(1 << 16)
def header_key(header: str) -> str:
    return slug(header).replace("_", "")


def keys_of(names: str) -> set[str]:
    return set(map(header_key, names.split()))


ENVIRONMENT = keys_of(_ENVIRONMENT)


def usual_columns(header: Sequence[str], usual: Mapping[str, str]) -> dict[str, int]:
    """The column of each role that the header has, in a table whose headers no setting can change."""
    keys, roles = [header_key(cell) for cell in header], dict[str, int]()
    for role, names in usual.items():
        if (column := _best_column(keys, names, roles.values())) is not None:
            roles[role] = column
    return roles


def find_roles(header: Sequence[str], columns: ColumnOptions, usual: Mapping[str, str] = USUAL) -> dict[str, list[int]]:
    """The columns of each role that the header has. The settings win where the file has all the columns they name."""
    keys = ["taxa" if cell.lower() == TASSEL_CLONE else header_key(cell) for cell in header]
    roles = {}
    for role in usual:
        named = [header_key(name) for name in getattr(columns, role, ())]
        if named and set(named) <= set(keys):
            roles[role] = [keys.index(key) for key in named]
    # A column that is only part of one role, as a location may be of a trial's name, can still have its own.
    taken = {found[0] for role, found in roles.items() if len(found) == 1 and role != "year_in"}
    for role, names in usual.items():
        if role not in roles and (column := _best_column(keys, names, taken)) is not None:
            roles[role] = [column]
    return roles


def _best_column(keys: Sequence[str], names: str, taken: Collection[int]) -> int | None:
    found = (keys.index(key) for key in map(header_key, names.split()) if key in keys)
    return next((column for column in found if column not in taken), None)


def spare_columns(
    header: Sequence[str], columns: ColumnOptions, roles: Mapping[str, Sequence[int]], role: str
) -> list[int]:
    """Columns with a usual header of the role that have no role. None count where the settings chose its columns."""
    keys = list(map(header_key, header))
    if (named := set(map(header_key, getattr(columns, role)))) and named <= set(keys):
        return []
    taken = {column for found in roles.values() for column in found}
    usual = keys_of(USUAL[role])
    return [column for column, key in enumerate(keys) if key in usual and column not in taken]


_ALL_USUAL = keys_of(" ".join(USUAL.values()))


def is_usual(header: str) -> bool:
    return header_key(header) in _ALL_USUAL
