"""Drawing one page of the report without building the tables of all the others."""

from breedhouse_assets.framework.define import STEPS
from breedhouse_resources.engine.session import open_session


def page_text(site, name):
    with open_session(site) as session:
        STEPS["draw_report"].run(session, {"page": name})
        return "".join(
            html for (html,) in session.database.query("SELECT html FROM report_pages WHERE page = ?", [name])
        )
