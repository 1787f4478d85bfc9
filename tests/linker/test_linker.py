from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rel_gerbil import Document, Linker
from rel_gerbil.entities import NIL, title_of
from rel_gerbil.errors import ConfigError, InputError
from rel_gerbil.linker.encoder import TYPES

NEWS = "Angela Merkel met Emmanuel Macron in Berlin on Monday. Merkel then flew to Canada. "
VARIANTS = [
    {},
    {"disambiguator": "local"},
    {"disambiguator": "prior"},
    {"selector": "paper"},
    {"selector": "paper", "disambiguator": "local"},
]
WORDS = ["Oslo", "New York", "Obama", "of", "and", "3", "😀", "é", "İ", "ß", "\u200c", "\ud800"]
# Names that would reach each other across documents: by coreference, a comma or a shared word.
PHRASES = [*WORDS, NEWS, "Serena Williams ", "Williams won ", "Troy", ",", " Ohio ", "#", "\n", " "]
TEXTS = st.lists(
    st.sampled_from([*WORDS, " ", " ", "\r\n", "\x00", ".", "-"]) | st.text(max_size=3)
)


def links(document):
    return {document.text[a.start : a.end]: title_of(a.entities[0]) for a in document.annotations}


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_each_variant_links_news(linker, settings):
    document = linker.variant(**settings).link(NEWS)
    assert links(document) == {
        "Angela Merkel": "Angela Merkel",
        "Emmanuel Macron": "Emmanuel Macron",
        "Berlin": "Berlin",
        "Merkel": "Angela Merkel",
        "Canada": "Canada",
    }
    assert [a.types[0] for a in document.annotations] == ["PER", "PER", "LOC", "PER", "LOC"]
    least = 0.2 if settings.get("disambiguator") == "prior" else 0.5
    assert all(
        least < a.confidence <= 1 and a.mention_confidence > 0.5 for a in document.annotations
    )


@pytest.mark.parametrize(
    ("text", "name", "title"),
    [
        ("Mercury is the planet closest to the Sun.", "Mercury", "Mercury (planet)"),
        ("Mercury sang with Brian May in Queen.", "Mercury", "Freddie Mercury"),
        ("She grew up in Paris, Texas.", "Paris, Texas", "Paris, Texas"),
        ("She grew up in Paris, France.", "Paris", "Paris"),
        ("Apple shares rose after the iPhone launch.", "Apple", "Apple Inc."),
        ("Georgia borders Armenia and Azerbaijan.", "Georgia", "Georgia (country)"),
        (
            "The Asian Development Bank met. ADB said no more.",
            "ADB",
            "Asian Development Bank",
        ),
        ("cheap flights from london to new zealand", "new zealand", "New Zealand"),
        ("OBAMA VISITS JAPAN FOR TALKS", "JAPAN", "Japan"),
        ("Great day out in #NewYork with friends", "NewYork", "New York City"),
        ("Great day out in #LosAngeles with friends", "LosAngeles", "Los Angeles"),
        ("New York City Ballet toured.", "New York City Ballet", "New York City Ballet"),
        ("We love Rome😀", "Rome", "Rome"),
    ],
)
def test_context_and_form(linker, text, name, title):
    assert links(linker.link(text))[name] == title


@pytest.mark.parametrize("text", ["", " \n", "?!"])
def test_nothing_to_link(linker, text):
    assert linker.link(text).annotations == ()


def test_an_unknown_name_is_nil(linker):
    (person, city) = linker.link("Zorvath Quillibrand moved to Leeds.").annotations
    assert person.entities == (NIL + "Zorvath_Quillibrand",)
    assert person.types == ("PER",)
    assert title_of(city.entities[0]) == "Leeds"


def test_the_bundled_weights_work_on_another_knowledge_base(tiny):
    linker = Linker(tiny)
    assert links(linker.link("Paris is the capital of France."))["Paris"] == "Paris"
    assert links(linker.link("The prince Paris fled from Troy."))["Paris"] == "Paris (mythology)"


@pytest.mark.parametrize("shift", range(0, 140, 7))
def test_no_window_cuts_a_mention(linker, shift):
    text = "so " * shift + "They wrote to the Massachusetts Institute of Technology that day. " * 30
    names = [text[a.start : a.end] for a in linker.link(text).annotations]
    assert names == ["Massachusetts Institute of Technology"] * 30


def test_a_long_text_is_linked_to_its_end(linker):
    text = NEWS * 300 + "We saw Oslo."
    annotations = linker.link(text).annotations
    assert len(annotations) == 5 * 300 + 1
    assert annotations[-1].span == (len(text) - 5, len(text) - 1)


@given(TEXTS.map("".join))
def test_found_spans_are_ordered_parts_of_the_untouched_text(linker, text):
    document = linker.link(text)
    assert document.text == text
    bounds = [offset for span in document.spans() for offset in span]
    assert bounds == sorted(bounds)
    for annotation in document.annotations:
        assert annotation.types[0] in TYPES
        assert 0 <= annotation.confidence <= 1
        assert not text[annotation.start].isspace() and not text[annotation.end - 1].isspace()


@pytest.mark.parametrize("variant", [{}, {"selector": "paper"}], ids=str)
@settings(max_examples=50)
@given(text=TEXTS.map("".join).filter(bool), data=st.data())
def test_given_spans_are_answered_exactly(linker, variant, text, data):
    offsets = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True)
    spans = data.draw(st.lists(offsets.map(sorted).map(tuple), max_size=8))
    answer = linker.variant(**variant).link(text, spans)
    assert answer.spans() == spans
    assert all(annotation.entities for annotation in answer.annotations)


def test_given_spans_get_the_context_of_other_mentions(linker):
    text = "Serena Williams won again. Williams thanked her coach."
    assert links(linker.link(text, [(27, 35)])) == {"Williams": "Serena Williams"}


@pytest.mark.parametrize("span", [(-1, 2), (2, 2), (3, 1), (0, 99)])
def test_a_bad_span_is_refused(linker, span):
    with pytest.raises(InputError, match="code points"):
        linker.link("Oslo", [span])


def test_an_unknown_setting_lists_the_known(linker):
    with pytest.raises(ConfigError, match="learned, paper"):
        linker.variant(selector="best")


def test_an_answer_depends_on_no_batch_or_thread(linker):
    documents = [Document(str(n), NEWS[: 30 + 9 * n] * n) for n in range(6)]
    alone = [linker.annotate([document])[0] for document in documents]
    assert linker.annotate(documents[::-1]) == alone[::-1]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda d: linker.annotate([d])[0], documents)) == alone


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(PHRASES), max_size=12).map("".join), max_size=20))
def test_documents_read_together_get_the_answers_of_each_alone(linker, texts):
    documents = [Document(str(n), text) for n, text in enumerate(texts)]
    alone = [linker.annotate([document])[0] for document in documents]
    assert linker.annotate(documents) == alone
    given = [replace(document, annotations=document.annotations[::2]) for document in alone]
    assert linker.disambiguate(given) == [linker.disambiguate([document])[0] for document in given]


def test_an_address_is_no_mention_and_moves_none(linker):
    text = "See https://example.org/Paris/Texas?in=Oslo for flights to Bergen."
    assert links(linker.link(text)) == {"Bergen": "Bergen"}


@pytest.mark.parametrize(("device", "remedy"), [("gpu", "cpu, cuda"), ("cuda", "onnxruntime-gpu")])
def test_a_device_that_is_not_there_is_refused(device, remedy):
    if device == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("This onnxruntime has CUDA.")
    with pytest.raises(ConfigError, match=remedy):
        Linker.load(device=device)
