"""`breedhouse pull`"""

from collections.abc import Sequence

import click

from breedhouse_orchestration.terminal.console import site_option
from breedhouse_resources.site import Site


@click.command()
@click.option("--institute", "institutes", metavar="NAME", multiple=True, help="Only this one. May be repeated.")
@click.option("--restart", is_flag=True, help="Fetch everything again, and reuse nothing from earlier pulls.")
@site_option
def pull(institutes: Sequence[str], restart: bool, site: Site) -> None:
    """Fetch data from Breedbase or another BrAPI server. It is saved in landing/.

    Exits with 1 if anything could not be fetched; the rest is still saved.
    """
    from breedhouse_orchestration.actions.pulling import described, pull_site, servers, summary

    chosen = servers(site)
    for name in institutes:
        if name not in chosen:
            raise click.UsageError(f"{name} has no server. Give it a `url` under [institutes.{name}.brapi].")
    if institutes:
        chosen = {name: chosen[name] for name in institutes}
    if not chosen:
        click.echo("Nothing to pull: no institute has a `url` under [institutes.<name>.brapi] in the settings.")
        return
    outcomes = []
    for outcome in pull_site(site, chosen, resume=not restart):
        outcomes.append(outcome)
        if outcome.state == "failed":
            click.secho(f"Failed: {described(site, outcome)}", fg="red", err=True)
        else:
            click.echo(f"  {described(site, outcome)}")
    click.echo(summary(outcomes))
    states = {outcome.state for outcome in outcomes}
    if states & {"written", "resumed"}:
        click.echo("`breedhouse refresh` reads the new files.")
    if "failed" in states:
        raise SystemExit(1)
