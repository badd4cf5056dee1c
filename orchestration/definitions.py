"""Serves copies of `workspace.yaml` that name `orchestration.definitions`. It is in the checkout, and not installed."""

from breedhouse_orchestration.definitions import defs

__all__ = ["defs"]
