"""Finds what the modules of a package declare, so that a new subject needs no entry in a central list."""

import importlib
import importlib.util
import pkgutil
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


def module_names(package: str) -> list[str]:
    """Of the modules that lie directly in a package, in order. Neither they nor the package are imported."""
    spec = importlib.util.find_spec(package)
    assert spec is not None and spec.submodule_search_locations is not None
    return sorted(found.name for found in pkgutil.iter_modules(spec.submodule_search_locations))


def modules_of(package: str) -> list[ModuleType]:
    return [importlib.import_module(f"{package}.{name}") for name in module_names(package)]


def import_everything_in(package: str) -> None:
    """Its subpackages too."""
    for module in modules_of(package):
        if hasattr(module, "__path__"):
            import_everything_in(module.__name__)


def declared_in(package: str, kind: type[T]) -> list[T]:
    """Every module-level instance of `kind` in a package, once each."""
    values = (value for module in modules_of(package) for value in vars(module).values())
    return list({id(value): value for value in values if isinstance(value, kind)}.values())
