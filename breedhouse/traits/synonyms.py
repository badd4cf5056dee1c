"""Abbreviations, Crop Ontology ids and translations, each spelt out as a plain English header.

The ids, abbreviations and scales of cassava are those of the Crop Ontology's dictionary CO_334.
"""

import re

from breedhouse.traits.quantities import Direction, Quantity

_DISEASES = {
    "cmd": "mosaic",
    "cbsd": "brown streak",
    "cbsdl": "brown streak leaf",
    "cbsdr": "brown streak root",
    "cbb": "bacterial blight",
    "cad": "anthracnose",
    "cgm": "mite",
    "cmb": "mealy bug",
    "cfsd": "frog skin",
}
_DISEASE = re.compile(rf"(m)?({'|'.join(_DISEASES)}) ?(?:([0-9]+) ?)?(s|sev|i|inc)?(?: ?([0-9]+))?")

ABBREVIATIONS = {
    "fyld|fry|fryld|rtyld|ptr": "fresh root yield t/ha",
    "prc": "marketable root yield t/ha",
    "dyld|dryld|dmy": "dry yield t/ha",
    "tyld|topyld": "top yield t/ha",
    "gy|gyld|gryld": "grain yield",
    "rtwt": "fresh root weight per plot kg",
    "shtwt": "fresh shoot weight per plot kg",
    "rtno": "root number",
    "rtrot": "rotted root",
    "dm|dmc|rdmc|drymatter": "dry matter %",
    "dmsg|dmspg": "dry matter specific gravity %",
    "spgrv|spgr": "specific gravity",
    "hi": "harvest index ratio",
    "ic": "harvest index",
    "hcn|cnp": "cyanide",
    "hcnpic": "cyanide picrate 1-9",
    "tc|tcc|tcicheck": "total carotenoid ug/g",
    "tchart": "total carotenoid chart 1-8",
    "ppd": "post-harvest deterioration",
    "nohav": "plant stands harvested",
    "maxnohav|max nohav": "planted stakes",
    "prop hav|prop nohav": "proportion of plant stands harvested",
    "pltht|plht": "plant height cm",
    "brnht|brnht 1": "first branch height cm",
    "plpcol|rtcol|lfcola|lfcolf|stmcol": "colour",
    "rtshp|lfshp": "shape",
}
"""Each stands for these words wherever it occurs, but for the unit only if it is the whole header."""
_ABBREVIATED = {short: long for shorts, long in ABBREVIATIONS.items() for short in shorts.split("|")}
_ONLY_ALONE = ("fry", "hi", "ic", "tc", "prc", "ptr")
"""Within a longer header these are often other words."""


def _series(disease: str, severity: dict[int, int], incidence: dict[int, int]) -> dict[int, str]:
    """From the id of each month's score."""
    return {number: f"{disease} severity {month} month 1-5" for month, number in severity.items()} | {
        number: f"{disease} incidence {month} month ratio" for month, number in incidence.items()
    }


CASSAVA = {
    8: "sprouting ratio",
    10: "plant stands harvested",
    11: "root number",
    12: "fresh root weight per plot kg",
    13: "fresh root yield t/ha",
    14: "dry yield t/ha",
    15: "harvest index ratio",
    16: "fresh shoot weight per plot kg",
    17: "top yield t/ha",
    18: "plant height cm",
    34: "mealy bug severity 1-5",
    42: "whitefly severity 1-5",
    68: "iron ug/g",
    70: "protein %",
    71: "starch %",
    73: "carotenoid ug/g",
    76: "cyanide enzymatic 1-3",
    77: "post-harvest deterioration 0-10",
    78: "zinc ug/g",
    84: "rotted root",
    91: "cyanide picrate 1-9",
    92: "dry matter %",
    93: "frog skin 1-5",
    94: "lodged plants ratio",
    95: "beta carotene ug/g",
    106: "first branch height cm",
    131: "marketable root weight kg",
    157: "root weight in air",
    158: "root weight in water",
    159: "planted stakes",
    160: "dry matter specific gravity %",
    161: "total carotenoid chart 1-8",
    162: "total carotenoid icheck ug/g",
    163: "specific gravity",
    169: "marketable root number",
    187: "mite incidence first ratio",
    188: "mite incidence second ratio",
    189: "mite severity first 1-5",
    190: "mite severity second 1-5",
    201: "brown streak root severity 1-5",
    202: "brown streak root incidence ratio",
    229: "rotten root %",
    301: "lodged plants 1-3",
    1051: "total carotenes nirs ug/g",
    1053: "beta carotene nirs ug/g",
    1055: "cyanide ug/g",
    2057: "dry matter nirs %",
    2070: "cooking time",
    2084: "thrips severity 1-5",
    **_series("mosaic", {1: 191, 3: 192, 9: 193, 6: 194, 12: 199}, {1: 195, 3: 196, 9: 197, 6: 198, 12: 200}),
    **_series("bacterial blight", {3: 175, 6: 176, 9: 177, 12: 212}, {3: 178, 6: 179, 9: 180, 12: 211}),
    **_series("anthracnose", {6: 184, 9: 185, 12: 186, 3: 218}, {6: 181, 9: 182, 12: 183, 3: 219}),
    **_series("brown streak leaf", {1: 203, 3: 204, 6: 205, 9: 206}, {1: 207, 3: 208, 6: 209, 9: 210}),
    **dict.fromkeys((20, 119, 264), "shape"),
    **dict.fromkeys((21, 23, 53, 62, 64, 101, 102, 115, 221, 222), "colour"),
}
"""By the number of its id in CO_334."""


def _score(name: str, direction: Direction, unit: str) -> tuple[Quantity, str]:
    return Quantity(name, "goal", direction, ""), unit


CASSAVA_SCORES = {
    9: _score("vigour", "higher", "1–7"),
    220: _score("vigour", "higher", "1–5"),
    99: _score("plant architecture", "lower", "1–5"),
    116: _score("peeling", "lower", "1–7"),
    308: _score("peeling", "lower", "1–3"),
    224: _score("leaf loss", "lower", "1–9"),
    271: _score("leaf retention", "higher", "1–3"),
    225: _score("ease of harvest", "lower", "1–3"),
    228: _score("root evaluation", "lower", "1–5"),
    2011: _score("yield score", "higher", "1–3"),
    2012: _score("dry matter score", "higher", "1–3"),
}
"""Scores whose better end only the id tells."""

_SAME = {
    "yield": "fresh root yield|root yield|fresh yield|tuber yield|grain yield|total yield|yield ha|yld|rendimento|"
    "rendimiento|rendement|produtividade|produtividade raizes|rendimiento raices|rendement racines",
    "dry yield": "dry root yield|dry matter yield|root dry yield",
    "dry matter": "root dry matter|materia seca|matiere seche|dry matter oven|dry matter gravity|"
    "dry matter specific gravity|dry matter specific gravimetry",
    "harvest index": "indice colheita|indice cosecha|indice recolte",
    "plant height": "altura planta|hauteur plante",
    "first branch height": "first apical branch height",
    "root number": "number roots|root number plot|numero raizes|numero raiz|numero raices|nombre racines",
    "starch": "amido|almidon|amidon",
    "protein": "proteina|proteine",
    "oil": "oleo|aceite|huile",
}
_COMMON = {other: name for name, others in _SAME.items() for other in others.split("|")}
_SAYS_NOTHING = re.compile(
    r"\b(?:cassava|disease|storage|content|evaluation|measurement|counting|variable|method|obs|visual|green(?= mite)|"
    r"by|in|of|at|per|the|de|da|do|la|en|em|teor|contenido|teneur)\b"
)


def spelt_out(words: str) -> str | None:
    """The header that an abbreviation stands for, with its usual unit."""
    if found := _DISEASE.fullmatch(words):
        is_mean, disease, month, kind, turn = found.groups()
        when = "mean" if is_mean else f"{month} month" if month and disease != "cgm" else ""
        if disease == "cgm" and (month or turn) in ("1", "2"):
            when = "first" if (month or turn) == "1" else "second"
        elif turn:
            when = f"{turn} month"
        kind, unit = ("incidence", "ratio") if kind in ("i", "inc") else ("severity", "1-5" if kind else "")
        return f"{_DISEASES[disease]} {kind} {when} {unit}"
    return _ABBREVIATED.get(words) or (_ABBREVIATED.get(words.replace(" ", "")) if len(words) > 4 else None)


def word_spelt_out(word: str) -> str | None:
    """The same for one word of a longer header."""
    return None if word in _ONLY_ALONE else _DISEASES.get(word) or _ABBREVIATED.get(word)


def common_words(words: str) -> str:
    """Equal for two headers that say the same."""
    plain = re.sub(r"\bmonth ([0-9]+)", r"\1 month", " ".join(_SAYS_NOTHING.sub("", words).split()))
    plain = plain.replace("anthractnose", "anthracnose")  # As the ontology spells it.
    return _COMMON.get(plain, plain)
