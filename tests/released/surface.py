"""Prints, as JSON, what a program can rely on in the breedhouse that runs this, in the demo's folder."""

import importlib
import inspect
import json
import sys
from pathlib import Path

import pandas as pd

from breedhouse import api

prefix = sys.argv[1]
commands = importlib.import_module(f"{prefix}orchestration.cli").main.commands
sections = importlib.import_module(f"{prefix}resources.settings").sections()


def parameters(function):
    return [[p.name, p.kind.name, repr(p.default)] for p in inspect.signature(function).parameters.values()]


def flag(parameter):
    about = parameter.to_info_dict()
    return {"opts": about["opts"], "required": about["required"], "choices": list(about["type"].get("choices", []))}


def example(kind):
    """A value for every key."""
    fields = kind.model_fields.items()
    return {
        key: field.examples[0] if field.examples else field.get_default(call_default_factory=True)
        for key, field in fields
    }


observed = api.load_genotypes("landing/coast/genotypes/gbs.vcf.gz")
prepared = api.prepare(observed, min_maf=0.1)
plots = pd.concat(map(pd.read_csv, sorted(Path("landing/coast/trials").glob("*/plots.csv"))[:2]))
fit = api.gblup(prepared, plots, "hcn", environment=["trial", "rep"], direction="lower")
again = api.Genotypes.from_dosages(observed.dosages(), observed.clones, observed.markers)
results = {
    "summary": pd.DataFrame([fit.summary]),
    "gebv": fit.gebv.sort_values("clone"),
    "effects": fit.effects,
    "markers": again.markers,
    "ld_blocks": api.ld_blocks(prepared),
    "fst": api.fst(again, pd.read_csv("landing/coast/germplasm/passport.csv", index_col="clone")["region"]),
    "duplicates": api.duplicates(observed, min_ibs=0.8),
}
surface = {
    "api": {name: parameters(getattr(api, name)) for name in api.__all__ if name != "BreedhouseError"},
    "commands": {name: {p.name: flag(p) for p in command.params} for name, command in commands.items()},
    "settings": {name: {"x": example(kind)} if kind.example_name else example(kind) for name, kind in sections.items()},
    "results": {name: json.loads(frame.to_json(orient="split", index=False)) for name, frame in results.items()},
}
print(
    json.dumps(surface, default=lambda value: value.model_dump(mode="json") if hasattr(value, "model_dump") else None)
)
