from breedhouse_orchestration.plan import all_steps
from breedhouse_resources.engine.session import open_session
from breedhouse_resources.publishing import publish


def redraw(site, *steps, pages):
    """Run only these steps and pages, and publish."""
    with open_session(site) as session:
        for step, part in [*((step, {}) for step in steps), *((f"{page}_page", {"page": page}) for page in pages)]:
            assert all_steps()[step].run(session, part).state == "fresh"
        publish(session)
