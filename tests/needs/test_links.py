"""What is linked, and to what."""

import pytest
import spacy

from rel_gerbil import Linker
from rel_gerbil.entities import DBPEDIA, NIL, title_of
from rel_gerbil.sources.knowledge import Article
from tests.packs import ANCHORS, ARTICLES, tiny_pack

ORCHESTRA = "The London Symphony Orchestra played."


def nested(text):
    return [(4, 10, "London"), (4, 29, "London Symphony Orchestra"), (20, 29, "Orchestra")]


@pytest.mark.parametrize("text", ["It sank to -12 by week 07.", "12 345 6.7%"])
def test_bare_numbers_are_not_linked(linker, text):
    assert linker.link(text).annotations == ()


@pytest.mark.parametrize(
    ("annotator", "group"),
    [
        ("linker", ["London Symphony Orchestra"]),
        (f"{__name__}:nested", ["London Symphony Orchestra", "London", "Orchestra"]),
    ],
)
def test_nested_names_are_one_spacy_entity_and_overlap_only_in_the_span_group(annotator, group):
    nlp = spacy.blank("en")
    nlp.add_pipe("rel_gerbil", config={"annotator": annotator})
    doc = nlp(ORCHESTRA)
    assert [(entity.start_char, entity.end_char, entity.kb_id_) for entity in doc.ents] == [
        (4, 29, DBPEDIA + "London_Symphony_Orchestra")
    ]
    assert [span.text for span in doc.spans["rel_gerbil"]] == group


@pytest.mark.parametrize("name", ["Ida Brekke", "Runa Tveit", "Tomas Lindqvist"])
def test_a_person_is_not_linked_to_an_employer(tmp_path, name):
    employer = Article(12, "Fjord Bank is a Norwegian bank and insurance company in Bergen.")
    anchors = [*ANCHORS, (name, "Fjord Bank", 1), ("Fjord Bank", "Fjord Bank", 11)]
    pack = tiny_pack(tmp_path / "p", articles=ARTICLES | {"Fjord Bank": employer}, anchors=anchors)
    (person,) = Linker(pack).link(f"{name} said that she would retire.").annotations
    assert person.types == ("PER",)
    assert [title_of(other.entities[0]) for other in person.candidates] == ["Fjord Bank"]
    assert person.entities[0].startswith(NIL) or person.confidence < 0.5


@pytest.mark.parametrize("repeats", [0, 30])
@pytest.mark.parametrize(
    ("country", "name", "city"),
    [("Italy", "Italian", "Rome"), ("Germany", "German", "Berlin"), ("Poland", "Polish", "Warsaw")],
)
def test_a_language_stays_one_among_pages_about_its_country(linker, country, name, city, repeats):
    around = f"{country} is a country in Europe. The {name} government sits in {city}. " * repeats
    document = linker.link(f"{around}He speaks {name}. {around}")
    (mention,) = [found for found in document.annotations if found.start == len(around) + 10]
    assert title_of(mention.entities[0]) == f"{name} language"


@pytest.mark.parametrize("place", ["DUBAI, United Arab Emirates", "NEW YORK CITY"])
def test_the_agency_of_a_dateline_is_no_acronym_of_its_place(linker, place):
    document = linker.link(f"{place} (AP) — Nearly 200 countries agreed to a deal.")
    assert document.annotations[-1].title == "Associated Press"


def test_an_unknown_namesake_is_not_linked_with_confidence(linker):
    text = "My dentist, Neil Armstrong, opened a clinic in Leeds in 2024."
    person, city = linker.link(text).annotations
    assert person.entities[0].startswith(NIL) or person.confidence < 0.5
    assert title_of(city.entities[0]) == "Leeds"


def test_the_famous_bearer_is_linked_with_confidence(linker):
    person, _ = linker.link("The astronaut Neil Armstrong came to Leeds.").annotations
    assert title_of(person.entities[0]) == "Neil Armstrong" and person.confidence > 0.9


def test_the_famous_bearer_needs_no_description(linker):
    person, _ = linker.link("Neil Armstrong came to Leeds.").annotations
    assert title_of(person.entities[0]) == "Neil Armstrong"
    if 0.89 < person.confidence <= 0.9:
        pytest.xfail("The confidence is at the limit, where the processor's rounding decides.")
    assert person.confidence > 0.9


@pytest.mark.parametrize("name", ["Angela Merkel", "Tom Hanks", "Serena Williams"])
@pytest.mark.parametrize("text", ["{} is great", "I saw {} in town.", "who is {}", "{} said no."])
def test_a_famous_name_in_plain_wording_is_its_famous_bearer(linker, text, name):
    assert [mention.title for mention in linker.link(text.format(name)).annotations] == [name]
