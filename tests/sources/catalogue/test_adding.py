import json
import shutil
from collections import Counter

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from rel_gerbil import Document, Linker
from rel_gerbil.cli import main
from rel_gerbil.pack import BUNDLED, Pack
from rel_gerbil.pack.manifest import Manifest, writing
from rel_gerbil.service.app import load_app
from rel_gerbil.sources.catalogue import Entry, stored_entries, write_additions
from tests.products import PREFIX, missed, products, write_catalogue
from tests.sources.catalogue.test_reading import CLEAN, SPREADSHEET

DBPEDIA = "http://dbpedia.org/resource/"
OWN = """\
id,name,aliases,type,description,popularity,same_as
urn:own:sofa,Paris,,sofa,Three seats with linen upholstery and oak legs,,
urn:own:app,flow,,app,Mobile software that syncs notes and tasks across devices,,
urn:own:it,It,,perfume,A floral fragrance,,
urn:own:inbox,Inbox,,tray,A paper tray,,
urn:own:drill,Zorvex XR-200,,PowerDrill,Cordless tool for wood and masonry,,
urn:own:term,soil erosion,,,,,
urn:own:rare,Quavex,,lamp,A light for a desk,1,
urn:own:hit,Quavex,,kettle,Boils water for tea,900,
urn:own:ibm,Our Supplier Ltd,Blauriese,,,,https://en.wikipedia.org/wiki/IBM
urn:own:ada,Ysolde Brankovitz,,Person,Head of our sales team,,
"""
NEWS = (
    "Share prices in Tokyo and Paris hit a record peak in the first half of the season. "
    "Trade union leaders from Boston said a strike was no big deal in the long term. "
    "Focus now turns to the summit in Geneva, where free trade is the main point."
)


def add(*arguments):
    return CliRunner().invoke(main, ["pack", "add", *map(str, arguments)], catch_exceptions=False)


def links(linker, text):
    found = linker.link(text).annotations
    return {text[a.start : a.end]: a.entities[0].removeprefix(DBPEDIA) for a in found}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "own.csv").write_text(OWN)
    result = add(folder / "own.csv", "--out", folder / "pack")
    assert "9 new, 1 merged" in result.output and "evaluate --pack" in result.output
    return Linker.load(folder / "pack")


@pytest.fixture
def pack(tiny, tmp_path):
    return shutil.copytree(tiny.folder, tmp_path / "pack")


@pytest.fixture
def added(pack, tmp_path):
    def added(content, *options):
        (tmp_path / "a.csv").write_bytes(content.encode())
        result = add(tmp_path / "a.csv", "--pack", pack, *options)
        assert result.exit_code == 0, result.output
        return Pack.open(pack)

    return added


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    result = add(write_catalogue(products(), folder / "a.csv"), "--out", folder / "pack")
    assert "1,000 new" in result.output
    return Linker.load(folder / "pack")


def test_a_thousand_products_are_found_and_linked(shop):
    listed = products()
    assert missed(shop, listed, "type") == []
    assert missed(shop, [p for p in listed[::20] if "invented" in p.group], "none") == []
    unclear = [product for product in listed if "invented" not in product.group]
    wrong = Counter(product.group for product in missed(shop, unclear, "subject"))
    assert all(2 * wrong[group] < n for group, n in Counter(p.group for p in unclear).items())
    assert links(shop, NEWS)["Paris"] == "Paris"


@pytest.mark.xfail(strict=True, reason='The tagger takes "Focus" for a name, which has no rival.')
def test_news_has_no_products(shop):
    assert not any(PREFIX in iri for iri in links(shop, NEWS).values())


@pytest.mark.parametrize(
    ("text", "name", "entity"),
    [
        ("The Paris sofa is on sale.", "Paris", "urn:own:sofa"),
        ("They have a sofa called Paris.", "Paris", "urn:own:sofa"),
        ("The Paris has soft seats, linen upholstery and oak legs.", "Paris", "urn:own:sofa"),
        ("Obama flew to Paris on Monday.", "Paris", "Paris"),
        ("We send our sofas with linen upholstery and oak legs to Paris.", "Paris", "Paris"),
        ("Paris Hilton bought a sofa with linen upholstery.", "Paris Hilton", "Paris_Hilton"),
        ("i keep my notes in the flow app", "flow", "urn:own:app"),
        ("The flow of the river slowed.", "flow", None),
        pytest.param(
            "Capital Flows rose in May.",
            "Flows",
            None,
            marks=pytest.mark.xfail(strict=True, reason="The ranker takes it for the app."),
        ),
        ("It is what It is.", "It", None),
        ("She wears the It perfume.", "It", "urn:own:it"),
        ("My inbox is full.", "inbox", None),
        ("Put it in box trays.", "in box", None),
        ("is the zorvex xr200 any good?", "zorvex xr200", "urn:own:drill"),
        ("See https://shop.example/zorvex-xr-200 now.", "zorvex-xr-200", None),
        ("Rain causes soil erosion.", "soil erosion", "urn:own:term"),
        ("We study soil, erosion and rain.", "soil, erosion", None),
        ("I bought a Quavex.", "Quavex", "urn:own:hit"),
        ("I bought a Quavex lamp.", "Quavex", "urn:own:rare"),
        ("The Quavex gives a bright light on my desk.", "Quavex", "urn:own:rare"),
        ("We buy from Blauriese.", "Blauriese", "IBM"),
        ("Ysolde Brankovitz called. Brankovitz was late.", "Brankovitz", "urn:own:ada"),
    ],
)
def test_context_decides(own, text, name, entity):
    assert links(own, text).get(name) == entity


def test_only_a_distinctive_name_is_listed_in_its_other_number(own):
    rows = own.pack.kb.added_names.lookup(["flow", "flows", "soilerosions"])
    assert sorted(set(rows.query.tolist())) == [0, 2]


def test_the_service_gives_your_iri_of_a_merged_entity(own):
    client = load_app(pack=own.pack.folder).test_client()
    reply = client.post("/annotate", json={"documents": [{"text": "We buy from IBM."}]}).json
    (found,) = reply["documents"][0]["annotations"]
    assert (found["entity"], found["same_as"]) == (DBPEDIA + "IBM", ["urn:own:ibm"])


def test_given_spans_and_types(own):
    text = "Ysolde Brankovitz sold a Zorvex XR-200 and the Paris sofa."
    found = own.link(text, [(0, 17), (25, 38), (47, 52)]).annotations
    assert [(a.entities[0], *a.types) for a in found] == [
        ("urn:own:ada", "PER"),
        ("urn:own:drill", "PowerDrill"),
        ("urn:own:sofa", "sofa"),
    ]
    assert all(a.candidates[0].entities == a.entities and 0.5 < a.confidence <= 1 for a in found)


def test_documents_in_one_call_do_not_see_each_other(own):
    texts = ["Go with the flow", "app stores love Paris", "sofa seats, linen", "a zorvex", "xr 200"]
    documents = [Document(str(n), text) for n, text in enumerate([*texts, "", "\ud800 quavex"])]
    assert own.annotate(documents) == [own.annotate([one])[0] for one in documents]


@pytest.mark.parametrize(
    "stages", [{"detector": "dictionary"}, {"selector": "paper"}, {"disambiguator": "prior"}]
)
def test_other_stages_take_the_catalogue_too(own, stages):
    found = links(own.variant(**stages), "A zorvex xr-200 went from Oslo in the flow of goods.")
    assert found == {"zorvex xr-200": "urn:own:drill", "Oslo": "Oslo"}


def test_other_texts_are_linked_as_before(own, linker):
    text = "Marie Curie left Warsaw, and Microsoft opened an office in Berlin."
    assert own.link(text) == linker.link(text)


@pytest.mark.parametrize(
    "same", ["Q142", "France", "French Republic", "https://en.wikipedia.org/wiki/France"]
)
def test_the_same_entity_is_merged(added, tiny, same):
    pack = added(f"id,name,aliases,same_as\nurn:own:1,France,Hexagon,{same}")
    iris = (*tiny.equivalents(DBPEDIA + "France"), "urn:own:1")
    assert len(pack.kb) == len(tiny.kb)
    assert pack.equivalents("urn:own:1") == pack.equivalents(DBPEDIA + "France")
    assert pack.equivalents("urn:own:1")[:3] == iris
    assert pack.candidate_count("France") == pack.candidate_count("Hexagon") == 1


def test_an_article_known_only_by_its_title_is_merged_too(added):
    linker = Linker(added("id,name,same_as\nurn:own:1,Lamar County,Lamar County"))
    (found,) = linker.link("He lives in Lamar County.").annotations
    assert [c.entities for c in found.candidates] == [(DBPEDIA + "Lamar_County", "urn:own:1")]


def test_two_titles_in_one_same_as_become_one_entity(added, tiny):
    pack = added("id,name,same_as\nurn:a,Zorvex,France|Texas")
    iris = (*tiny.equivalents(DBPEDIA + "France"), DBPEDIA + "Texas", "urn:a")
    assert pack.equivalents(DBPEDIA + "Texas") == pack.equivalents(DBPEDIA + "France") == iris
    found = Linker(pack).link("Zorvex, France and Texas", [(0, 6), (8, 14), (19, 24)])
    assert [annotation.entities for annotation in found.annotations] == [iris] * 3


def test_an_article_that_the_pack_lacks_is_answered_as_wikipedias(added):
    linker = Linker(added("id,name,same_as\nurn:a,Zorvex,https://en.wikipedia.org/wiki/Zorvex_Ltd"))
    (found,) = linker.link("I like Zorvex.").annotations
    assert found.entities == (DBPEDIA + "Zorvex_Ltd", "urn:a")


def test_a_merged_term_is_found_in_lower_case(added):
    linker = Linker(added("id,name,same_as\nurn:a,texas instruments,Texas Instruments"))
    assert links(linker, "They sell texas instruments.") == {
        "texas instruments": "Texas_Instruments"
    }


def test_entries_that_are_the_same_as_each_other_are_one(added, caplog):
    pack = added("id,name,same_as\nurn:a,Zorvex,Q999\nurn:b,Zorvex,urn:c\nurn:c,Quavex,Q999")
    assert pack.candidate_count("Zorvex") == 1
    assert pack.equivalents("urn:b")[:3] == ("urn:a", "urn:b", "urn:c")
    assert "Not merged" in caplog.text and "another entry, by their same-as: urn:b" in caplog.text


def test_a_name_of_symbols_is_warned_of_and_harms_no_other(added, caplog):
    linker = Linker(added('id,name,aliases\nurn:a,Zorvex,™\nurn:b,€,"🙂, 🙂"'))
    assert "no name has a letter: urn:b (1 in all)" in caplog.text
    assert links(linker, "Yes, a zorvex costs 5 €.") == {"zorvex": "urn:a"}
    assert links(linker, "") == links(linker, "🙂") == {}


def test_any_names_give_ordered_spans_in_any_text(pack):
    names = ["C++", "a&b", "&", "½", "ⅷ", "é\u0301", "ʼ", "(a)", "a, 1", "東京", "a €", ";a", "#a"]
    with writing(pack, Manifest(), base=pack, only_adds=True) as draft:
        write_additions([Entry(f"urn:{n}", name) for n, name in enumerate(names)], draft)
    linker = Linker.load(pack)

    @settings(max_examples=60, deadline=None)
    @given(st.lists(st.sampled_from([*names, *" \n.,()A"]), max_size=8).map("".join))
    def check(text):
        spans = [found.span for found in linker.link(text).annotations]
        offsets = [0, *(offset for span in spans for offset in span), len(text)]
        assert offsets == sorted(offsets) and all(start < end for start, end in spans)

    check()


def test_adding_again_updates_keeps_or_replaces(added):
    added("id,name\nurn:a,Zorvex\nurn:b,Quavex")
    pack = added("id,name\nurn:b,Quavex Two\nurn:c,Belmox")
    assert [entry.name for entry in stored_entries(pack.folder)] == [
        "Zorvex",
        "Quavex Two",
        "Belmox",
    ]
    assert pack.candidate_count("Quavex") == 0
    pack.manifest.verify(pack.folder)
    assert stored_entries(added("id,name\nurn:d,D1", "--replace").folder) == [Entry("urn:d", "D1")]


def test_a_spreadsheets_file_builds_the_same_pack(added):
    assert added(CLEAN).manifest == added(SPREADSHEET).manifest


def test_nothing_is_overwritten_by_accident(pack, tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.encode())
    assert "Give --out" in add(tmp_path / "a.csv").output
    assert "Give --out" in add(tmp_path / "a.csv", "--pack", BUNDLED).output
    assert "would be lost" in add(tmp_path / "a.csv", "--out", pack).output
    assert add(tmp_path / "a.csv", "--out", pack, "--overwrite").exit_code == 0


def test_a_release_without_catalogues_cannot_misread_the_pack(added, tiny):
    assert (tiny.manifest.format_version, added(CLEAN).manifest.format_version) == (3, 3)


def test_the_language_decides_the_dbpedia_host(pack, added):
    with writing(pack, Manifest(language="de"), base=pack):
        pass
    assert json.loads((pack / "manifest.json").read_text())["format_version"] == 3
    linker = Linker(added("id,name,same_as\nurn:a,Zorvex,https://de.wikipedia.org/wiki/Texas"))
    assert links(linker, "Zorvex has Lamar County.") == {
        "Zorvex": "http://de.dbpedia.org/resource/Texas",
        "Lamar County": "http://de.dbpedia.org/resource/Lamar_County",
    }
    assert linker.pack.equivalents(DBPEDIA + "Texas") == ()


@pytest.mark.parametrize("stages", [{}, {"selector": "paper"}, {"detector": "dictionary"}])
def test_a_pack_from_a_catalogue_alone(tiny, tmp_path, stages):
    manifest = Manifest(ranker_features=tiny.manifest.ranker_features)
    with writing(tmp_path / "alone", manifest) as draft:
        for pattern in ("*.onnx", "tokenizer.json", "piece_*", "word*"):
            for path in tiny.folder.glob(pattern):
                shutil.copy(path, draft)
        write_additions([Entry("urn:a", "Zorvex"), Entry("urn:b", "Paris", type="sofa")], draft)
    found = links(Linker.load(tmp_path / "alone", **stages), "Obama has a zorvex and a Paris sofa.")
    assert (found["zorvex"], found["Paris"]) == ("urn:a", "urn:b")
    assert "notInWiki" in found.get("Obama", "notInWiki")


def test_info_shows_the_catalogue(added):
    folder = str(added("id,name\nurn:a,Paris").folder)
    summary, paris = (
        CliRunner().invoke(main, ["pack", "info", *name, "--pack", folder]).output
        for name in ((), ("Paris",))
    )
    assert "Added     1 from catalogues, and 0 merged" in summary and "Catalogue a.csv" in summary
    assert "urn:a  (catalogue)\n" in paris
