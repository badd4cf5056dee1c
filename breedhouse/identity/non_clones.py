"""Words that stand where a clone's name should, and are no clone. Each pattern is for a whole cell, in lower case."""

TOTAL = (
    r"(grand |overall |trial |general |sub[ -]?|(rep|block) ?[0-9]* )?"
    r"(totals?|totais|mean|average|avg|m[eé]dia|moyenne|promedio|somme)"
    r"( geral| general| g[eé]n[eé]rale?| (rep|block|bloco|bloque|bloc) ?[0-9]*)?:?"
)
SUMMARY_ROW = (
    rf"{TOTAL}|(grand |overall |trial |general )?(sum|soma|suma)( geral| general)?:?"
    # `LSD 0.05` and `LSD (5%)` are summaries, but `SD40` is a maize line.
    r"|(cv|lsd|dms|sd|se|sed|min|max|minimum|maximum)\W*(0?[.,][0-9]+|[0-9.,]+ ?%)?\W*"
)
"""A clone may be called `Max`, so this needs a second sign, such as a missing plot number."""
FILLER = (
    r"(fill(er)?s?|border|guard[ _-]?(plot|row)|buffer|empty|blank|vacant|bordadura|borde|bordure|relleno"
    r"|enchimento|remplissage|vazio|vac[ií]o|vide|ntc|h2o)([ _-]?(plot|row|well))?([ _-]?[0-9]{1,4})?"
)
"""What fills a gap in a field or a well of a plate."""
NO_ENTRY = rf"{FILLER}|{TOTAL}|totals?[ :=(]+[0-9]+( \w+)?\)?|total( number)?( of| de)? (clones|accessions|lines)\W*"
"""No clone, in whatever list it stands."""
UNKNOWN_PARENT = (
    r"0([.,]0+)?|-[0-9]+([.,]0+)?|[?*_.-]+|n[./]?[dk]\.?|s[./][di]\.?|none|nil|missing|not (known|available|recorded)"
    r"|((male|female|parent|father|mother|pai|m[aã]e|padre|madre|p[eè]re|m[eè]re)[ _-])?"
    r"(unk|unkn|ukn|unknown|unkown|unidentified|desconhecid[oa]|desconocid[oa]|inconnue?|ignorad[oa])\.?"
    r"([ _-]?(male|female|parent|father|mother|pollen))?"
    r"|(.+[ _(-])?(o\.? ?p\.?|open[ _-]?poll(\.|inated|ination)?)\)?|open|p\.[al]\.?"
    r"|poliniza[cç](i[oó]n|[aã]o) (aberta|abierta|livre|libre)|(libre|livre) poliniza[cç](i[oó]n|[aã]o)"
    r"|pollinisation (libre|ouverte)|half[ _-]?sibs?|poly[ _-]?cross|policruza(mento|miento)?"
    r"|(bulk(ed)?|mix(ed|ture)?)([ _-]?pollen)?|pollen[ _-]?(mix|bulk)|mistura|mezcla|m[eé]lange|founder|landrace"
)
SELFED = (
    r"\(?(self(ed|ing)?|self[ _-]?pollinat(ed|ion)|⊗"
    r"|auto[ _-]?(f[eé]cond|fecund|pol+ini[sz])[a-zçãóé]*)\)?|\(x\)"
)
"""In place of one parent, this means the other."""
