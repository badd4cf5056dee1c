"""Panels and tags from the published warehouse, as files for other programs. Each writer returns what it wrote."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.formats.genotypes.hapmap_writer import write_hapmap
from breedhouse.formats.genotypes.vcf_writer import Depths, write_vcf
from breedhouse.formats.io.writing import opened
from breedhouse.formats.sequences.fasta import fasta_text
from breedhouse.genotypes.matrix import FULL, MARKER_TYPES, Genotypes, row_blocks, stored_ploidy
from breedhouse_warehouse.layout import rows_sql
from breedhouse_warehouse.published import Published
from breedhouse_warehouse.tables.genotypes import OBSERVED_CALLS


def to_vcf(warehouse: Published, panel: str, path: Path) -> str:
    genotypes, summary = _observed(warehouse, panel)
    blocks = (genotypes.calls[rows] for rows in row_blocks(genotypes.calls))
    is_fractional = any(((block < FULL) & (block % genotypes.unit > 0)).any() for block in blocks)
    write_vcf(path, genotypes, dosages=is_fractional, depths=_depths(warehouse, panel, genotypes))
    return summary


def to_hapmap(warehouse: Published, panel: str, path: Path) -> str:
    genotypes, summary = _observed(warehouse, panel)
    write_hapmap(path, genotypes)
    return summary


def to_fasta(warehouse: Published, panel: str, path: Path) -> str:
    pairs = warehouse.query(
        """SELECT DISTINCT marker, ref_tag, alt_tag, base FROM gbs_pairs p JOIN markers USING (marker)
        WHERE panel = ? AND p.left_out IS NULL ORDER BY marker""",
        panel,
    )[1]
    if not pairs:
        raise BreedhouseError(f"The panel {panel} has no SNPs from reads, so it has no tags. Export it as .vcf.")
    records = (
        (f"{marker}_{allele} {ref[base - 1]}/{alt[base - 1]} at base {base}", tag)
        for marker, ref, alt, base in pairs
        for allele, tag in (("ref", ref), ("alt", alt))
    )
    with opened(path) as out:
        out.write(fasta_text(records))
    return f"the two tags of each of {len(pairs):,} SNPs."


def _frame(warehouse: Published, sql: str, *values: Any) -> pd.DataFrame:
    names, rows = warehouse.query(sql, *values)
    return pd.DataFrame(rows, columns=names)


def _observed(warehouse: Published, panel: str) -> tuple[Genotypes, str]:
    """Every clone at every biallelic SNP, before quality control."""
    members = _frame(warehouse, "FROM panel_clones WHERE panel = ? ORDER BY position", panel)
    clones = members["clone"]
    snps = "SELECT marker, chrom, pos, ref, alt, position FROM markers WHERE panel = ? AND is_snp ORDER BY position"
    markers = _frame(warehouse, snps, panel).astype(MARKER_TYPES)
    matrix = np.empty((len(markers), len(clones)), np.uint8)
    genotypes = Genotypes(clones.to_numpy(object), markers, matrix, stored_ploidy(members))
    for rows in row_blocks(genotypes.calls, 1 << 26):
        query = f"""SELECT calls FROM {rows_sql(OBSERVED_CALLS)} JOIN markers USING (panel, position)
            WHERE panel = ? AND is_snp AND position BETWEEN ? AND ? ORDER BY position"""
        found = warehouse.query(query, panel, *markers["position"].iloc[[rows.start, rows.stop - 1]].tolist())[1]
        genotypes.calls[rows] = [np.frombuffer(calls, np.uint8) for (calls,) in found]
    summary = f"{len(clones):,} clones × {len(markers):,} SNPs."
    if unnamed := markers["ref"].isna().sum():
        summary += (
            f" The alleles of {unnamed:,} are unknown: C stands for the one that is counted, and A for the other."
        )
    return replace(genotypes, markers=markers.fillna({"ref": "A", "alt": "C"})), summary


def _depths(warehouse: Published, panel: str, genotypes: Genotypes) -> Depths | None:
    """The reads behind the calls that came from an institute's own reads."""
    samples = _frame(
        warehouse,
        """SELECT DISTINCT s.position, clone FROM gbs_samples s JOIN clone_names n USING (institute, name)
        WHERE institute = ? AND source = 'genotypes' ORDER BY s.position""",
        panel,
    )
    if samples.empty:
        return None
    columns = genotypes.index.get_indexer(samples["clone"])
    own = _frame(warehouse, "SELECT marker, ref, position FROM gbs_markers WHERE institute = ?", panel)
    positions = genotypes.markers[["marker", "ref"]].merge(own, "left")["position"].fillna(-1).to_numpy(int)

    def depths(rows: slice) -> np.ndarray:
        wanted = positions[rows]
        row_of = {position: row for row, position in enumerate(wanted.tolist())}
        block = np.full((2, len(wanted), genotypes.n_clones), -1)
        query = "SELECT position, ref_reads, alt_reads FROM gbs_depths WHERE institute = ? AND position IN ?"
        for position, *reads in warehouse.query(query, panel, list(row_of))[1]:
            # Two samples are one clone where an alias says so.
            block[:, row_of[position], columns] = [np.bincount(columns, each)[columns] for each in reads]
        return block

    return depths
