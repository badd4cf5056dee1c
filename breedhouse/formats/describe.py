"""How a file would be read, in words. Nothing is stored."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.genotypes import plink
from breedhouse.formats.genotypes.genetic_map import MAP_LAYOUT, read_genetic_map, read_physical_map
from breedhouse.formats.genotypes.reader import DOSAGES, LETTERS, SIDE_FILES, genotype_format, read_genotypes
from breedhouse.formats.germplasm import read_germplasm
from breedhouse.formats.io.headers import NoCloneColumnError
from breedhouse.formats.preview import Sheets, checked_plots, scan_problems
from breedhouse.formats.sequences.barcode_key import read_barcode_key
from breedhouse.formats.sequences.fasta import is_fasta, read_genome
from breedhouse.formats.sequences.fastq import is_fastq, read_fastq
from breedhouse.formats.sequences.mapped_tags import read_mapped_tags
from breedhouse.formats.spectra.reader import read_spectra
from breedhouse.formats.trials.dictionary import read_dictionary
from breedhouse.formats.trials.reader import NoTraitsError
from breedhouse.formats.trials.scales import is_scale_table, read_scales
from breedhouse.wording import counted, first_few


@dataclass(frozen=True)
class Context:
    """What a site's settings and folders say of a file."""

    landed: str | None = None
    """Its path from the site, if it lies where it is read."""
    season: str | None = "?"
    """Its season's folder: None if it is landed outside one, and `?` if it is not landed."""
    sheets: Sheets = field(default_factory=Sheets)
    keep_filtered: bool = False


@dataclass(frozen=True)
class Description:
    kind: str
    """The folder that the file belongs in."""
    form: str
    facts: Mapping[str, str]
    doubts: Iterable[str] = ()
    table: pd.DataFrame = field(default_factory=pd.DataFrame)


def describe(path: Path, kind: str | None = None, context: Context | None = None) -> Description:
    """Read a file as `kind`, or as the kind that its content suggests. Raises `InputError` as its reader does."""
    context = context or Context()
    if kind in (None, "trials") and is_scale_table(path):
        return Description("trials", "a BrAPI server's scales", {"scales": f"{len(read_scales(path)):,} variables"})
    return DESCRIBERS[kind](path, context) if kind else _guess(path, context)


def _guess(path: Path, context: Context) -> Description:
    if is_fastq(path):
        return _reads(path, context)
    if is_fasta(path):
        return _reference(path, context)
    if path.suffix in (*plink.COMPANIONS, *SIDE_FILES) or _can_only_be_genotypes(path, context):
        return _genotypes(path, context)
    # The other kinds are all tables. The most particular reader that takes the file is right.
    for attempt in (_spectra, _reads, _reference, _dosages, _pedigree_or_aliases):
        with suppress(InputError):
            return attempt(path, context)
    try:
        found = _trials(path, context)
    except (NoTraitsError, NoCloneColumnError):
        with suppress(InputError):
            return _germplasm(path, context)
        raise
    is_passport = (
        not {"trial", "rep", "plot", "season"} & found.facts.keys() and found.table["mean"].isna().mean() >= 0.5
    )
    return _germplasm(path, context) if is_passport else found


class _NotThisError(InputError):
    def __init__(self) -> None:
        super().__init__("it is another kind of file", "Name its kind")


def _can_only_be_genotypes(path: Path, context: Context) -> bool:
    try:
        return genotype_format(path, context.sheets.institute.encoding) not in (DOSAGES, LETTERS)
    except InputError:
        return False


def _dosages(path: Path, context: Context) -> Description:
    found = _genotypes(path, context)
    if min(int(found.facts[count].split()[0].replace(",", "")) for count in ("samples", "markers")) < 3:
        raise _NotThisError
    return found


def _pedigree_or_aliases(path: Path, context: Context) -> Description:
    found = _germplasm(path, context)
    attributes = set(found.table["attribute"]) - {"listed"}
    if len(attributes) > 4 or not attributes & {"female_parent", "male_parent", "alias"}:
        raise _NotThisError
    return found


def _trials(path: Path, context: Context) -> Description:
    name, sheets = context.landed or path.name, context.sheets
    if name in sheets.paths:
        found = sheets.readable.get(name) or sheets.read_landed(name)
    else:
        found = sheets.read(path, context.season)
    checked = checked_plots(sheets.readable | {name: found}, sheets, only=name)
    stored, notes = (frame[frame["file"] == name] for frame in map(checked.stacked, ("observations", "notes")))
    plots = found.rows[found.rows["problem"].isna()]
    trials = stored if len(stored) else plots
    facts = {role: f"column {header}" for role, header in found.roles.items()} | {
        "not read": first_few(found.unread, 40) or "no column",
        "rows": f"{found.rows_read:,}",
        "plots": f"{len(plots.drop_duplicates(['sheet', 'first_line'])):,}",
        "seasons": counted(sorted(trials["season"].unique())),
        "trials": counted(trials.drop_duplicates(["season", "trial"]).reset_index().pipe(_trial_names)),
        "clones": counted((stored["clone"] if len(stored) else plots["name"]).dropna()),
    }
    table = stored.groupby("trait").agg(
        values=("trait", "size"),
        mean=("value", "mean"),
        least=("value", "min"),
        greatest=("value", "max"),
        text=("label", "first"),
    )
    traits = found.traits["trait"].replace(checked.renamed)
    headers = found.traits["header"].groupby(traits).agg(lambda own: ", ".join(" ".join(h.split()) for h in own))
    messages = notes["message"] if len(notes) == 1 else "Season " + notes["season"] + ": " + notes["message"]
    doubts = [*found.doubts, *messages]
    if (plots["season"] == "?").any():
        doubts.append("It does not give every plot's season, so it must be in a folder named after its season.")
    form = "a row per value" if "value" in found.roles else "a row per plot"
    return Description("trials", form, facts, doubts, table.assign(header=headers.reindex(table.index)).reset_index())


def _trial_names(trials: pd.DataFrame) -> pd.Series:
    return trials["trial"].mask(trials["trial"].duplicated(keep=False), trials["trial"] + " in " + trials["season"])


def _genotypes(path: Path, context: Context) -> Description:
    if path.suffix in SIDE_FILES:
        return Description("genotypes", "an index or a log, which is not read", {})
    if path.suffix in plink.COMPANIONS:
        plink.check_companion(path)
        return Description("genotypes", f"part of {path.with_suffix('.bed').name}", {})
    own = context.sheets.institute
    genotypes, doubts = read_genotypes(
        path, keep_filtered=context.keep_filtered, encoding=own.encoding, ploidy=own.ploidy
    )
    markers, repeats = genotypes.markers, genotypes.n_clones - len(set(genotypes.clones))
    facts = {
        "samples": counted(genotypes.clones) + f", and {repeats:,} repeats" * bool(repeats),
        "markers": counted(markers["marker"]),
        "ploidy": str(genotypes.ploidy),
        "with a position": f"{markers['pos'].notna().sum():,}",
        "chromosomes": counted(markers["chrom"].dropna()),
        "alleles": "named" if markers["ref"].notna().any() else "not named; worked out from the calls when files merge",
        "missing calls": f"{1 - genotypes.counts()[0].sum() / genotypes.calls.size:.1%}",
    }
    if "depth" in markers and markers["depth"].notna().any():
        facts["mean depth"] = f"{markers['depth'].mean():.1f}"
    return Description("genotypes", genotype_format(path, own.encoding), facts, doubts)


def _germplasm(path: Path, context: Context) -> Description:
    own = context.sheets.institute
    records, rows_read, doubts = read_germplasm(path, columns=own.columns, encoding=own.encoding)
    table = records.groupby("attribute", sort=False)["value"].agg(values="size", first="first").reset_index()
    facts = {"rows": f"{rows_read:,}", "clones": counted(records["name"].dropna())}
    return Description("germplasm", "a table of clones", facts, doubts, table)


def _spectra(path: Path, context: Context) -> Description:
    sheets = context.sheets
    found = read_spectra(
        path,
        season=None if context.season == "?" else context.season,
        columns=sheets.institute.columns,
        traits=dict.fromkeys(sheets.nirs.targets, ()) | sheets.headers,
        unit=sheets.nirs.unit,
        encoding=sheets.institute.encoding,
    )
    doubts = list(found.doubts)
    if len(problems := scan_problems(found, context.landed or path.name, sheets)):
        doubts.append(f"{len(problems)} scans are set aside, from line {problems.index[0]}: {problems.iloc[0]}.")
    scans = pd.concat(table.scans for table in found.tables)
    facts = {
        "scans": f"{found.rows_read:,}",
        "samples": counted(scans["sample"].dropna()),
        "instruments": counted(scans["instrument"]),
        "bands": "; ".join(f"{len(t.nm):,} from {t.nm.min():.0f} to {t.nm.max():.0f} nm" for t in found.tables),
        "reference values": counted(pd.concat(table.values for table in found.tables)["trait"]),
    }
    return Description("spectra", "a row per scan", facts, doubts)


def _reads(path: Path, context: Context) -> Description:
    if is_fastq(path):
        from breedhouse.gbs.count import survey_reads  # Late: it loads the compiler.

        return Description("reads", "FASTQ", {"reads": f"{survey_reads(read_fastq(path)):,}"})
    key, doubts = read_barcode_key(path)
    return Description("reads", "a barcode key", {"barcodes": counted(key["barcode"])}, doubts)


def _reference(path: Path, context: Context) -> Description:
    if is_fasta(path):
        genome = read_genome(path)
        return Description(
            "reference", "FASTA", {"sequences": counted(genome["chrom"]), "bases": f"{genome['length'].sum():,}"}
        )
    if dictionary := read_dictionary(path):
        return Description("reference", "a trait dictionary", {"variables": counted(dictionary[0]["ontology_id"])})
    if tags := read_mapped_tags(path):
        return Description("reference", "mapped tags", {"tags": f"{len(tags[0]):,}"}, tags[1])
    if (found := read_genetic_map(path)) is None:
        if physical := read_physical_map(path):
            facts = {"markers": counted(physical[0]["marker"]), "chromosomes": counted(physical[0]["chrom"])}
            return Description("reference", "a physical map", facts, physical[2])
        raise InputError(
            "it is not FASTA, a genetic map, a table of mapped tags or a trait dictionary",
            f"If it is a genetic map, make it {MAP_LAYOUT}; otherwise move it out of reference/",
        )
    markers, _, doubts = found
    facts = {"markers": counted(markers["marker"]), "linkage groups": counted(markers["linkage_group"])}
    return Description("reference", "a genetic map", facts, doubts)


DESCRIBERS: dict[str, Callable[[Path, Context], Description]] = {
    "trials": _trials,
    "genotypes": _genotypes,
    "germplasm": _germplasm,
    "spectra": _spectra,
    "reads": _reads,
    "reference": _reference,
}
