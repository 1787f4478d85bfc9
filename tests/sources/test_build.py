import numpy as np
import pytest

from rel_gerbil.errors import LimitError
from rel_gerbil.sources import graph, store, tabulate, vectors
from rel_gerbil.sources.knowledge import Article, Link, Paragraph
from rel_gerbil.sources.numbering import write_entities
from tests.packs import ARTICLES, tiny_pack

PARAGRAPHS = [
    Paragraph(f"{before} Troy {after}", [Link(len(before) + 1, len(before) + 5, target)])
    for before, after in (("The siege of", "ended"), ("Cowboys near", "ride horses"))
    for target in ("Troy", "Texas", "French Republic", "Nowhere")
]


def test_the_size_of_batches_changes_nothing(tmp_path, monkeypatch):
    whole = tiny_pack(tmp_path / "whole", paragraphs=PARAGRAPHS)
    sizes = (store, "_BATCH"), (tabulate, "_ROWS"), (tabulate, "_PAGES"), (vectors, "_CHUNK")
    for module, name in sizes:
        monkeypatch.setattr(module, name, 2)
    assert tiny_pack(tmp_path / "parts", paragraphs=PARAGRAPHS).manifest == whole.manifest


def test_the_words_around_links_move_a_vector(tmp_path, tiny):
    def likeness(kb):
        horses = kb.words.lookup(np.array(kb.words.numbers("cowboys horses"))).sum(axis=0)
        return kb.vectors_of(np.array([kb.titles["France"]]))[0] @ horses

    assert likeness(tiny_pack(tmp_path / "p", paragraphs=PARAGRAPHS).kb) > likeness(tiny.kb)


def test_the_graph_keeps_the_best_known_pages_and_a_few_for_each_entity(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "GRAPH_PAGES", 3)
    monkeypatch.setattr(graph, "MOST_PAGES", 2)
    pages = [[title, "Troy"] for title in ("List of cities", *ARTICLES)]
    pack = tiny_pack(tmp_path / "pack", page_links=pages)
    sizes = np.diff(np.load(pack.folder / "link_starts.npy")).tolist()
    linked = {pack.kb.title(entity): size for entity, size in enumerate(sizes) if size}
    assert linked == {"France": 1, "Paris": 1, "Texas": 1, "Troy": 2}


def test_a_title_without_a_known_word_has_a_vector_too(tmp_path):
    kb = tiny_pack(tmp_path / "pack", articles={"Qzx": Article()}).kb
    assert kb.is_known(np.arange(len(kb))).tolist() == [True]
    assert kb.vectors_of(np.array([0])).shape == (1, 128)


def test_too_many_titles_for_the_cap_are_refused_with_what_they_need(tmp_path):
    with store.writing_tables(tmp_path / "all") as add:
        add("articles", [1], ["Paris"], [0], [0], [0])
    with pytest.raises(LimitError, match=r"need 0\.4 GB"):
        write_entities(store.Store(tmp_path, memory=10**8), tmp_path, None)


@pytest.mark.parametrize(
    ("title", "names", "others"),
    [
        ("Henry Gates Sr.", ["Gates", "Henry Gates", "H. Gates", "H Gates"], ["Sr."]),
        ("Robert Griffin III", ["Griffin", "Robert Griffin"], ["III", "Griffin III"]),
        ("Charles I of Spain", ["Charles I", "Charles"], ["Spain", "of Spain"]),
    ],
)
def test_a_person_is_listed_under_the_telling_parts_of_the_name(tmp_path, title, names, others):
    kb = tiny_pack(tmp_path / "pack", articles={title: Article(20, person=True)}, anchors=[]).kb
    assert kb.lookup(names + others).query.tolist() == list(range(len(names)))
