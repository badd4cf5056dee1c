"""How a file would be read, in words. Nothing is stored."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats import plink
from breedhouse.formats.barcode_key import read_barcode_key
from breedhouse.formats.fasta import is_fasta, read_genome
from breedhouse.formats.fastq import is_fastq, read_fastq
from breedhouse.formats.genetic_map import MAP_LAYOUT, read_genetic_map
from breedhouse.formats.genotypes import DOSAGES, LETTERS, SIDE_FILES, read_genotypes, recognise_genotypes
from breedhouse.formats.germplasm import read_germplasm
from breedhouse.formats.mapped_tags import read_mapped_tags
from breedhouse.formats.scales import is_scale_table, read_scales
from breedhouse.formats.spectra import read_spectra
from breedhouse.formats.trials import read_trials
from breedhouse.trials.cleaning.observations import to_observations
from breedhouse.trials.options import ColumnOptions, TraitOptions
from breedhouse.wording import counted


@dataclass(frozen=True)
class Context:
    """What a site's settings and folders say of a file."""

    season: str | None = None
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    traits: Mapping[str, TraitOptions] = field(default_factory=dict)
    spectra: Mapping[str, object] = field(default_factory=dict)
    """Further arguments of `read_spectra`."""

    @property
    def headers(self) -> dict[str, tuple[str, ...]]:
        return {name: trait.columns for name, trait in self.traits.items()}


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
    if path.suffix in (*plink.COMPANIONS, *SIDE_FILES):
        return _genotypes(path, context)
    with suppress(_NotThisError):
        return _named_genotypes(path, context)
    # The other kinds are all tables. The most particular reader that takes the file is right.
    for attempt in (_spectra, _reads, _reference, _dosages, _pedigree_or_aliases):
        with suppress(InputError):
            return attempt(path, context)
    try:
        found = _trials(path, context)
    except InputError as refusal:
        with suppress(InputError):
            if "no trait column" in refusal.cause or "for the clone" in refusal.cause:
                return _germplasm(path, context)
        raise
    is_passport = (
        not {"trial", "rep", "plot", "season"} & found.facts.keys() and found.table["mean"].isna().mean() >= 0.5
    )
    return _germplasm(path, context) if is_passport else found


class _NotThisError(InputError):
    def __init__(self) -> None:
        super().__init__("it is another kind of file", "Name its kind")


def _named_genotypes(path: Path, context: Context) -> Description:
    try:
        form = recognise_genotypes(path)[0]
    except InputError:
        form = DOSAGES
    if form in (DOSAGES, LETTERS):
        raise _NotThisError
    return _genotypes(path, context)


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
    found = read_trials(path, season=context.season or "?", columns=context.columns, traits=context.headers)
    rows, values = found.rows.assign(file=path.name), found.values.assign(file=path.name)
    rows["name"] = rows["name"].fillna(rows["plot_name"].where(rows["problem"].isna()))
    names = rows["name"].dropna().unique()
    seasons = [
        to_observations(own, values[values["season"] == season], clones=pd.Series(names, names), traits=context.traits)
        for season, own in rows.groupby("season")
    ]
    plots = found.rows[found.rows["problem"].isna()]
    facts = {role: f"column {header}" for role, header in found.roles.items()} | {
        "rows": f"{found.rows_read:,}",
        "plots": f"{len(plots.drop_duplicates(['sheet', 'first_line'])):,}",
        "seasons": counted(sorted(plots["season"].unique())),
        "trials": counted(plots.drop_duplicates(["season", "trial"]).pipe(_trial_names)),
        "clones": counted(plots["name"].dropna()),
    }
    stored = pd.concat(
        season.observations[["trait", "value", "label"]].astype({"trait": "str", "label": "str"}) for season in seasons
    )
    table = stored.groupby("trait").agg(
        values=("trait", "size"),
        mean=("value", "mean"),
        least=("value", "min"),
        greatest=("value", "max"),
        text=("label", "first"),
    )
    headers = found.traits.groupby("trait")["header"].agg(lambda own: ", ".join(" ".join(h.split()) for h in own))
    reasons = pd.concat(season.set_aside["reason"] for season in seasons).value_counts()
    doubts = [*found.doubts, *(f"{count:,} set aside: {reason}." for reason, count in reasons.items())]
    if (plots["season"] == "?").any():
        doubts.append("It does not give every plot's season, so it must lie in a folder named after its season.")
    form = "a row per value" if "value" in found.roles else "a row per plot"
    return Description("trials", form, facts, doubts, table.assign(header=headers).reset_index())


def _trial_names(trials: pd.DataFrame) -> pd.Series:
    return trials["trial"].mask(trials["trial"].duplicated(keep=False), trials["trial"] + " in " + trials["season"])


def _genotypes(path: Path, context: Context) -> Description:
    if path.suffix in SIDE_FILES:
        return Description("genotypes", "an index or a log, which is not read", {})
    if path.suffix in plink.COMPANIONS:
        plink.check_companion(path)
        return Description("genotypes", f"part of {path.with_suffix('.bed').name}", {})
    genotypes, doubts = read_genotypes(path)
    markers, repeats = genotypes.markers, genotypes.n_clones - len(set(genotypes.clones))
    facts = {
        "samples": counted(genotypes.clones) + f", and {repeats:,} repeats" * bool(repeats),
        "markers": counted(markers["marker"]),
        "with a position": f"{markers['pos'].notna().sum():,}",
        "chromosomes": counted(markers["chrom"].dropna()),
        "alleles": "named" if markers["ref"].notna().any() else "not named; worked out from the calls when files merge",
        "missing calls": f"{1 - genotypes.counts()[0].sum() / genotypes.calls.size:.1%}",
    }
    if "depth" in markers and markers["depth"].notna().any():
        facts["mean depth"] = f"{markers['depth'].mean():.1f}"
    return Description("genotypes", recognise_genotypes(path)[0], facts, doubts)


def _germplasm(path: Path, context: Context) -> Description:
    records, rows_read, doubts = read_germplasm(path, columns=context.columns)
    table = records.groupby("attribute", sort=False)["value"].agg(values="size", first="first").reset_index()
    facts = {"rows": f"{rows_read:,}", "clones": counted(records["name"].dropna())}
    return Description("germplasm", "a table of clones", facts, doubts, table)


def _spectra(path: Path, context: Context) -> Description:
    found = read_spectra(
        path,
        season=context.season or "?",
        columns=context.columns,
        traits=context.headers,
        **context.spectra,  # type: ignore[arg-type]
    )
    scans = pd.concat(table.scans for table in found.tables)
    facts = {
        "scans": f"{found.rows_read:,}",
        "samples": counted(scans["sample"].dropna()),
        "instruments": counted(scans["instrument"]),
        "bands": "; ".join(f"{len(t.nm):,} from {t.nm.min():.0f} to {t.nm.max():.0f} nm" for t in found.tables),
        "reference values": counted(pd.concat(table.values for table in found.tables)["trait"]),
    }
    return Description("spectra", "a row per scan", facts, found.doubts)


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
    if tags := read_mapped_tags(path):
        return Description("reference", "mapped tags", {"tags": f"{len(tags[0]):,}"}, tags[1])
    if (found := read_genetic_map(path)) is None:
        raise InputError(
            "it is not FASTA, a genetic map or a table of mapped tags",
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
