"""Table declarations, storage, snapshots and migrations: the only code that imports DuckDB."""
