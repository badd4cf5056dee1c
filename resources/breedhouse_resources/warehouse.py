"""The warehouse as a Dagster resource."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import dagster as dg
from pydantic import PrivateAttr

from breedhouse_resources.engine.session import Session, open_session
from breedhouse_resources.publishing import publish
from breedhouse_resources.site import Site


def served_site() -> Site:
    return Site.at(os.environ.get("BREEDHOUSE_SITE", "."))


class Warehouse(dg.ConfigurableResource):
    """A site's working database, under its lock. A run that is launched from the UI publishes it when it ends."""

    _session: Session = PrivateAttr()

    @property
    def session(self) -> Session:
        return self._session

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with open_session(served_site(), rereads_files=True) as self._session:
            try:
                yield self
            finally:
                publish(self._session)
