"""The seedlings' copies of the known genes."""

import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.seedlings.results import Results
from breedhouse.selection.culling import NO_GENE_CALLS
from breedhouse.selection.genes.calls import GeneError, find_marker, gene_calls, one_call_each
from breedhouse.selection.genes.options import COUNTED, OTHER, GeneOptions


def seedling_genes(results: Results, observed: Genotypes) -> tuple[pd.DataFrame, list[str]]:
    """Rows as in `gene_calls`, and a note for each gene that the file cannot give. No gap is imputed."""
    rows, notes = [], []
    for name in sorted(results.store.settings.get(GeneOptions.section, {})):
        gene = results.options(GeneOptions, name)
        try:
            rows.append(one_call_each(_calls(observed, gene))[0].assign(gene=name))
        except GeneError as error:
            notes.append(f"The seedlings have no calls for {name}. {error}")
    return pd.concat(rows, ignore_index=True) if rows else NO_GENE_CALLS, notes


def _calls(observed: Genotypes, gene: GeneOptions) -> pd.DataFrame:
    row = find_marker(observed.markers, gene.marker)
    if row is None:
        raise GeneError(f"The file lacks the marker {gene.marker}.")
    if gene.allele in (COUNTED, OTHER) or observed.markers.iloc[row][["ref", "alt"]].isna().all():
        raise GeneError("This file may count another allele than the site's. Both it and `allele` must name the base.")
    return gene_calls(observed, row, gene)
