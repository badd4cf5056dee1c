"""Phase, and the places of markers on the genetic map."""

from breedhouse_warehouse.declare import Table, array, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, FILE, INSTITUTE, MARKER, PANEL, TRAINING

PHASE_FILES = Table(
    "phase_files",
    "One file under `genotypes/`, and whether it has phased calls.",
    key=("file",),
    columns=(
        INSTITUTE,
        FILE,
        text("status", "`loaded` for a VCF that has phased calls.", values=("loaded", "refused", "ignored")),
        text("message", "Why the file gives no phase. Otherwise, any warnings.", nullable=True),
        integer("rows_read", "Markers with a phased heterozygous call.", nullable=True),
        text("read_digest", "Digest of the content and code with which it was last read."),
    ),
)

FILE_PHASE = Table(
    "file_phase",
    "One marker of one VCF that has a phased heterozygous call.",
    key=("file", "position"),
    columns=(
        INSTITUTE,
        FILE,
        integer("position", "The marker's `position` in `file_markers`."),
        array("phase", "UTINYINT", "Two bits per sample, lowest first: 1 if ALT comes first, 2 if REF does, else 0."),
    ),
)

MARKER_PLACES = Table(
    "marker_places",
    "One marker of one panel that passed quality control, and the map position that is used to predict crosses.",
    key=("panel", "marker"),
    columns=(
        PANEL,
        MARKER,
        text("file", "The map under `reference/` that the place comes from; NULL if from none.", nullable=True),
        text("linkage_group", "The map's linkage group, or else the chromosome; NULL without a place.", nullable=True),
        real("cm", "The position in centimorgans; NULL without a place.", nullable=True),
        text(
            "placed_by",
            "How the position was found: by the marker's `name` in the map, from its physical `position` between "
            "the map's markers, or from the `rate` in cM per Mb in the settings. NULL if it has no position.",
            nullable=True,
            values=("name", "position", "rate"),
        ),
    ),
)

CLONE_PHASE = Table(
    "clone_phase",
    "One diploid clone of an institute's panel, with its phase at the markers of `imputed_calls`.",
    key=("panel", "clone"),
    columns=(
        PANEL,
        CLONE,
        array("phase", "UTINYINT", "Two bits per marker, lowest first: 1 if ALT comes first, 2 if REF does, else 0."),
        array("source", "UTINYINT", "Two bits per marker: 1 if a file gave the phase, 2 if a parent did, else 0."),
    ),
)

PARENT_PHASE = Table(
    "parent_phase",
    "One candidate for crossing that has DNA, and where its phase comes from.",
    key=("training", "clone"),
    columns=(
        TRAINING,
        CLONE,
        text("panel", "The institute in whose panel it was phased."),
        integer("n_heterozygous", "Its heterozygous markers among the training set's."),
        integer("n_from_file", "Those whose phase a VCF gives."),
        integer(
            "n_from_parents",
            "Among the other markers, those whose phase is known because a confirmed parent is homozygous.",
        ),
        text(
            "method",
            "The method that phased the calls for which no file gives the phase.",
            values=("embedded", "beagle"),
        ),
    ),
)
