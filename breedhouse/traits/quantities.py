"""The quantities that breeders measure, known by their words in English, Portuguese, Spanish and French.

A direction is given only where programmes agree on it. Height and maturity have none, and neither has a score of vigour
or of resistance, since scales run both ways.
"""

import re
from dataclasses import dataclass
from typing import Literal

Role = Literal["goal", "descriptor", "bookkeeping", "unknown"]
Direction = Literal["higher", "lower"]


@dataclass(frozen=True)
class Quantity:
    name: str
    role: Role
    direction: Direction | None
    pattern: str
    """Matches whole words of a `Phrase`."""
    can_be_zero: bool = True
    is_health: bool = False
    """True for a disease or a pest."""


def _health(name: str, pattern: str) -> Quantity:
    return Quantity(name, "goal", "lower", pattern, is_health=True)


_COLOUR = "colou?rs?|cor|coloracao|coloracion|couleur"
_ROOTS = "roots?|tubers?|raiz|raizes|raices|racines?|tuberculos?|tubercules?"
_WEIGHT = "weight|wt|peso|poids"
_NUMBER = "number|no|num|count|counting|numero|nombre"
_YIELD = r"\w*yield|yld|rendimento|rendimiento|rendement|produtividade|productividad|productivite|producao|produccion"
_TOPS = r"tops?|shoots?|foliage|vines?|stems?|leaf|straw|stover|aerea|follaje|aerienne"
_DRY_MATTER = "dry ?matter|materia seca|matiere seche"


def _both(one: str, other: str) -> str:
    return rf"(?:{one})\b.*\b(?:{other})|(?:{other})\b.*\b(?:{one})"


QUANTITIES = (
    Quantity(
        "date of work",
        "bookkeeping",
        None,
        _both(
            "date|fecha|data(?= d[aeo] )",
            "plant|planting|sowing|harvest|sampling|evaluation|scoring|plantio|colheita|siembra|cosecha|semis|recolte",
        ),
    ),
    Quantity("date", "unknown", None, "date|fecha|data d[aeo]"),
    Quantity("time to an event", "unknown", None, "(?:days|dias|jours|weeks) (?:to|until|a|ate|para|hasta|avant)"),
    Quantity(
        "sample weight",
        "bookkeeping",
        None,
        rf"{_both(_WEIGHT, 'samples?|subsample|amostra|muestra|echantillon|gari|fufu|peel|tare')}|"
        rf"(?:{_WEIGHT})\b.*\b(?:air|water|ar|agua|aire|eau)",
    ),
    Quantity(
        "record keeping",
        "bookkeeping",
        None,
        r"(?:net ?)?plot (?:area|size|spacing|count|volume|length|width)|spacing|espacamento|field size|"
        r"^(?:harvested )?area(?: harvested)?$|area (?:util|d[ae] (?:la )?parcela)|^cross(?:ing)? year$|"
        r"year of cross\w*|check test|sample (?:name|id)|key ?file|origin of sample|^(?:altitude|elevation)$",
    ),
    Quantity("lodging", "goal", "lower", "lodging|lodged|acamamento|acame|volcamiento|verse"),
    _health("mosaic", "mosaic|mosaico|mosaique"),
    _health("brown streak", "brown streak|striure"),
    _health("bacterial blight", "bacterial blight|bacteriose|bacteriosis"),
    _health("anthracnose", "anthract?nose|antracnose|antracnosis"),
    _health("frog skin", "frog ?skin|couro de sapo|cuero de sapo"),
    _health("root rot", "rots?|rott(?:en|ed|ing)|podridao|podres?|pudricion|podridas?|pourriture|pourrie?s?"),
    _health("mites", "mites?|acaros?|acariens?"),
    _health("whitefly", "white ?fl(?:y|ies)|bemisia|mosca bl?r?anca|mouche blanche|aleurodes?"),
    _health(
        "pests",
        "pests?|thrips|trips|mealy ?bugs?|aphids?|weevils?|borers?|nematod[eo]s?|armyworm|midge|striga|insects?|"
        "cochonilhas?|cochenilles?|pragas?|plagas?|ravageurs?|mosca|infestation",
    ),
    _health(
        "disease",
        "diseases?d?|severity|incidence|r?audpc|symptoms?|lesions?|necrosis|infection|infected|virus|blight|blast|"
        "rust|mildew|smut|scab|wilt|anthracnosis|fusarium|septoria|(?:leaf|brown|white) ?spots?|superelongation|"
        "doencas?|severidade?|incidencia|ferrugem|murcha|manchas?|queima das folhas|requeima|superalongamento|"
        "enfermedad|roya|tizon|mildiu|superalargamiento|maladie|severite|rouille|mildiou",
    ),
    Quantity("deterioration", "goal", "lower", "deteriorat?(?:ion|cao)|deterioracion|deterioro"),
    Quantity(
        "plant count",
        "bookkeeping",
        None,
        r"stands?|estande|(?:plants?|stakes?|hills?) (?:harvested|planted|established|sown|at harvest)|"
        r"(?:harvested|planted) (?:plants|stakes)|sprout count|plant count|^(?:number|no|n) (?:of )?plants$|seeds sown|"
        r"plantas (?:colhidas|cosechadas)|(?:numero|nombre) de (?:plantas|plantes|plants)|plante?s recoltee?s",
    ),
    Quantity("cyanide", "goal", "lower", "cyanide|cyanogenic|cyanogens?|picrate|cianeto|cianuro|cyanure|cianidrico"),
    Quantity(
        "cooking time", "goal", "lower", _both("time|tempo|tiempo|temps", "cooking|boiling|cozimento|coccion|cuisson")
    ),
    Quantity("cooked in time", "goal", "higher", "^cook(?:ed)? [0-9]+$"),
    Quantity("carotenoids", "goal", "higher", r"\w*carotenes?|carotenoide?s?|\w*carotenos?|provitamin a"),
    Quantity("processing colour", "unknown", None, _both(_COLOUR, "fry|fried|chips?|crisps?|fritura|friture")),
    Quantity(
        "appearance",
        "descriptor",
        None,
        rf"{_COLOUR}|shape|forma|formato|forme|pubescence|pubescencia|hairiness|pigmentation|chromometer|habit|habito|"
        "constrictions?|neck|peduncle|petiole|peciolo|stipules?|lobes?|leaf scar|ploidy|branching (?:levels?|angle)",
    ),
    Quantity("harvest index", "goal", "higher", "harvest index|indice de (?:colheita|cosecha|recolte)"),
    Quantity("top yield", "unknown", None, _both(f"{_YIELD}|{_WEIGHT}", _TOPS)),
    Quantity("dry yield", "goal", "higher", _both(_YIELD, "dry|sec[ao]?|seche|starch|amido|almidon")),
    Quantity("yield", "goal", "higher", _YIELD),
    Quantity("harvest weight", "goal", "higher", _both(_WEIGHT, _ROOTS)),
    Quantity("root number", "goal", "higher", _both(_NUMBER, _ROOTS)),
    Quantity("dry matter", "goal", "higher", _DRY_MATTER, can_be_zero=False),
    Quantity("specific gravity", "goal", "higher", "specific gravity|gravidade especifica", can_be_zero=False),
    Quantity("starch", "goal", "higher", "starch|amido|almidon|amidon", can_be_zero=False),
    Quantity("protein", "goal", "higher", "proteins?|proteinas?|proteines?", can_be_zero=False),
    Quantity("oil", "goal", "higher", "oil|oleo|aceite|huile", can_be_zero=False),
    Quantity("minerals", "goal", "higher", "iron|zinc|ferro|zinco|hierro", can_be_zero=False),
    Quantity("test weight", "goal", "higher", "(?:test|hectolit(?:re|er)) weight", can_be_zero=False),
    Quantity("sprouting", "goal", "higher", "^(?:sprouting|germination|germinacao|germinacion|emergence)$"),
    Quantity("height", "unknown", None, "height|altura|hauteur"),
    Quantity("moisture", "unknown", None, "moisture|umidade|humedad|humidite", can_be_zero=False),
)
"""The first that matches counts, so `rotten root weight` is a rot and no yield."""

YIELDS = ("yield", "dry yield", "harvest weight")
FIRST = ("yield", "dry matter", "mosaic", "brown streak", "bacterial blight", "disease", "cyanide", "protein", "oil")
"""The goals that a breeder looks at first."""

_DERIVED = "rank|ranking|sd|se|cv|std|var|variance|error|stability|pev|reliability|weights|diff|difference|class"
_TURNS_A_FAULT = re.compile(
    r"\b(?:resist\w*|toleran\w*|immun\w*|health\w*|sanidade?|sante|free|without|non?|not|un\w+ed|sem|sin|sans|sadias?|sanas?|saine?s?|"
    rf"escape|recovery|survival|onset|delay|days|reaction|response|threshold|ct|ease|change|{_YIELD}|{_DERIVED})\b"
)
_TURNS_A_GOAL = re.compile(
    r"\b(?:loss(?:es)?|reduction|decline|drop|gap|penalty|perdas?|perdidas?|pertes?|non|not|nao|"
    r"no comercial\w*|(?:un|non) ?(?:market|commerc)\w*|culls?|small|undersized?|waste|rejects?|descarte|damaged?|"
    r"defects?|cracked|green|weeds?|toxicity|deficiency|chlorosis|susceptib\w*|sensitivity|index|absorption|uptake|"
    rf"granule|viscosity|fibrous|days|score|rating|visual|nota|{_DERIVED})\b"
)
_COUNTED = re.compile(r"\bno (?=of\b)|^no\b|\bno$")


def quantity_of(words: str) -> Quantity | None:
    """Words such as `resistance` or `loss` may turn a quantity round. It is then not known."""
    found = next((one for one in QUANTITIES if re.search(rf"\b(?:{one.pattern})\b", words)), None)
    if found is None or found.direction is None:
        return found
    turns = _TURNS_A_FAULT if found.direction == "lower" else _TURNS_A_GOAL
    others = _COUNTED.sub("", words.replace("harvest index", "").replace("indice de", ""))
    return None if turns.search(others) else found
