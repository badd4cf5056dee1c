"""Pulling in tests."""

from breedhouse_orchestration.actions.pulling import pull_site, servers
from breedhouse_resources.site import Site
from tests.brapi.breedbase import Breedbase
from tests.sites import write

TOKEN = "tok3n-that-must-stay-secret"
TRIALS = "landing/iita/trials/brapi"
VCF = "landing/iita/genotypes/brapi/set-7.vcf.gz"
GERMPLASM = "landing/iita/germplasm/brapi/germplasm.csv"


def pulling_site(folder, server, more=""):
    login = 'username_env = "IITA_USER"\npassword_env = "IITA_PASSWORD"'
    access = login if isinstance(server, Breedbase) else 'token_env = "IITA_BRAPI_TOKEN"'
    settings = f'[institutes.iita.brapi]\nurl = "{server.url}"\nprograms = ["iita"]\n{access}\n'
    write(folder, "breedhouse.toml", settings + more)
    return Site.at(folder)


def pulled(site, **options):
    """Each subject's outcome."""
    outcomes = pull_site(site, servers(site), **options)
    return {outcome.subject.removeprefix("iita: "): outcome for outcome in outcomes}


def states(site, **options):
    return {subject: outcome.state for subject, outcome in pulled(site, **options).items()}


def failures(site):
    return {subject: outcome.message for subject, outcome in pulled(site).items() if outcome.state == "failed"}


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
