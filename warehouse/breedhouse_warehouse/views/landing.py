"""What became of each file and each row."""

from breedhouse_warehouse.declare import View, all_tables, integer, text
from breedhouse_warehouse.tables.common import FILE, INSTITUTE
from breedhouse_warehouse.tables.landing import LANDED_FILES
from breedhouse_warehouse.tables.spectra import SPECTRA
from breedhouse_warehouse.tables.trials import FILE_NOTES, OBSERVATIONS, SET_ASIDE, TRIAL_FILES

FILE_TABLES = tuple(table for table in all_tables().values() if table.columns == TRIAL_FILES.columns)

FILES = View(
    "files",
    "One file under `landing/` or `reference/`, and what happened to it.",
    sources=(LANDED_FILES, *FILE_TABLES, FILE_NOTES, SPECTRA),
    columns=(
        text("path", "The path from the site."),
        text("institute", "The institute; NULL for files outside an institute's folder.", nullable=True),
        text("kind", "`trials`, `genotypes`, `spectra`, `germplasm`, `reads` or `reference`.", nullable=True),
        text("sha256", "SHA-256 of the content.", nullable=True),
        text("status", "What happened to the file.", values=("loaded", "refused", "ignored")),
        text(
            "message",
            "If the file was refused: the place, the cause and the remedy. If it was ignored: the reason. "
            "Otherwise, any warnings and what was set aside.",
            nullable=True,
        ),
        integer("rows_read", "The number of data rows in the version of the file that was last loaded.", nullable=True),
    ),
    # Several readers may be offered one file. A refusal outranks a load, and a load outranks being passed over.
    sql=f"""
        WITH noted AS (
            SELECT file, CASE WHEN count(*) = 1 THEN min(message)
                ELSE string_agg('Season ' || season || ': ' || message, ' ' ORDER BY season) END AS notes
            FROM file_notes GROUP BY file
            UNION ALL
            SELECT file, count(*) || ' scans are set aside, from line ' || min(line) || ': '
                || first(problem ORDER BY line, sheet) || '.'
            FROM spectra WHERE problem IS NOT NULL GROUP BY file
        )
        SELECT file AS path, l.institute, kind, sha256, coalesce(status, 'ignored') AS status, rows_read,
            CASE WHEN status IS NULL THEN coalesce(ignored, 'Not read yet.')
                WHEN status = 'loaded' THEN nullif(concat_ws(' ', message, notes), '')
                ELSE message END AS message
        FROM landed_files l
        LEFT JOIN ({" UNION ALL BY NAME ".join(f"SELECT * FROM {table.name}" for table in FILE_TABLES)}) USING (file)
        LEFT JOIN noted USING (file)
        WHERE coalesce(kind, '') NOT IN ('releases', 'designs') OR status = 'refused'
        QUALIFY row_number() OVER (PARTITION BY file ORDER BY status DESC, message) = 1
    """,
)

ROW_COUNTS = View(
    "row_counts",
    "The rows of one trial file. The rows read equal the rows stored plus the rows set aside.",
    sources=(TRIAL_FILES, OBSERVATIONS, SET_ASIDE),
    columns=(
        INSTITUTE,
        FILE,
        integer("rows_read", "Data rows in the file."),
        integer("rows_stored", "Rows with at least one value in `observations`."),
        integer("rows_set_aside", "Rows with none; `set_aside` says why."),
    ),
    sql="""
        SELECT institute, file, rows_read, coalesce(stored, 0) AS rows_stored, coalesce(aside, 0) AS rows_set_aside
        FROM trial_files
        LEFT JOIN (SELECT file, count(DISTINCT (sheet, line)) AS stored FROM observations GROUP BY file) USING (file)
        LEFT JOIN (SELECT file, count(DISTINCT (sheet, line)) AS aside FROM set_aside WHERE is_whole_row GROUP BY file)
            USING (file)
        WHERE rows_read IS NOT NULL
    """,
)
