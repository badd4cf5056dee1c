"""Declarations, storage, snapshots and formats."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.discovery import declared_in
from breedhouse.errors import BreedhouseError
from breedhouse_warehouse import schema
from breedhouse_warehouse.database import Database
from breedhouse_warehouse.declare import Table, View, all_tables, all_views, relation
from breedhouse_warehouse.layout import ANSWERS, BOOKKEEPING, STAGING, is_for_users, rows_sql
from breedhouse_warehouse.tables.genotypes import MARKERS, OBSERVED_CALLS, PANEL_CLONES, QC_STEPS
from breedhouse_warehouse.validate import SchemaError, _count_distinct, matrix_column
from tests.sites import query, refreshed, run_steps, value, write

pytestmark = pytest.mark.slow

CONTRACT = {
    "files": "path institute kind sha256 status message",
    "observations": "institute season trial location rep block plot clone trait value label file",
    "clones": "clone institute is_genotyped is_phenotyped",
    "markers": "panel marker chrom pos ref alt maf call_rate",
    "genotype_calls": "panel clone marker dosage",
    "models": "trait model training n_clones n_observations n_markers var_genetic var_environment var_residual h2 "
    "h2_phenotypic converged",
    "gebv": "trait model training clone institute gebv predicted pev reliability rank class is_phenotyped",
    "marker_effects": "trait model training marker effect",
    "cv_summary": "trait model training scheme predictive_ability predictive_ability_sd predictive_ability_pooled "
    "accuracy bias",
    "ld_blocks": "panel chrom start_bp end_bp n_markers",
    "fst": "panel grouped_by group_a group_b fst ci_low ci_high n_markers",
    "clusters": "panel clone cluster",
    "ancestry": "panel k clone component proportion",
    "nirs_metrics": "instrument target protocol pretreatment algorithm stage is_chosen accuracy balanced_accuracy "
    "kappa sensitivity specificity auc rmse r2",
    "duplicates": "panel clone_a clone_b ibs",
    "pedigree_checks": "clone parent status",
    "selection_index": "index_name training clone value rank",
    "crosses": "index_name training female male mean coancestry is_planned",
}
ROW = {"panel": "a", "number": 1, "unit": "clones", "reason": "why", "n_left_out": 3}


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "test.duckdb")) as opened:
        yield opened


@pytest.fixture(scope="module")
def shared_database(tmp_path_factory):
    with closing(Database(tmp_path_factory.mktemp("one") / "test.duckdb")) as opened:
        yield opened


def test_the_sql_contract_holds():
    contract = CONTRACT | {"gebv_history": " ".join(["release", *(c.name for c in relation("gebv").columns)])}
    for name, columns in contract.items():
        assert set(columns.split()) <= {column.name for column in relation(name).columns}, name


def test_no_two_declarations_share_a_name():
    names = [
        found.name
        for found in (
            *declared_in("breedhouse_warehouse.tables", Table),
            *declared_in("breedhouse_warehouse.views", View),
        )
    ]
    assert len(set(names)) == len(names)


def test_every_table_view_and_column_has_a_comment(database):
    found = database.query(
        "select table_name, comment from duckdb_tables() union all "
        "select view_name, comment from duckdb_views() where not internal union all "
        "select table_name, comment from duckdb_columns() where not internal"
    )
    assert {name for name, _ in found} == {*all_tables(), *all_views()}
    assert all(comment for _, comment in found)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ([ROW | {"n_left_out": 1.5}], "n_left_out"),
        ([ROW | {"reason": None}], "reason is missing"),
        ([ROW | {"reason": 7}], "reason is VARCHAR"),
        ([ROW | {"number": "7"}], "number is BIGINT"),
        ([ROW | {"unit": "plots"}], "does not allow"),
        ([ROW | {"extra": 1}], "no column"),
        ([ROW, ROW], "more than once"),
    ],
)
def test_rows_that_duckdb_would_take_in_silence_are_refused(database, rows, complaint):
    with pytest.raises(SchemaError, match=complaint):
        database.insert(QC_STEPS, pd.DataFrame(rows))


def test_a_failed_transaction_leaves_the_old_rows(database):
    database.insert(QC_STEPS, pd.DataFrame([ROW]))
    with pytest.raises(SchemaError), database.transaction():
        database.delete(QC_STEPS, {})
        database.insert(QC_STEPS, pd.DataFrame([ROW, ROW]))
    assert database.count(QC_STEPS, {}) == 1


def test_a_matrix_comes_back_in_key_order_and_one_changed_call_changes_its_digest(database):
    rng = np.random.default_rng(0)
    matrix, order, digests = rng.integers(256, size=(5000, 7), dtype=np.uint8), rng.permutation(5000), []
    for change in (0, 0, 1):
        matrix[123, 4] ^= change
        database.delete(OBSERVED_CALLS, {})
        database.insert(
            OBSERVED_CALLS, pd.DataFrame({"panel": "a", "position": order, "calls": matrix_column(matrix[order])})
        )
        assert (database.read_matrix(OBSERVED_CALLS, "calls", {"panel": "a"}) == matrix).all()
        digests.append(database.digest(OBSERVED_CALLS, ["calls"], {}, distinct=False))
        order = order[::-1]
    assert digests[0] == digests[1] != digests[2]


@given(st.integers(1, 9), st.integers(1, 14), st.sampled_from([0, 0.1, 0.45, 1]), st.integers(0, 99))
def test_packed_calls_come_back_as_a_matrix_and_in_sql(shared_database, n_markers, n_clones, share_of_others, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.choice(np.array([0, 100, 200], np.uint8), (2 * n_markers, n_clones))
    is_other = rng.random(matrix.shape) < share_of_others
    is_other[:n_markers] &= seed % 2 == 0
    matrix[is_other] = rng.choice(np.array([1, 3, 44, 99, 199, 254, 255], np.uint8), is_other.sum())
    shared_database.delete(OBSERVED_CALLS, {})
    for rows in np.split(np.arange(len(matrix)), 2):
        calls = matrix_column(matrix[rows])
        shared_database.insert(OBSERVED_CALLS, pd.DataFrame({"panel": "a", "position": rows, "calls": calls}))
    assert np.array_equal(shared_database.read_matrix(OBSERVED_CALLS, "calls", {}), matrix)
    assert shared_database.query(f"select calls from {rows_sql(OBSERVED_CALLS)} order by position") == [
        (bytes(r),) for r in matrix
    ]


def test_the_view_of_calls_reads_gaps_and_fractions_among_packed_calls(database):
    matrix = np.array([[0, 100, 200, 255, 254], [0, 100, 200, 255, 37], [200, 0, 0, 0, 100]], np.uint8)
    marker = {"panel": "a", "position": range(3)}
    database.insert(OBSERVED_CALLS, pd.DataFrame(marker | {"calls": matrix_column(matrix)}))
    database.insert(MARKERS, pd.DataFrame(marker | {"marker": list("xyz"), "is_snp": True}))
    clones = {"panel": "a", "position": range(5), "clone": list("ABCDE"), "institute": "a"}
    database.insert(PANEL_CLONES, pd.DataFrame(clones))
    assert database.query("select list(dosage order by clone) from genotype_calls group by marker order by marker") == [
        ([0, 1, 2, None, None],),
        ([0, 1, 2, None, 0.37],),
        ([2, 0, 0, 0, 1],),
    ]


def test_whole_dosages_take_a_quarter_of_the_room(database):
    calls = matrix_column(np.random.default_rng(0).choice(np.array([0, 100, 200], np.uint8), (10, 400)))
    database.insert(OBSERVED_CALLS, pd.DataFrame({"panel": "a", "position": range(10), "calls": calls}))
    stored = "select sum(octet_length(calls) + octet_length(calls_codes)) from staging.observed_calls"
    assert database.query(stored) == [(1000,)]


def test_a_client_sees_the_answers_first_and_staging_and_bookkeeping_apart(database):
    listed = [(schema, name) for _, schema, name, *_ in database.query("show all tables")]
    assert listed[: len(ANSWERS)] == [("answers", name) for name in sorted(ANSWERS)]
    schemas = dict(database.query("select table_name, schema_name from duckdb_tables()"))
    assert [schemas[name] for name in ("merit", "plot_values", "steps")] == ["main", "staging", "bookkeeping"]
    assert {*STAGING, *BOOKKEEPING} <= {*schemas, *all_views()}
    assert {name for schema, name in listed if schema == "main"} == {
        name for name in (*all_tables(), *all_views()) if is_for_users(relation(name))
    }
    assert is_for_users(relation("notes")) and not is_for_users(relation("plot_values"))


def test_replacing_rows_again_and_again_does_not_grow_the_file(database):
    rng, sizes = np.random.default_rng(0), []
    for panel in "ab" + "b" * 40:
        calls = matrix_column(rng.integers(256, size=(1000, 1000), dtype=np.uint8))
        database.delete(OBSERVED_CALLS, {"panel": panel})
        database.insert(OBSERVED_CALLS, pd.DataFrame({"panel": panel, "position": range(1000), "calls": calls}))
        with database.whole_file() as path:
            sizes.append(path.stat().st_size)
        # A table is rewritten once it has more deleted rows than live ones.
        [(stored,)] = database.query("select estimated_size from duckdb_tables() where table_name = 'observed_calls'")
        assert stored <= 2 * database.count(OBSERVED_CALLS, {})
    # Which free blocks DuckDB takes differs from run to run. At worst, the file holds its old and new blocks together.
    assert max(sizes) <= 2 * sizes[0]
    assert min(sizes[-10:]) <= max(sizes[:4])


def test_the_view_of_calls_shows_the_file(site, programme):
    calls = query(refreshed(site, "genotype_calls"), "from genotype_calls where panel = 'coast'")
    given = programme.genotypes["coast"]
    shown = calls.pivot(index="clone", columns="marker", values="dosage").loc[given.clones, given.markers["marker"]]
    assert np.array_equal(shown, given.dosages(), equal_nan=True)


def test_a_client_that_writes_and_dies_disturbs_neither_readers_nor_the_next_snapshot(site):
    before = value(refreshed(site, "observations"), "select count(*) from observations")
    script = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1]); "
        "c.execute('create table mine as from range(9); delete from observations'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, site.warehouse], **pipes) as client:
        client.stdout.readline()
        assert value(site, "select count(*) from observations") == before
        write(site, "landing/coast/trials/2030/new.csv", "clone,hcn\nA,3\n")
        run_steps(site, "observations")
        client.kill()
    with duckdb.connect(site.warehouse) as plain:
        assert plain.execute("select count(*) from observations").fetchone() == (before + 1,)


def test_old_snapshots_are_pruned(site):
    for _ in range(4):
        run_steps(site, "landed_files")
    assert len(list((site.private / "snapshots").iterdir())) == 1


def test_without_symbolic_links_the_snapshot_is_a_plain_file(site, monkeypatch):
    def refuse(*_):
        raise OSError("no privilege")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    for _ in range(2):
        run_steps(site, "landed_files")
    assert not site.warehouse.is_symlink()
    assert value(site, "select count(*) from landed_files") == 6


def test_a_newer_format_is_refused_unharmed(site, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, lambda connection: None])
        run_steps(site, "landed_files")
    files = [site.private / "working.duckdb", site.warehouse]
    before = [path.read_bytes() for path in files]
    for use in (lambda: run_steps(site), lambda: query(site, "select 1")):
        with pytest.raises(BreedhouseError, match=r"newer breedhouse.*Upgrade"):
            use()
    assert [path.read_bytes() for path in files] == before


def test_migrations_run_once_and_a_failing_one_changes_nothing(database, monkeypatch):
    database.insert(QC_STEPS, pd.DataFrame([ROW]))
    database.close()
    double = lambda connection: connection.execute("update qc_steps set n_left_out = 2 * n_left_out")  # noqa: E731
    present = schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*present, double, lambda connection: 1 / 0])
    with pytest.raises(ZeroDivisionError):
        Database(database.path)
    monkeypatch.setattr(schema, "MIGRATIONS", [*present, double])
    for _ in range(2):
        with closing(Database(database.path)) as opened:
            assert opened.query("select n_left_out, version from qc_steps, warehouse_format") == [(6, len(present) + 2)]


def test_an_older_warehouse_gains_new_tables_and_columns_and_keeps_its_rows(database):
    database.insert(QC_STEPS, pd.DataFrame([ROW]))
    database.query(
        "drop table imputation; alter table qc_steps drop unit; "
        "update bookkeeping.warehouse_format set schema_digest = ''"
    )
    database.close()
    with closing(Database(database.path)) as opened:
        assert opened.query("select reason, unit, (select count(*) from imputation) from qc_steps") == [
            ("why", None, 0)
        ]


@given(st.lists(st.tuples(*[st.sampled_from(["a", "b", None])] * 3), min_size=1), st.sampled_from([1, 30]))
def test_keys_are_counted_as_a_set_does(rows, repeats):
    columns = [pa.array(column, pa.large_string()) for column in zip(*rows, strict=True)]
    assert _count_distinct(columns * repeats) == len(set(rows))
