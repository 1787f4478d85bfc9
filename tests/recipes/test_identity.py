import json
import lzma
from collections import Counter

import pytest

from recipes.english.evidence import Evidence, Title
from recipes.english.identity import resolve_titles
from recipes.english.knowledge import resolved_knowledge
from recipes.english.overlap import Overlap
from recipes.english.pages import parse_paragraph, read_pages
from recipes.english.sample import read_sample

RIVER = "a long river that rises in the northern hills and flows through seven towns to the sea"


def article(links, description="", **more):
    return Title(links, exists=True, description=description, description_source="ott", **more)


def resolve(titles, anchors=(), **tables):
    sample = Evidence(**tables)
    sample.titles.update(titles)
    sample.anchors.update(dict(anchors))
    return resolve_titles(sample)


def test_a_redirect_without_case_does_not_move_a_known_article():
    titles = {
        "Aspen": article(90, "Aspen is a town in the mountains."),
        "ASPEN method": article(4, "The ASPEN method sorts requirements by priority."),
        "Lumen": article(70, vital=True),
        "Lumen District": Title(2, exists=True),
    }
    redirects = {"aspen": "aspen method", "lumen": "lumen district"}
    assert resolve(titles, lower_redirects=redirects) == {title: title for title in titles}


def test_a_redirect_to_a_former_title_answers_with_the_newer():
    titles = {
        "Avon": article(9, f"The Avon is {RIVER}.", vital=True),
        "Old Water": article(30, f"Old Water, or Avon, is {RIVER}."),
    }
    resolved = resolve(titles, lower_redirects={"avon": "old water"})
    assert resolved == {"Avon": "Avon", "Old Water": "Avon"}


def test_an_unlisted_redirect_shows_in_anchors_and_aliases():
    titles = {
        "FRN": Title(40, exists=True),
        "Federal Republic": article(900, "A country."),
        "FRN Network": article(12, "A broadcaster."),
    }
    anchors = {("FRN", "Federal Republic"): 50, ("FRN", "FRN Network"): 6, ("FRN", "FRN"): 40}
    aliases = {("FRN", "Federal Republic"), ("FRN", "FRN Network")}
    resolved = resolve(titles, anchors, aliases=aliases)
    assert (resolved["FRN"], resolved["FRN Network"]) == ("Federal Republic", "FRN Network")


def test_spellings_and_shared_leads_merge_but_two_qids_never_do():
    titles = {
        "Río Claro": article(20, f"The Claro is {RIVER} of the far south coast."),
        "Rio claro": Title(1),
        "Claro River": article(2, f"The Claro (Spanish) is {RIVER} of the far south coast."),
        "Red meat": article(9, qid="Q1"),
        "Red Meat": article(3, qid="Q2"),
    }
    resolved = resolve(titles)
    assert resolved["Rio claro"] == resolved["Claro River"] == "Río Claro"
    assert resolved["Red Meat"] == "Red Meat"


def test_a_bare_spelling_is_no_bridge_between_two_articles():
    titles = {
        "Manuscript": article(40, "A manuscript is a document written by hand before printing."),
        "Typescript": Title(2, exists=True),
        "TypeScript": article(30, "TypeScript is a programming language with static types."),
    }
    resolved = resolve(titles, lower_redirects={"typescript": "manuscript"})
    assert resolved["TypeScript"] == "TypeScript"


def test_a_topic_that_has_split_off_stays_apart():
    titles = {
        "Playbox": article(90, "Playbox is a brand of home video game consoles."),
        "Playbox Two": article(40, "The Playbox Two is a home video game console.", vital=True),
    }
    resolved = resolve(titles, lower_redirects={"playbox two": "playbox"})
    assert resolved == {title: title for title in titles}


def test_a_qualifier_that_names_a_country_in_the_old_way_is_a_former_title():
    titles = {
        "Mill Lane (UK TV series)": Title(9, exists=True),
        "Mill Lane (British TV series)": Title(2, exists=True, up_to_date=1),
        "Mill Lane (U.S. TV series)": Title(5, exists=True),
    }
    resolved = resolve(titles)
    assert resolved["Mill Lane (UK TV series)"] == "Mill Lane (British TV series)"
    assert resolved["Mill Lane (U.S. TV series)"] == "Mill Lane (U.S. TV series)"


def test_stated_renames_join_and_the_newer_title_answers():
    titles = {
        "Old Mill F.C.": article(90, "A club.", is_former=True),
        "Mill City FC": Title(1, exists=True, up_to_date=3),
        "Harbour Bank": article(30, "A bank.", qid="Q5"),
        "Harbour Group": Title(0, exists=True, qid="Q5", up_to_date=1),
        "Gull": article(9, qid="Q6"),
        "Tern": article(9, qid="Q7"),
    }
    resolved = resolve(titles, same=[("Old Mill F.C.", "Mill City FC"), ("Gull", "Tern")])
    assert resolved["Old Mill F.C."] == "Mill City FC"
    assert resolved["Harbour Bank"] == "Harbour Group"
    assert (resolved["Gull"], resolved["Tern"]) == ("Gull", "Tern")


@pytest.mark.parametrize(
    ("name", "target", "tables"),
    [
        ("The Moon", "Moon", {"different": [("The Moon", "Moon")]}),
        ("Mystic Bay", "Mystic Bay (film)", {}),
        ("Brindley", "Brindley A.F.C.", {}),
    ],
)
def test_no_inference_merges_what_is_told_apart(name, target, tables):
    titles = {name: Title(5, exists=True), target: article(90, "Something well known.")}
    assert resolve(titles, {(name, target): 40}, **tables)[name] == name


def test_a_short_held_out_text_overlaps_where_it_stands_whole():
    overlap = Overlap(["Why is the sky so blue?", "bergen rain"])
    assert overlap.spans("Ada asked why is the sky so BLUE, and left.") == [(10, 32)]
    assert "Bergen, rain!" in overlap
    assert "In Bergen rain is common." not in overlap


def test_what_is_no_article_is_dropped():
    titles = {
        "List of rivers": article(50),
        "Troy (disambiguation)": article(5),
        "Lincoln": article(3, "Lincoln may refer to:"),
        "Radio": article(300, "Radio is a technology. The term may refer to a receiver."),
        "Franklin": Title(10, exists=True),
        "Franklin (state)": article(30, "A state."),
        "Franklin, Ohio": article(30, "A city."),
        "Misisipi": Title(1),
        "Small Town": Title(1),
    }
    anchors = {("Franklin", "Franklin (state)"): 15, ("Franklin", "Franklin, Ohio"): 15}
    kept = {"Radio", "Franklin (state)", "Franklin, Ohio", "Small Town"}
    assert set(resolve(titles, anchors, lower_titles={"small town"})) == kept


def test_links_keep_their_offsets():
    text, links = parse_paragraph("[[Oslo]] and [[Bergen, Norway|Bergen]]s [x] [[A]]")
    assert text == "Oslo and Bergens [x] A"
    found = [(text[start:end], target) for start, end, target in links]
    assert found == [("Oslo", "Oslo"), ("Bergen", "Bergen, Norway"), ("A", "A")]


@pytest.fixture
def folder(tmp_path):
    paragraphs = [f"[[Avon|The Wriggle]] is {RIVER}.", "Boats sail from [[Bath]] on most days."]
    page = {"source": "wq", "id": "1", "title": None, "bold": "Boat"}
    files = {
        "entities.tsv": ["Avon\t5\t1\t0\t0\t0\t\t", "Bath\t5\t1\t0\t0\t0\tQ7\t"],
        "anchors.tsv": ["The Wriggle\tAvon\t1\t0\t0\t0", "Bath\tBath\t5\t1\t0\t0"],
        "descriptions.tsv": [f"Avon\tott\tIt is {RIVER}.", "Bath\tott\tBath is a city."],
        "titles_lower.txt": ["avon", "far_end", "far_away"],
        "redirects_lower.tsv": ["far_away\tdistance", "aquae_sulis\tbath"],
    }
    for name in ("title_qid", "short_descriptions", "vital_levels", "anchors_days", "aliases"):
        files[f"{name}.tsv"] = []
    files = {name: ["header", *rows] for name, rows in files.items()}
    files["linked_paragraphs-0.jsonl"] = [json.dumps(page | {"paragraphs": paragraphs})]
    files["page_links.jsonl"] = [json.dumps(page | {"links": ["Avon", "Bath"]})]
    for name, rows in files.items():
        (tmp_path / f"{name}.xz").write_bytes(lzma.compress("\n".join([*rows, ""]).encode()))
    return tmp_path


def test_nothing_of_a_held_out_text_enters_the_knowledge(folder):
    overlap = Overlap([f"They say: {RIVER.upper()}!"])
    pages = list(read_pages(folder, overlap))
    evidence = read_sample(folder, pages, overlap)
    knowledge = resolved_knowledge(evidence, Counter())
    assert [text for text, _ in pages[0].paragraphs] == ["Boats sail from Bath on most days."]
    assert knowledge.anchors == [("Bath", "Bath", 6)]
    assert list(evidence.page_links.values()) == [["Boat", "Bath"]]
    assert [a.description for a in knowledge.articles.values()] == ["", "Bath is a city."]
    assert knowledge.aliases == [("aquae sulis", "Bath")]
    assert knowledge.other_titles == ["far end"]


def test_a_default_name_is_a_redirect_unless_it_is_one_word_or_described():
    unknown = {name: Title(40, exists=True) for name in ("FRN", "F.R.N.", "Republic", "F.R.")}
    titles = unknown | {"Federal Republic": article(90, "A country."), "FDR": article(9, "A man.")}
    names = dict.fromkeys(("FRN", "FDR", "FR", "Republic"), "Federal Republic")
    resolved = resolve(titles, default_names=names)
    merged = {name for name, title in resolved.items() if title == "Federal Republic"}
    assert merged == {"FRN", "F.R.N.", "Federal Republic"}


def test_a_lead_about_the_article_of_which_the_title_is_an_alias():
    titles = {
        "Avon": article(90, "Boats sail there.", vital=True),
        "Old Water": article(30, f"Avon is {RIVER}."),
    }
    assert resolve(titles)["Old Water"] == "Old Water"
    assert resolve(titles, aliases={("Old Water", "Avon")})["Old Water"] == "Avon"
