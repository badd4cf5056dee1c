"""`breedhouse design`"""

import click

from breedhouse_orchestration.commands.refresh import refresh_aloud
from breedhouse_orchestration.terminal.console import printable, say_waiting, site_option
from breedhouse_resources.site import Site


@click.command()
@click.argument("name")
@site_option
def design(name: str, site: Site) -> None:
    """Refresh, then write the plan of [designs.NAME] to designs/NAME.

    The folder gets a Field Book import file, a Breedbase trial upload, a field map and plot labels. From then on the
    plan never changes. Run the command again to get back a file that is lost or has changed.
    """
    from breedhouse_orchestration.actions.design import write_design

    written = write_design(site, name, lambda: refresh_aloud(site), say_waiting)
    plan = written.design
    click.echo(f"Wrote {name}." if written.is_new else f"The plan of {name} was made final before.")
    locations = written.plots[~written.plots["is_check"]].groupby("clone")["trial"].nunique()
    click.echo(
        f"Kind: {plan['kind']}. Entries: {plan['n_entries']:,}. Checks: {plan['n_checks']:,}.\n"
        f"Trials: {plan['n_trials']}, with {len(written.plots):,} plots in all. "
        f"A field needs up to {plan['n_rows']} rows of {plan['n_cols']} plots.\n"
        f"The efficiency factor is {plan['efficiency']:.3f}, and its upper bound {plan['efficiency_bound']:.3f}."
    )
    if locations.min() < plan["n_trials"]:
        click.echo(f"The design is sparse: an entry grows at {locations.mean():.1f} of the locations on average.")
    for path in sorted(written.folder.iterdir()):
        click.echo(f"  {printable(path)}")
    if plan["n_trials"] > 1:
        click.echo(
            "On each tablet, import either the file of the whole design or the files of its locations, not both."
        )
    for note in written.notes:
        click.secho(printable(note), fg="yellow", err=True)
