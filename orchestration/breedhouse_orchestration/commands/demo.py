"""`breedhouse demo`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from breedhouse_orchestration.commands.refresh import refresh_aloud
from breedhouse_orchestration.terminal.console import print_table
from breedhouse_resources.site import Site

if TYPE_CHECKING:
    from breedhouse_warehouse.published import Published

BEST = (
    "select clone, institute, predicted, clone_reliability as reliability, class, parent_rank, same_as from merit "
    "where trait = 'hcn' and is_recommended order by variety_rank limit 10"
)
FST = "select group_a, group_b, fst from fst where grouped_by = 'country' order by fst desc"
CROSSES = "select female, male, mean, clone_mean, coancestry from crosses where is_planned order by 3 desc limit 10"
LANES = "select lane, reads, good_share, n_samples, n_failed from gbs_lanes order by lane"


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path, file_okay=False))
@click.option("--site", metavar="DIR", type=click.Path(path_type=Path, file_okay=False), help="The same as DIR.")
@click.option(
    "--example",
    type=click.Choice(["cassava", "millet", "potato"]),
    default="cassava",
    show_default=True,
    help="Trials and genotypes of two institutes; raw GBS reads without a reference genome; or a tetraploid crop.",
)
def demo(folder: Path | None, site: Path | None, example: str) -> None:
    """Make a simulated site and show its results. DIR is ./demo by default, or ./demo-EXAMPLE."""
    from breedhouse_orchestration.demo import cassava, millet, potato
    from breedhouse_warehouse.published import open_published

    mark, what, write, show = {
        "cassava": (cassava.MARK, "two institutes", cassava.write_cassava, _show_cassava),
        "millet": (millet.MARK, "two lanes of GBS reads", millet.write_millet, _show_millet),
        "potato": (potato.MARK, "a tetraploid crop", potato.write_potato, _show_potato),
    }[example]
    folder = folder or site or Path("demo" if example == "cassava" else f"demo-{example}")
    settings = folder / "breedhouse.toml"
    if not (settings.is_file() and settings.read_bytes().startswith(mark.encode())):
        if folder.exists() and any(folder.iterdir()):
            raise click.UsageError(f"{folder} is not empty and is not the {example} demo. Name a new folder.")
        click.echo(f"Simulating {what} in {folder}. None of this data is real.")
        write(folder)
    made = Site.at(folder)
    if not refresh_aloud(made):
        raise SystemExit(1)
    at = f"--site {shlex.quote(str(folder))}"
    with open_published(made.warehouse) as warehouse:
        suggested = [*show(made, warehouse, at), f"status {at}", f"up {at}"]
    click.echo(f"\nTry next:\n  open {made.report} in a browser")
    click.echo("\n".join(f"  breedhouse {command}" for command in suggested))


def _show_cassava(site: Site, warehouse: "Published", at: str) -> list[str]:
    """Print the main results, and return commands to try."""
    click.echo("\nThe sweetest simulated clones (lowest HCN):\n")
    print_table(*warehouse.query(BEST))
    _show_accuracies(site, warehouse)
    return [
        f'sql {at} "select trait, training, model, gain, gain_se from merit_gains"',
        f"score {at} --institute coast {shlex.quote(str(site.root / 'seedlings.vcf.gz'))}",
    ]


def _show_potato(site: Site, warehouse: "Published", at: str) -> list[str]:
    click.echo("\nThe best planned crosses among the simulated tetraploids, by the index `crisping`:\n")
    print_table(*warehouse.query(CROSSES))
    _show_accuracies(site, warehouse)
    return [
        f'sql {at} "select dosage, count(*) from genotype_calls group by all order by all"',
        f"export {at} potato.vcf.gz",
    ]


def _show_accuracies(site: Site, warehouse: "Published") -> None:
    from breedhouse_orchestration.demo.accuracy import accuracies

    click.echo("\nHow well the breeding values of `merit` match the simulation's true values:\n")
    print_table(["trait", "with plots", "without plots"], accuracies(site, warehouse))


def _show_millet(site: Site, warehouse: "Published", at: str) -> list[str]:
    click.echo("\nThe simulated lanes:\n")
    print_table(*warehouse.query(LANES))
    [(n_snps,)] = warehouse.query("select count(*) from gbs_markers")[1]
    click.echo(f"\nHow far the countries differ at the {n_snps:,} SNPs that were found without a reference:\n")
    print_table(*warehouse.query(FST))
    for note in warehouse.records("select message from notes where step = 'find_synteny' and level = 'skipped'"):
        click.echo(f"\n{note['message']}")
    return [
        f'sql {at} "select genome, linkage_group, chrom, orientation, n_tags from synteny_blocks"',
        f"export {at} millet.vcf.gz",
    ]
