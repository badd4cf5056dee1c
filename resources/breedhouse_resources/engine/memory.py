"""How much memory one step may need on a site. The figures are a little above the peaks of real sites."""

import sys

from breedhouse_warehouse.database import Database

LIBRARIES = 500 << 20
PER_LANDED_BYTE = 20
PER_CALL = 10
PER_PAIR_OF_CLONES = 50
_SIZES = """
    SELECT EXISTS (FROM landed_files WHERE kind = 'reads'),
        (SELECT coalesce(sum(bytes), 0) FROM landed_files WHERE institute IS NOT NULL AND ignored IS NULL),
        coalesce(sum(n_samples), 0), coalesce(sum(n_samples * n_markers), 0)
    FROM (SELECT file, count(*) AS n_samples FROM file_samples GROUP BY file)
    JOIN (SELECT file, count(*) AS n_markers FROM file_markers GROUP BY file) USING (file)
"""
SIZE_TABLES = frozenset({"landed_files", "file_samples", "file_markers"})


def memory_of_a_step(database: Database) -> int:
    """In bytes. A genotype file may be compressed a hundredfold, so its calls count too, once it has been read.

    GBS reads count as all the memory that there is: their own limit in the settings holds only if no other step runs.
    """
    [(has_reads, n_bytes, n_samples, n_calls)] = database.query(_SIZES)
    if has_reads:
        return sys.maxsize
    return LIBRARIES + max(PER_LANDED_BYTE * n_bytes, PER_CALL * n_calls + PER_PAIR_OF_CLONES * n_samples**2)
