"""Small trial sheets for tests."""

import re
import tomllib

KG = [3.1, 4.5, 2.2, 8.0, 6.3, 5.9, 7.4, 1.8]


def sheet(*lines):
    return "\n".join(lines) + "\n"


def advice(message, key):
    """The setting that a message spells out, as TOML reads it."""
    return tomllib.loads(re.search(rf'{key} = (\[.*?\]|".*?")', str(message))[0])


def two_levels(header, first, second):
    rows = [f"T,{plot},c{plot},{level},{plot + add}" for level, add in ((first, 10), (second, 30)) for plot in (1, 2)]
    return sheet(f"trial,plot,clone,{header},kg", *rows)


def trial(season, name, values, header="kg", clone="c"):
    rows = [f"{season},{name},{n},{clone}{n % 4},{value}" for n, value in enumerate(values)]
    return sheet(f"year,trial,plot,clone,{header}", *rows)
