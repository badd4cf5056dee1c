"""Which trait a header stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from breedhouse.formats.io.headers import header_key, is_usual, keys_of
from breedhouse.traits.headers import split_id
from breedhouse.wording import slug

_DESCRIPTIVE = keys_of(
    "notes note comments comment remarks obs observacao observacoes observaciones remarques program_name "
    "program_description study_description study_design plot_width plot_length field_size "
    "field_trial_is_planned_to_be_genotyped field_trial_is_planned_to_cross planting_date harvest_date date data "
    "fecha germplasm_synonyms synonyms observation_level entry_type entry_number entry entry_no is_a_control check "
    "control plant_number plant_name subplot_name subplot_number range range_number tier unique_id pedigree "
    "female_parent male_parent trial_type seedlot_name planted_seedlot_stock_uniquename planted_seedlot_current_count "
    "planted_seedlot_current_weight_gram planted_seedlot_box_name planted_seedlot_transaction_count "
    "planted_seedlot_transaction_weight planted_seedlot_transaction_description "
    "available_germplasm_seedlot_uniquenames female_parent_name male_parent_name timestamp person operator "
    "geo_coordinates id gid name set cross seed_source source_of_seed stock_id entry_code entry_class entry_role "
    "entry_status germplasm_code germplasm_id location_id location_abbr expt_design design nrep occurrence_code "
    "experiment_code experiment_year field_name fieldmap_range gen_new gen_check check_id check_name is_check "
    "unit_id obs_unit_id plot_code barcode plant_id plant_index_number subplot_id subplot_index_number "
    "tissue_sample_name plant_no plant subplot attached_photo device_name latitude longitude evaluator "
    "family familia famille cross_year lat lon lng altitude elevation "
    "map wap months_after_planting weeks_after_planting days_after_planting"
)


@dataclass(frozen=True)
class TraitHeader:
    trait: str
    ontology_id: str | None
    """None where the header has none, the settings name the header, or the id cannot be trusted."""


def name_traits(
    headers: Sequence[str], settings: Mapping[str, Sequence[str]], *, all_are_traits: bool = False
) -> tuple[dict[str, TraitHeader], list[str]]:
    """The trait of each header that is one, and any doubts. A header in the settings wins over an ontology id."""
    named = {header_key(trait): trait for trait in settings}
    listed = {header_key(header): trait for trait, own in settings.items() for header in own}
    parts = {header: split_id(header) for header in headers}
    dragged = _dragged(parts)
    uses = Counter(found for header, (_, found) in parts.items() if header not in dragged)
    traits, doubted = {}, []
    for header, (words, found) in parts.items():
        key, found = header_key(words), None if header in dragged else found
        if (trait := listed.get(header_key(header)) or listed.get(key)) or (
            key not in named and found and (trait := listed.get(header_key(found)))
        ):
            traits[header] = TraitHeader(trait, None)
        elif key in named or found or all_are_traits or not is_descriptive(header):
            if name := named.get(key) or slug(words) or slug(header):
                traits[header] = TraitHeader(name, found if uses[found] == 1 else None)
            doubted += [slug(words)] * (header in dragged)
    doubt = f"The ontology ids of {', '.join(doubted)} differ within one numbered series, and were not used."
    return traits, [doubt] if doubted else []


def _dragged(parts: Mapping[str, tuple[str, str | None]]) -> set[str]:
    """Numbered columns whose ids count up with them, as a spreadsheet fills them in when a header is dragged."""
    series = defaultdict(list)
    for header, (words, found) in parts.items():
        if found and (numbered := re.fullmatch(r"(.*\D)_?[0-9]{1,2}", slug(words))):
            series[numbered[1]].append(header)
    return {h for own in series.values() if len({parts[h][1] for h in own}) > 1 and _is_run(own, parts) for h in own}


def _is_run(headers: Sequence[str], parts: Mapping[str, tuple[str, str | None]]) -> bool:
    """Real series, such as Breedbase's composed traits, have ids of their own that never repeat and seldom run."""
    numbers = sorted({int(str(parts[header][1])[-7:]) for header in headers})
    return numbers[-1] - numbers[0] < len(numbers) and not any(str(parts[h][1]).startswith("COMP") for h in headers)


def is_descriptive(header: str) -> bool:
    key = header_key(header)
    return key in _DESCRIPTIVE or key.endswith("dbid") or is_usual(header) or bool(re.fullmatch(r"unnamed\d+", key))
