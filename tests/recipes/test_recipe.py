"""The whole recipe of the bundled pack, on a miniature of its data."""

import logging
import re
from dataclasses import replace

import pytest

from recipes.english.__main__ import build
from recipes.english.data import Data
from recipes.english.settings import MINILM, Settings
from rel_gerbil import Linker
from rel_gerbil.entities import DBPEDIA
from rel_gerbil.errors import InputError, PackError
from rel_gerbil.linker.backends.learned.features import all_features
from rel_gerbil.pack.manifest import Manifest, writing
from rel_gerbil.training import ranker
from rel_gerbil.training.encoder import losses, windows
from tests.recipes.miniature import write_miniature

SMALL = Settings(
    teacher=MINILM,
    teacher_passes=3,
    full_encoder_passes=0.35,
    small_encoder_passes=0.25,
    small_encoder_share=0.7,
    tuning_passes=0.1,
    ranker_passes=2,
    # The miniature is so easy that the ranker doubts nothing in it.
    doubtful_below=1.01,
    ment_norm_passes=1,
    paper_passes=1,
)


@pytest.fixture(scope="module")
def built(tmp_path_factory, need_model):
    need_model(MINILM.name)
    folder = tmp_path_factory.mktemp("recipe")
    sources = write_miniature(folder)

    def run(settings=SMALL, out=folder / "pack", **options):
        with pytest.MonkeyPatch.context() as patch:
            # So few examples give enough steps only in small batches.
            for module in (windows, losses):
                patch.setattr(module, "BATCH_PIECES", 250)
            patch.setattr(ranker, "_BATCH", 32)
            build(Data(*sources), settings, out.parent / "work", out, **options)

    run()
    run.sources, run.pack, run.linker = sources, folder / "pack", Linker.load(folder / "pack")
    return run


@pytest.mark.parametrize("stages", [{}, {"disambiguator": "local"}, {"selector": "paper"}], ids=str)
def test_the_pack_links(built, stages):
    linker = built.linker.variant(**stages)
    found = linker.link("Lise Meitner moved to Oslo.").annotations
    assert [(a.span, a.title, a.qid) for a in found] == [
        ((0, 12), "Lise Meitner", None),
        ((22, 26), "Oslo", "Q585"),
    ]
    assert linker.pack.manifest.ranker_features == all_features()


def test_every_source_reaches_the_knowledge_base(built):
    pack = built.linker.pack
    for former, title in {
        "Wien": "Vienna",
        "Rutherford_Laboratory": "Rutherford_Appleton_Laboratory",
    }.items():
        assert pack.equivalents(DBPEDIA + former) == (DBPEDIA + title,)
    for name in ("Zorvex", "Kristiania", "Madame Curie", "Lutetia", "City of Light"):
        assert pack.candidate_count(name) == 1
    assert pack.equivalents(DBPEDIA + "Rome") == (DBPEDIA + "Rome",)  # Its QID is too doubtful.
    assert "lamar county" in pack.kb.other_titles


def test_no_held_out_text_is_learned_from(built):
    data = Data(*built.sources)
    texts = [document.text for corpus in data.corpora.values() for document in corpus]
    texts += [paragraph.text for page in data.pages for paragraph in page.paragraphs]
    assert "Niels Bohr says " in texts
    assert not [text for text in texts if "barley" in text or "rain today" in text]
    assert built.linker.pack.kb.lookup(["Quorn Valley"]).weight.sum() == 0


def test_a_missing_test_set_stops_the_build(tmp_path):
    data, written = write_miniature(tmp_path)
    (data / "suite/test/kore50.jsonl").unlink()
    with pytest.raises(InputError, match=r"lacks suite/test/kore50\.jsonl"):
        build(Data(data, written), SMALL, tmp_path / "work", tmp_path / "pack")


def test_only_a_step_whose_settings_changed_runs_again(built, caplog):
    with caplog.at_level(logging.INFO, "rel_gerbil"):
        built(replace(SMALL, paper_passes=2), until="paper")
    assert re.findall(r"Building: (\S+)", caplog.text) == ["paper"]


def test_a_pack_is_built_around_the_encoder_of_another(built, tmp_path):
    built(out=tmp_path / "pack", encoder_from=built.pack)
    assert not (tmp_path / "work/teacher").exists()
    earlier, linker = built.linker.pack.manifest, Linker.load(tmp_path / "pack")
    manifest = linker.pack.manifest
    assert manifest.files.keys() == earlier.files.keys()
    for name in ("encoder.onnx", "piece_vectors.npy", "word_vectors.npy", "entity_vectors.npy"):
        assert manifest.files[name] == earlier.files[name]
    (command,) = earlier.commands
    assert manifest.commands == [command, f"{command} --encoder-from PACK"]
    found = linker.link("Lise Meitner moved to Oslo.").annotations
    assert [a.title for a in found] == ["Lise Meitner", "Oslo"]


def test_a_pack_without_an_encoder_cannot_give_one(built, tmp_path):
    with writing(tmp_path / "bare", Manifest(), base=built.pack) as draft:
        (draft / "encoder.onnx").unlink()
    with pytest.raises(PackError, match=r"has no file encoder\.onnx"):
        built(out=tmp_path / "pack", encoder_from=tmp_path / "bare")
