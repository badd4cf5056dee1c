"""Settings for raw GBS reads and for synteny."""

from typing import ClassVar

from pydantic import Field, field_validator

from breedhouse.gbs.enzymes import digest_by
from breedhouse.options import Count, Names, Options, Share

MIN_TAG_LENGTH = 20
COUNTING_OPTIONS = ("enzyme", "tag_length", "min_good_share")
"""The settings of each stage, so that a change runs only the stages from there on."""
LIBRARY_OPTIONS = ("blank_names", "max_blank_share", "min_sample_share")
CALLING_OPTIONS = (
    *("min_tag_reads", "error_tolerance", "min_inbreeding"),
    *("min_call_reads", "read_error", "min_call_rate"),
)


class GbsOptions(Options):
    """From the raw reads in `reads/` to SNPs, without a reference genome."""

    section: ClassVar[str] = "gbs"

    enzyme: str = "PstI-MspI"
    """One enzyme, or two with the barcoded end first. Give names, or sites such as `CTGCA^G`. If the barcode key has a
    column `Enzyme`, that is used instead."""
    tag_length: int = Field(default=64, ge=MIN_TAG_LENGTH, le=64)
    """Reads are cut to this many bases after the barcode."""
    min_good_share: Share = 0.05
    """A FASTQ file with a smaller share of good reads is refused."""
    memory_mib: Count = 1024
    """Tag counts and calls are handled in parts that fit in this much memory. It never changes a result."""
    blank_names: Names = ("blank", "empty")
    """A well holds no DNA if its sample's name is missing, or has one of these as its first word."""
    max_blank_share: Share = 0.05
    """A blank is reported if it has more good reads than this share of the mean per sample in its lane."""
    min_sample_share: Share = 0.1
    """A well is set aside as failed if it has fewer good reads than this share of the mean per sample in its lane."""
    min_tag_reads: Count = 5
    """A tag needs at least this many reads, over all lanes."""
    error_tolerance: float = Field(default=0.03, ge=0, lt=0.5)
    """If two tags differ at one base, and one has less than this share of their reads, it counts as a sequencing
    error."""
    min_inbreeding: float = Field(default=-0.7, ge=-1, le=1)
    """A pair of tags with a lower F is left out, because it is probably two paralogues. -1 keeps all pairs, as in Hu et
    al."""
    min_call_reads: Count = 4
    """A call with fewer reads is missing."""
    read_error: float = Field(default=0.002, gt=0, lt=0.25)
    """The chance that a read of a homozygote shows the other allele."""
    min_call_rate: Share = 0.1
    """A pair of tags that is called in a smaller share of the samples is not used as a marker."""

    @field_validator("enzyme")
    @classmethod
    def _is_known(cls, enzyme: str) -> str:
        digest_by(enzyme)
        return enzyme


class SyntenyOptions(Options):
    """The comparison of the mapped tags in `reference/` with each genome in that folder."""

    section: ClassVar[str] = "synteny"

    max_evalue: float = Field(default=1e-5, gt=0, le=10)
    """BLAST hits with a larger E-value do not count."""
    min_block_tags: int = Field(default=5, ge=2)
    """A block needs this many tags with one hit each, in the same order on the map and in the genome."""
    max_block_gap: int = Field(default=5, ge=0, le=1000)
    """A block may skip this many map positions, or hits in the genome, that do not fit its order."""
