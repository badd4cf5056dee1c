"""The one source of the report's and the manual's explanations."""

from collections import Counter

from breedhouse.reports.glossary import manual_terms, report_terms


def test_no_name_has_two_meanings():
    names = Counter(name.lower().replace("_", " ") for name, _ in report_terms())
    assert [name for name, count in names.items() if count > 1] == []


def test_the_report_and_the_manual_explain_a_word_alike():
    manual = {word.lower(): text for terms in manual_terms().values() for word, text in terms.items()}
    shared = [(name.lower(), text) for name, text in report_terms() if name.lower() in manual]
    assert {"reliability", "replay", "cohort", "trial weight"} <= dict(shared).keys()
    assert [name for name, text in shared if text != manual[name]] == []
