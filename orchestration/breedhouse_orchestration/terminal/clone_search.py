"""From a name as someone types it to the clones that it means."""

import difflib
from collections import defaultdict

from breedhouse.errors import BreedhouseError
from breedhouse.identity.names import name_key
from breedhouse.wording import slug
from breedhouse_orchestration.terminal.console import printable
from breedhouse_warehouse.published import Published

NAMES = """
    SELECT clone, clone FROM clone_names
    UNION SELECT name, clone FROM clone_names
    UNION SELECT synonym, clone FROM trial_synonyms JOIN clone_names USING (institute, name)
"""
N_SUGGESTED = 5


def clones_named(warehouse: Published, name: str) -> list[str]:
    """Several, where institutes use one name for different clones. A clone's own name counts before an alias."""
    spellings = warehouse.query(NAMES)[1]
    found = sorted({clone for spelling, clone in spellings if name_key(spelling) == name_key(name)})
    if found:
        return [clone for clone in found if name_key(clone) == name_key(name)] or found
    near = _near(name, spellings)
    advice = f"Did you mean {', '.join(near)}?" if near else "The table `clone_names` lists every name."
    raise BreedhouseError(printable(f"No clone is called `{name[:80]}`. {advice}"))


def _near(name: str, spellings: list[tuple[str, str]]) -> list[str]:
    """The clones with a name that contains this one, shortest first, or else those with the most similar names."""
    clones = defaultdict(set)
    for spelling, clone in spellings:
        clones[_bare(spelling)].add(clone)
    typed = _bare(name[:80])
    containing = sorted((key for key in clones if typed and typed in key), key=lambda key: (len(key), key))
    keys = containing or difflib.get_close_matches(typed, clones, N_SUGGESTED)
    return list(dict.fromkeys(clone for key in keys for clone in sorted(clones[key])))[:N_SUGGESTED]


def _bare(name: str) -> str:
    return slug(name).replace("_", "")
