import csv
import os
import re

import pytest
from click.testing import CliRunner

from rel_gerbil import Annotation, Document, read_corpus
from rel_gerbil.cli import main
from rel_gerbil.corpora import lines
from rel_gerbil.entities import entity_iri
from tests.servers import ROOT

SHORT = ROOT / "nif_fixtures/benchmark/short.ttl"


def convert(*arguments):
    return CliRunner().invoke(main, ["convert", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.xz", "a.ttl.gz", "a.nt", "a.rdf", "a.jsonld"])
def test_the_suffix_chooses_the_format_and_nothing_is_lost(tmp_path, name):
    assert "Wrote 20 documents with 40 mentions" in convert(SHORT, tmp_path / name).stderr
    assert read_corpus(tmp_path / name) == read_corpus(SHORT)


def test_a_split_to_standard_output(tmp_path):
    (tmp_path / "a.tsv").write_text("-DOCSTART- (1 A)\nRain\n-DOCSTART- (2testb B)\nSun\n.\n")
    expected = '{"id":"2testb","text":"Sun.","annotations":[]}\n'
    assert convert(f"{tmp_path}/a.tsv:testb").stdout == expected
    assert convert(tmp_path / "a.tsv", "--split", "testb").stdout == expected
    assert 'nif:isString "Rain"' in convert(tmp_path / "a.tsv", "--to", "nif").stdout


def test_a_pipe_or_a_link_is_written_through(tmp_path):
    corpus, pipe, link, target = (tmp_path / f"{name}.jsonl" for name in "abcd")
    corpus.write_bytes(line := b'{"id":"1","text":"Rain.","annotations":[]}\n')
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        convert(corpus, pipe)
        assert reader.read() == line
    link.symlink_to(target)
    convert(corpus, link)
    assert link.is_symlink() and target.read_bytes() == line


def test_every_fault_is_listed(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text":"a","annotations":[{"start":0,"end":9}]}\n' * 5)
    assert convert(tmp_path / "a.jsonl").stderr.count("0-9 is empty or outside the text") == 5


def test_refusals_leave_files_alone(tmp_path):
    path = tmp_path / "a.ttl"
    path.write_bytes(SHORT.read_bytes())
    assert "is also the input" in convert(path, path).stderr
    assert "names no format" in convert(path, tmp_path / "a.xls").stderr
    assert "There is no corpus at" in convert(tmp_path / "b.ttl").stderr
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("corpus", ["aida:testb", "msnbc", "wned-wiki", "oke-2016"])
def test_real_corpora_keep_their_spans_as_nif(shared, tmp_path, corpus):
    def spans(name):
        assert convert(f"{shared}/data/corpora/{corpus}", tmp_path / name).exit_code == 0
        documents = read_corpus(tmp_path / name)
        return [(own.id, own.text, sorted(own.spans())) for own in documents]

    assert spans("a.ttl") == spans("a.jsonl")


def labelled(path, *texts):
    """A corpus from texts with mentions written as [name|entity]."""
    documents = []
    for number, marked in enumerate(texts):
        text, annotations = "", []
        for before, name, entity in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", marked, re.S):
            text += before + name
            if name:
                iris = tuple(map(entity_iri, entity.split("=")))
                annotations.append(Annotation(len(text) - len(name), len(text), iris))
        documents.append(Document(str(number), text, tuple(annotations)))
    path.write_bytes(lines.write(documents))
    return path


def test_an_earlier_conversion_is_replaced_and_keeps_its_mode(tmp_path):
    target = labelled(tmp_path / "b.jsonl", "[Oslo|Bergen] is cold.")
    target.chmod(0o600)
    source = labelled(tmp_path / "a.jsonl", "[Oslo|Oslo] is cold.", "Rain.")
    assert convert(source, target).exit_code == 0
    assert read_corpus(target) == read_corpus(source)
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "content", "loss"),
    [
        ("b.jsonl", '{"text": "Rome", "annotations": [{"entities": ["Rome"]}]}', "1 other doc"),
        ("b.jsonl", '{"id": "0", "annotations": [{"entities": ["Rome"]}]}', "1 other doc"),
        ("b.jsonl", '{"text":"Oslo is cold.","annotations":[],"request":"7"}', "recorded answers"),
        ("b.csv", "name,entity,context\r\nOslo,Oslo,\r\nIda,NIL,\r\n", "1 other rows"),
        ("b.gs", "1\t0\t4\tNIL1", "other data"),
    ],
)
def test_other_data_is_replaced_only_on_request(tmp_path, name, content, loss):
    (target := tmp_path / name).write_bytes(content.encode())
    arguments = [labelled(tmp_path / "a.jsonl", "[Oslo|Oslo] is cold."), target]
    arguments += ["--to", "lines"] if name == "b.gs" else []
    refused = convert(*arguments)
    assert refused.exit_code == 1 and loss in refused.stderr and "--overwrite" in refused.stderr
    assert target.read_bytes() == content.encode()
    assert convert(*arguments, "--overwrite").exit_code == convert(*arguments).exit_code == 0
    assert target.read_bytes() != content.encode()


def test_the_output_may_not_lie_in_the_corpus_folder(tmp_path):
    labelled(tmp_path / "a.jsonl", "Rain.")
    assert "inside the input" in convert(tmp_path, tmp_path / "b.ttl", "--overwrite").stderr


@pytest.mark.parametrize(("name", "separator"), [("o.csv", ","), ("o.tsv", "\t")])
def test_labelled_texts_become_overrides(tmp_path, name, separator):
    corpus = labelled(
        tmp_path / "a.jsonl",
        "[Ida\nVik|NIL] saw the museums of [Paris|Paris=Q90].",
        "[Paris|Q90] has museums, says [=Acme|https://shop.example/1] in [Oslo |Q585].",
        "She saw the rodeo in [Paris|Paris, Texas], a dusty little town in Texas.",
        "Texas is hot, and so is [Paris|Paris, Texas].",
        "[Paris|Paris] has [Nice|Nice] museums.",
        "[Paris|Paris (mythology)] judged [Hera|Hera]kles.",
    )
    result = convert(corpus, tmp_path / name)
    assert "Left out 1 mention without" in result.stderr and "Wrote 7 overrides" in result.stderr
    with (tmp_path / name).open(newline="") as file:
        assert list(csv.reader(file, delimiter=separator)) == [
            ["name", "entity", "context"],
            ["'=Acme", "https://shop.example/1", ""],
            ["Ida Vik", "NIL", ""],
            ["Nice", "Nice", ""],
            ["Oslo", "Q585", ""],
            ["Paris", "Paris", ""],
            ["Paris", "Paris, Texas", "Texas|rodeo|dusty"],
            ["Paris", "Paris (mythology)", "judged|Herakles"],
        ]


def test_what_a_table_of_overrides_cannot_say_is_reported(tmp_path):
    corpus = labelled(tmp_path / "a.jsonl", "[Java|Java] and [Java|Java] export [Java|Coffee].")
    result = convert(corpus, "--to", "overrides")
    assert result.stdout.split() == ["name,entity,context", "Java,Java,"]
    assert "'Java' means Coffee in 1 texts that no word tells" in result.stderr
    assert "there are none" in convert(labelled(corpus, "Rain."), "--to", "overrides").stderr
