"""The demo's settings for the scans along the genome."""

from breedhouse_orchestration.demo.site import DemoPart

SETTINGS = """
# Small samples for the haplotype scans, to keep the demo quick.
[genome_windows]
haplotype_clones = 20
haplotype_markers = 1000
"""

GENOME_WINDOWS = DemoPart(lambda folder, programme: SETTINGS)
