"""What headers, ids, dictionaries and settings say of a trait."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.formats.trials.dictionary import read_dictionary
from breedhouse.selection.starting_index import starting_index
from breedhouse.traits.headers import split_id
from breedhouse.traits.meaning import Vocabulary
from breedhouse.traits.mergers import mixed_units, propose_mergers
from breedhouse.traits.table import TraitSettings, describe_traits
from breedhouse.trials.options import TraitOptions
from breedhouse.wording import slug
from tests.sites import shared, write

HEADERS = {
    "higher": "root_yield|Grain Yield (kg/ha)|total.yield|GrainYield|logFYLD|Produtividade (t/ha)|Rendimiento|DMsg|"
    "Rendement en grains|Matéria seca (%)|matière sèche|Teor de amido|HI|protein|oil|No. of roots|obs_DM_gravity",
    "lower": "hcn|HCN-3|CMD3S|MCMDS|cbsdrs|CGMS1|cmd_map_3|Severidade ácaros|Sévérité mosaïque|roya|lodging|AUDPC|"
    "late blight (%)|rotten root weight|No. of rotten roots|cooking_time|Tiempo de cocción|PPD",
    "unknown": "plant height|vine.maturity|fry.color|R8|size|yield loss|Yield rank|non-marketable yield|vigour 1-5|"
    "rust resistance|CMD tolerance|healthy plants without mosaic|days to first symptom|yield score 1-9|"
    "PR-C|flowering_date",
    "descriptor": "root colour|Cor da polpa|forma de la hoja|couleur de la tige|apical pubescence",
    "bookkeeping": "NOHAV|stand.count|plants_harvested|root weight in air|Peso da amostra|netplot_area|sampling date",
}


def described(*columns, dictionary=None, weights=(), to_model=(), **traits):
    """Each column is a header, and perhaps its median and its file. Each file has one trial."""
    rows = []
    for number, column in enumerate(columns):
        header, median, file = (*((column,) if isinstance(column, str) else column), None, None)[:3]
        words, ontology_id = split_id(header)
        own = {"header": header, "trait": slug(words) or slug(header), "ontology_id": ontology_id}
        rows.append(own | {"median": median or 30.0, "file": file or str(number), "n_values": 100 - number})
    rows = pd.DataFrame(rows).assign(institute="a", season="2020", trial="t", n_distinct=9)
    options = {name: TraitOptions(**own) for name, own in traits.items()}
    headers = rows[["institute", "file", "header", "trait", "ontology_id"]]
    return describe_traits(headers, rows, TraitSettings(options, weights, to_model), dictionary)


def row(*columns, **settings):
    return described(*columns, **settings).table.iloc[0]


@pytest.mark.parametrize("kind", HEADERS)
def test_headers_in_four_languages(kind):
    found = {header: Vocabulary().meaning(header).quantity for header in HEADERS[kind].split("|")}
    kinds = {header: (own.direction or own.role) if own else "unknown" for header, own in found.items()}
    assert kinds == dict.fromkeys(found, kind)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(max_size=30), st.sampled_from(["{} resistance to mosaic", "yield loss {}", "{} tolerance of rust"]))
def test_words_that_turn_a_trait_round_never_give_it_the_plain_direction(text, header):
    quantity = Vocabulary().meaning(header.format(text)).quantity
    assert quantity is None or quantity.direction != ("higher" if "yield" in header else "lower")


def test_settings_come_before_ids_and_ids_before_words():
    shown = ["role", "direction", "source"]
    assert row("x|CO_334:0000192")[shown].tolist() == ["goal", "lower", "ontology id"]
    assert row("x|CO_334:0000192", x={"direction": "higher"})[shown].tolist() == ["goal", "higher", "settings"]
    assert row("yield", **{"yield": {"role": "descriptor"}})["role"] == "descriptor"
    assert row("leaf colour", to_model=["leaf_colour"])["role"] == "unknown"
    assert row("cyanide|CO_334:0000092")["role"] == "unknown"  # The id is dry matter's.


def test_an_index_gives_a_direction_but_turns_none_round():
    assert row("height", weights=[{"height": -1}])[["direction", "source"]].tolist() == ["lower", "index"]
    assert row("height", weights=[{"height": -1}, {"height": 2}])["role"] == "unknown"
    assert row("CMD3S", weights=[{"cmd3s": 1}])["direction"] == "lower"


def test_dm_is_no_dry_matter_in_a_grain_crop():
    assert row("DM")["direction"] == "higher"
    assert row(("DM", 118))["role"] == "unknown"
    assert described("DM", "panicle length").table["role"].tolist() == ["unknown"] * 2


@pytest.mark.parametrize(
    ("header", "limits"),
    [
        ("dry matter (%)", [0, 100]),
        ("dry matter g/kg|CO_334:0000092", []),
        ("cassava mosaic disease severity 3-month evaluation|CO_334:0000192", [1, 5]),
        ("Mosaico (0-9)|CO_334:0000192", [0, 9]),
        ("Mosaico|CO_334:0000192", []),
        ("rust month 1-3", []),
    ],
)
def test_a_range_needs_the_header_to_agree(header, limits):
    assert row(header)[["low", "high"]].dropna().tolist() == limits


def test_one_ontology_id_gives_one_name():
    columns = ("first content|CO:0000001", "teor|CO:0000001", "CO:0000001")
    assert described(*columns).renamed == dict.fromkeys(["first_content", "co_0000001"], "teor")
    assert set(described(*columns, first_content={}).renamed.values()) == {"first_content"}
    rows = pd.DataFrame(
        {"institute": ["a", "b"], "trait": ["x", "y"], "ontology_id": "COMP:0000001", "file": ["1", "2"]}
    )
    digests = rows.assign(season="2020", trial="t", n_values=9, n_distinct=9, median=1.0)
    assert describe_traits(rows.assign(header=rows["trait"]), digests, TraitSettings()).renamed == {}


def test_synonyms_are_one_trait():
    found = described("FYLD", "fresh root yield|CO_334:0000013", "Rendimiento (t/ha)", "DM", "Materia seca (%)")
    assert found.table["trait"].tolist() == ["fresh_root_yield", "materia_seca"]
    assert found.table["n_values"].tolist() == [297, 193]
    assert described("fyld", "root_yield", to_model=["fyld"]).renamed == {"root_yield": "fyld"}


@pytest.mark.parametrize(
    "columns",
    [
        ("yield t/ha", "yield kg/ha"),
        ("height cm|CO_334:0000018", "height m|CO_334:0000018"),
        (("root yield", 30), ("yield", 3000)),
        (("DM", 30, "one"), ("DMsg", 30, "one")),
        ("FYLD", "logFYLD"),
        ("CMD1S", "CMD3S"),
    ],
)
def test_other_units_other_ages_and_columns_side_by_side_stay_apart(columns):
    assert described(*columns).renamed == {}


def test_mergers_are_proposed_with_their_conversion_and_evidence():
    def proposed(*columns, plots=None, **traits):
        return propose_mergers(described(*columns, **traits), plots)[["trait", "value"]].to_numpy().tolist()

    assert proposed(("yield t/ha", 3), ("yield kg/ha", 3300)) == [["yield_t_ha", '"yield_kg_ha * 0.001"']]
    assert proposed(("FYLD", 20), ("logFYLD", 3)) == [["fyld", '"exp(logfyld)"']]
    assert proposed(("FYLD", 20), ("logFYLD", 3), fyld={"formula": "exp(logfyld)"}) == []
    assert proposed("CMD1S", "CMD3S") == []
    assert proposed("HCN-1", "HCN-2") == [["hcn", '["hcn_1", "hcn_2"]']]
    beside = ("DM", 30, "one"), ("DMsg", 30, "one")
    plots = pd.DataFrame({"plot": [*range(12)] * 2, "trait": ["dm"] * 12 + ["dmsg"] * 12, "value": [*range(12)] * 2})
    assert "12 plots with both, their correlation is 1.00" in propose_mergers(described(*beside), plots)["evidence"][0]
    assert proposed(*beside, plots=plots.assign(value=[*range(12), *range(12, 0, -1)])) == []
    assert proposed(*beside, plots=plots.assign(value=[*range(12), *range(8, 20)])) == []


def test_columns_in_different_units_are_reported():
    found = described("yield t/ha", "yield kg/ha")
    assert mixed_units(found) == {}
    found.headers["trait"] = "yield"
    assert mixed_units(found) == {"yield": ["kg/ha", "t/ha"]}


def test_goals_come_first_and_give_a_starting_index():
    traits = described("stand", "height", "CMD3I", "CMD3S", "CGM", "CBB", "hcn", "dm", "logFYLD", ("FYLD", 20)).table
    assert traits["trait"].tolist()[:3] == ["fyld", "dm", "cmd3s"]
    assert traits["trait"].tolist()[-2:] == ["height", "stand"]
    weights = {"fyld": 2, "dm": 1, "cmd3s": -1, "hcn": -1, "cbb": -0.5}
    assert starting_index(traits, traits["trait"]).weights == weights
    assert starting_index(traits, ["logfyld", "height"]).weights == {"logfyld": 2}
    assert starting_index(traits, ["fyld", "cbb", "cmd3i"]).weights == {"fyld": 2, "cmd3i": -1, "cbb": -0.5}
    assert starting_index(traits, ["dm"]) is None
    assert starting_index(described("height").table, ["height"]) is None


def test_a_dictionary_explains_another_crop(tmp_path):
    lines = [
        "Variable ID,Variable name,Variable synonyms,Trait name,Trait class,Scale name,Scale class,"
        "Category 1,Category 2",
        "CO_999:0000001,Sig_E_1to9,SIG,Reaction to Sigatoka,Biotic stress,score,Ordinal,1 = No symptoms,9 = Severe",
        "CO_999:0000002,Dis_E_1to9,disease,Disease score,Biotic stress,score,Ordinal,1 = Poor,9 = No disease",
        "CO_999:0000003,Rn_E_1to9,,Reaction to wilt,Biotic stress,score,Ordinal,1 = Very low,9 = Very high",
        "CO_999:0000004,Bud_E,,Male bud type,Morphological,type,Nominal,1 = Normal,3 = Absent",
        "CO_999:0000005,BY_C_tha,BY,Bunch yield,Agronomic,t/ha,Numerical,,",
    ]
    dictionary, n_rows = read_dictionary(write(tmp_path, "banana.csv", "\n".join(lines)))
    columns = ("SIG", "b|CO_999:0000002", "c|CO_999:0000003", "d|CO_999:0000004", "BY", "disease")
    found = described(*columns, dictionary=dictionary).table.set_index("trait")
    said = found["direction"].fillna(found["role"]).to_dict()
    assert said == {
        "sig": "lower",
        "b": "higher",
        "c": "unknown",
        "d": "descriptor",
        "by": "higher",
        "disease": "unknown",
    }
    assert (n_rows, found.at["by", "unit"], found.at["sig", "high"]) == (5, "t/ha", 9)
    assert np.isnan(found.at["b", "high"])
    assert read_dictionary(write(tmp_path, "map.csv", "marker,chrom,cM\na,1,2\n")) is None


def test_the_built_in_ids_agree_with_the_cassava_ontology():
    dictionary, _ = read_dictionary(shared("ontology", "CO_334_Cassava_TD.csv"))
    compared = 0
    for variable in dictionary.itertuples():
        name = variable.names.split(",")[0]
        by_id, by_name = Vocabulary().meaning("", variable.ontology_id), Vocabulary().meaning(name)
        if by_id.quantity and by_name.quantity:
            compared += 1
            assert by_id.quantity.name == by_name.quantity.name, name
            if " month" in by_id.words and "month" in name:
                assert by_id.words.split()[-3:] == by_name.words.split()[-3:], name
    assert compared > 80
