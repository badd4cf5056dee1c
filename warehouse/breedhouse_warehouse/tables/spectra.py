"""Scans, and what they show before any model."""

from breedhouse_warehouse.declare import Table, array, flag, real, text
from breedhouse_warehouse.tables.common import FILE, INSTITUTE, LINE, SEASON, SHEET, TRAIT, file_table

INSTRUMENT = text("instrument", "The instrument. If the file names none, it is named after its wavelengths.")
TARGET = text("target", "What is predicted: a trait, or a class of cooking time such as `cooked_30`.")
NM = real("nm", "The band's wavelength in nanometres; 1e7 / nm is its wavenumber.")
SCAN = (FILE, SHEET, LINE)
SCAN_KEY = ("file", "sheet", "line")
SAMPLE = (
    INSTITUTE,
    SEASON,
    text("trial", "The trial; the file's name where no trial is known."),
    text("sample", "What was scanned: the plot, else the clone's entry in the trial, else the file's sample name."),
)
SAMPLE_KEY = ("institute", "season", "trial", "sample")
PLOT = text("plot", "The plot's number or name.", nullable=True)
MAYBE_CLONE = text("clone", "The clone, with the same name as in all other tables; NULL if unknown.", nullable=True)
_DESIGN = (text("rep", "The replicate.", nullable=True), text("block", "The block.", nullable=True), PLOT)
_GRID = text("grid", "A digest of the scan's wavelengths, which are in `spectral_grids`.")
_READINGS = array("readings", "FLOAT", "The reading at each of `spectral_grids.nm`.")
_PROBLEM = text("problem", "Why the scan is set aside; NULL if it is used.", nullable=True)
_PLACE = (
    *SAMPLE,
    *_DESIGN,
    MAYBE_CLONE,
    flag("is_matched", "True if a trial sheet has its plot, or its clone in that trial."),
    flag("has_reference", "True if its sample is in `nirs_references`."),
)

SPECTRA_FILES = file_table("spectra_files", "file under `spectra/`")

SPECTRAL_GRIDS = Table(
    "spectral_grids",
    "The bands of one sheet of scans.",
    key=("file", "sheet"),
    columns=(
        INSTITUTE,
        FILE,
        SHEET,
        text("grid", "A digest of the wavelengths."),
        text("unit", "The unit of the file's headers.", values=("nm", "cm-1")),
        array("nm", "DOUBLE", "The wavelengths in nanometres, ascending, whatever the file's unit and order."),
    ),
)

SCAN_RECORDS = Table(
    "scan_records",
    "One scan as its file gives it.",
    key=SCAN_KEY,
    columns=(
        INSTITUTE,
        *SCAN,
        INSTRUMENT,
        text("season", "The season, from a column or the folder.", nullable=True),
        text("trial", "The trial.", nullable=True),
        text("location", "Where the trial grew.", nullable=True),
        *_DESIGN,
        text("name", "The clone's name as the file spells it.", nullable=True),
        text("sample", "The sample's name.", nullable=True),
        _PROBLEM,
        _GRID,
        _READINGS,
    ),
)

SCAN_VALUES = Table(
    "scan_values",
    "One reference value that is in the same row of the file as a scan.",
    key=(*SCAN_KEY, "trait"),
    columns=(
        INSTITUTE,
        *SCAN,
        TRAIT,
        real("value", "The value, if it is a number.", nullable=True),
        text("label", "The value, if it is text.", nullable=True),
    ),
)

SCAN_PLOTS = Table("scan_plots", "One scan, and the plot that it was taken from.", SCAN_KEY, (*SCAN, *_PLACE, _PROBLEM))

NIRS_REFERENCES = Table(
    "nirs_references",
    "The measured value or class of one scanned plot for one target.",
    key=("target", *SAMPLE_KEY),
    columns=(
        TARGET,
        *SAMPLE,
        real("value", "The value, for a numeric target.", nullable=True),
        text("class", "The class, for any other.", nullable=True),
        real(
            "over_minutes", "For a cooking time without a value: the last minute at which it was hard.", nullable=True
        ),
        real("by_minutes", "The first minute at which it was soft; NULL if it never cooked.", nullable=True),
    ),
)

SPECTRA = Table(
    "spectra",
    "One scan, with its plot and the outcome of its checks.",
    key=("institute", "season", *SCAN_KEY),
    columns=(
        INSTRUMENT,
        *_PLACE,
        *SCAN,
        _PROBLEM,
        flag(
            "is_outlier",
            "True if it is unlike the other scans of its file or of its plot. It is then not used to train a model.",
        ),
        _GRID,
        _READINGS,
    ),
)

SPECTRAL_BANDS = Table(
    "spectral_bands",
    "One band of one instrument, and the spread of the plots' readings there.",
    key=("instrument", "nm"),
    columns=(
        INSTRUMENT,
        NM,
        real("low", "The 5th percentile."),
        real("median", "The median."),
        real("high", "The 95th percentile."),
    ),
)

SPECTRAL_HERITABILITY = Table(
    "spectral_heritability",
    "The heritability of one band in one trial.",
    key=("instrument", "institute", "season", "trial", "nm"),
    columns=(
        INSTRUMENT,
        *SAMPLE[:3],
        NM,
        real("h2", "Broad-sense heritability of a plot's mean reading; NULL if it does not vary.", nullable=True),
    ),
)

SPECTRAL_PCA = Table(
    "spectral_pca",
    "One plot on the first two principal components of one range of standardised bands.",
    key=("instrument", "from_nm", *SAMPLE_KEY),
    columns=(
        INSTRUMENT,
        real("from_nm", "The range's first band."),
        real("to_nm", "Its last band."),
        *SAMPLE,
        real("pc1", "The first component."),
        real("pc2", "The second."),
        real("pc1_share", "The share of the range's variance that the first holds."),
        real("pc2_share", "The share that the second holds."),
    ),
)
