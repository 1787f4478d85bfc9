"""The variations from which the recipe's models learn."""

import random

import pytest

from recipes.english.editing import name_of
from recipes.english.renaming import Renamer, shortened
from recipes.english.written import GazetteerEntry, Group, parse_text
from rel_gerbil.entities import title_iri
from rel_gerbil.sources.knowledge import Article
from tests.packs import tiny_pack


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    articles = {"Ida Vik": Article(50, person=True)}
    return tiny_pack(tmp_path_factory.mktemp("kb") / "pack", articles=articles, anchors=[]).kb


def short_forms(kb, anchor):
    document, rng = parse_text(f"We met {{{anchor}|P|Ida Vik}}."), random.Random(0)
    variations = (shortened(kb, document, rng) for _ in range(300))
    return {name_of(variation, *variation.annotations) for variation in variations}


def test_a_full_name_is_shortened_in_the_ways_of_news(kb):
    assert short_forms(kb, "Ida Vik") == {"Ida Vik", "Vik", "Ida", "I. Vik", "I Vik"}


@pytest.mark.parametrize("anchor", ["Vik ", " Vik", "Ida\N{NO-BREAK SPACE}Marie Vik"])
def test_an_anchor_that_is_not_two_words_stays_as_it_is(kb, anchor):
    assert short_forms(kb, anchor) == {anchor}


def test_a_namesake_stays_nil_and_is_traced_to_the_famous_bearer():
    famous = GazetteerEntry("Ida Vik", "PER", "F", 5, [], [], [], "explorer")
    renamer = Renamer([Group("Explorers", [famous], [famous.title])])
    document = parse_text("{Bo Lund|P|-} is our plumber. Call {Lund|P|-}.")
    renamed = renamer.with_namesakes(document, random.Random(0))
    assert renamed.text == "Ida Vik is our plumber. Call Vik."
    for mention in renamed.annotations:
        assert mention.is_nil
        assert renamer.famous_bearers[mention.entities[0]] == title_iri("Ida Vik")
