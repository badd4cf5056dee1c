"""The glossary's page, from the explanations that the report shows."""

from breedhouse.reports.glossary import manual_terms

INTRODUCTION = """\
<!-- Written by `make docs` from breedhouse/reports/static/glossary.toml. Edit that. -->
# Glossary

The report also explains its columns, under **Terms**. The [data dictionary](data-dictionary.md) has every table."""


def glossary_page() -> str:
    lines = [INTRODUCTION]
    for subject, terms in manual_terms().items():
        lines += ["", f"## {subject}", "", "| Word | Meaning |", "|---|---|"]
        lines += [f"| {word} | {terms[word]} |" for word in sorted(terms, key=str.casefold)]
    return "\n".join(lines) + "\n"
