"""The science of breedhouse as a plain library: no Dagster, no DuckDB.

The public functions are in `breedhouse.api`. Every other module is internal and may change.
"""

from breedhouse.cache import give_numba_a_cache

give_numba_a_cache()
