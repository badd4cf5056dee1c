"""Versions of the code, taken from its content, so that an upgrade recomputes just what it can change."""

import hashlib
import importlib.util
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from breedhouse_resources.engine.digests import digest_of

PACKAGES = ("breedhouse", "breedhouse_assets", "breedhouse_resources", "breedhouse_warehouse")
LIBRARIES = {
    "allel": "scikit-allel",
    "bed_reader": "bed-reader",
    "duckdb": "duckdb",
    "highspy": "highspy",
    "numba": "numba",
    "numpy": "numpy",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "python_calamine": "python-calamine",
    "qdldl": "qdldl",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
}
"""Those whose upgrade may change a result: the distribution, by its import name."""
WIRING = "breedhouse_assets.framework.define"
"""It lists the steps, and has no part in their results."""
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)
_FILE_NAME = re.compile(r'"([\w-]+\.[a-z]+)"')


@cache
def code_version(*modules: str) -> str:
    """A digest of some modules, all that they import, and the libraries among those. By default, of everything."""
    if modules:
        used = used_by(modules)
        files = [file for module in used for file in _files_of(module)]
        libraries = sorted({module.partition(".")[0] for module in used} & set(LIBRARIES))
    else:
        every = (path for package in PACKAGES for path in sorted(_folder(package).rglob("*")))
        files = [path for path in every if path.suffix in (".py", ".html", ".css", ".js", ".toml")]
        libraries = sorted(LIBRARIES)
    return digest_of([list(map(_file_digest, files)), list(map(_library_version, libraries))])


def used_by(modules: Iterable[str]) -> list[str]:
    """The modules, and all that they import, also within functions."""
    found, waiting = {WIRING}, list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _imports_of(module)
    return sorted(found - {WIRING})


@cache
def _imports_of(module: str) -> list[str]:
    """To import a subject's package itself is to use all of its modules, since a registry loads them by name."""
    if (source := _source(module)) is None:
        return []
    imports = list(_named_in(source.read_text(encoding="utf-8")))
    if source.name == "__init__.py" and module not in PACKAGES:
        imports += [f"{module}.{path.stem}" for path in source.parent.glob("[!_]*.py")]
    return imports + [f"{module.rpartition('.')[0]}.{path.stem}" for path in _files_of(module) if path.suffix == ".py"]


def _named_in(source: str) -> Iterator[str]:
    for package, names, module in _IMPORT.findall(source):
        if module or package.partition(".")[0] not in PACKAGES:
            yield module or package
            continue
        for name in re.findall(r"(\w+)(?: as \w+)?", names.partition("#")[0]):
            yield f"{package}.{name}" if _source(f"{package}.{name}") else package


@cache
def _files_of(module: str) -> list[Path]:
    """Its source, and the templates and scripts beside it that it names."""
    if (source := _source(module)) is None:
        return []
    names = _FILE_NAME.findall(source.read_text(encoding="utf-8"))
    named = (folder / name for name in names for folder in (source.parent, source.parent / "static"))
    return [source, *filter(Path.is_file, named)]


@cache
def _source(module: str) -> Path | None:
    package, *names = module.split(".")
    if package not in PACKAGES:
        return None
    path = _folder(package).joinpath(*names)
    return next(filter(_all_sources(package).__contains__, (path / "__init__.py", path.with_suffix(".py"))), None)


@cache
def _all_sources(package: str) -> set[Path]:
    return set(_folder(package).rglob("*.py"))


@cache
def _folder(package: str) -> Path:
    spec = importlib.util.find_spec(package)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


@cache
def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _library_version(name: str) -> str:
    return metadata.version(LIBRARIES[name])
