from itertools import product

import numpy as np
import pytest
import torch

from rel_gerbil.linker.backends import Mentions
from rel_gerbil.linker.backends.learned.block import blocks_of
from rel_gerbil.linker.backends.learned.features import all_features, ranker_inputs
from rel_gerbil.linker.backends.learned.ranker import UNLISTED_FEATURES
from rel_gerbil.linker.backends.learned.shortlist import LearnedShortlist
from rel_gerbil.linker.runtime import Model
from rel_gerbil.training.export import export, load_weights
from rel_gerbil.training.ment_norm import PaperMentNorm, RankedMentNorm, propagate
from rel_gerbil.training.ranker import RankerExamples, RankerModel, calibrate
from rel_gerbil.training.tensors import as_tensors

TEXTS = [
    "Obama flew from Paris to Oslo with Merkel.",
    "Oslo",
    "Zzyzxq Vrrk left.",
    "Ajax beat Porto in Lisbon, and Xqzvt beat Celtic in the Champions League. " * 3,
]


@pytest.mark.parametrize("seed", range(20))
def test_propagation_gives_exact_max_marginals_on_trees(seed):
    random = np.random.default_rng(seed)
    count, slots = random.integers(2, 6), random.integers(2, 4)
    unary = random.normal(size=(count, slots))
    pairs = np.zeros((slots, slots, count, count))
    for child in range(1, count):
        parent, table = random.integers(child), random.normal(size=(slots, slots))
        pairs[:, :, parent, child], pairs[:, :, child, parent] = table, table.T
    exact = np.full(unary.shape, -np.inf)
    mentions = np.arange(count)
    for choice in map(np.array, product(range(slots), repeat=count)):
        together = pairs[choice[:, None], choice, mentions[:, None], mentions].sum() / 2
        total = unary[mentions, choice].sum() + together
        exact[mentions, choice] = np.maximum(exact[mentions, choice], total)
    found = propagate(torch.tensor(unary), torch.tensor(pairs), loops=100)
    assert np.allclose(found.log_softmax(1), torch.tensor(exact).log_softmax(1), atol=1e-6)


def test_propagation_finds_the_best_choice_on_a_loop():
    """Each mention alone prefers its first candidate; only all three together prefer the second."""
    unary = torch.tensor([[0.6, 0.0]] * 3)
    pairs = torch.zeros(2, 2, 3, 3)
    pairs[1, 1] = 1 - torch.eye(3)
    assert propagate(unary, pairs, loops=10).argmax(1).tolist() == [1, 1, 1]
    assert propagate(unary, pairs / 10, loops=10).argmax(1).tolist() == [0, 0, 0]


def mentions(linker):
    for text in TEXTS:
        read = linker.read(text)
        yield [Mentions.of(read, linker.detector.detect(read))]


def ment_norm_inputs(shortlist):
    if isinstance(shortlist, LearnedShortlist):
        return shortlist.inputs(shortlist.doubtful(None))._asdict()
    return shortlist.inputs._asdict()


def assert_exports(model, inputs, path):
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    export(model.eval(), inputs[0], path)
    session = Model(path)
    for sample in inputs:
        served = session.run(sample)
        expected = model(**as_tensors(sample))
        expected = expected if isinstance(expected, tuple) else [expected]
        for one, other in zip(served, expected, strict=True):
            assert np.allclose(one, other.detach(), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize(("selector", "loops"), [("learned", 4), ("paper", 10), ("paper", 0)])
def test_ment_norm_exports_for_any_number_of_mentions(linker, tmp_path, selector, loops):
    backend = linker.variant(selector=selector).backend
    inputs = [ment_norm_inputs(next(backend.candidates(one))) for one in mentions(linker)]
    torch.manual_seed(0)
    kind = RankedMentNorm if selector == "learned" else PaperMentNorm
    model = kind(128, features=inputs[0]["features"].shape[2], loops=loops)
    assert_exports(model, inputs, tmp_path / "model.onnx")


def test_the_ranker_exports_for_any_number_of_mentions_and_can_be_read_back(linker, tmp_path):
    blocks = (next(blocks_of(linker.pack.kb, one)) for one in mentions(linker))
    inputs = [ranker_inputs(block, all_features()) for block in blocks]
    torch.manual_seed(0)
    model, again = RankerModel(inputs[0]), RankerModel(inputs[0])
    assert_exports(model, [sample._asdict() for sample in inputs], tmp_path / "model.onnx")
    load_weights(again, tmp_path / "model.onnx")
    assert all(map(torch.equal, model.parameters(), again.parameters()))


def test_no_feature_of_a_text_depends_on_the_texts_beside_it(linker):
    documents = [one for (one,) in mentions(linker) if len(one.spans) < 12] * 2
    (block,) = blocks_of(linker.pack.kb, documents)
    together = ranker_inputs(block, all_features())
    blocks = (next(blocks_of(linker.pack.kb, [document])) for document in documents)
    alone = [ranker_inputs(block, all_features()) for block in blocks]
    assert len(alone) > 2
    for name in ("features", "mention_features", "contexts"):
        joined = np.concatenate([getattr(inputs, name) for inputs in alone])
        assert np.array_equal(getattr(together, name), joined), name


def test_the_inputs_of_stored_models_keep_their_shapes(linker):
    """Packs of formats 1 and 2 hold rankers and disambiguators that were traced with these."""
    one = next(mentions(linker))
    ranker = ranker_inputs(next(blocks_of(linker.pack.kb, one)), UNLISTED_FEATURES)._asdict()
    stored = {"features": (68,), "choices": (30,), "mention_features": (31,), "contexts": (7, 128)}
    assert {name: ranker[name].shape[1:] for name in stored} == stored
    ment_norm = ment_norm_inputs(next(linker.backend.candidates(one)))
    stored = {"features": (6, 19), "window": (100,), "mentions": (384,)}
    assert {name: ment_norm[name].shape[1:] for name in stored} == stored


def test_ment_norm_leaves_the_mentions_alone_of_which_the_ranker_is_sure(linker, monkeypatch):
    (one,) = list(mentions(linker))[-1]
    shortlist = next(linker.backend.candidates([one]))
    sureness = shortlist.probabilities.max(axis=1)
    monkeypatch.setattr(linker.backend, "_doubtful_below", np.median(sureness))
    ranker_alone = linker.variant(disambiguator="local").backend.score(shortlist)
    pairs = zip(linker.backend.score(shortlist), ranker_alone, strict=True)
    changed = [row for row, (both, alone) in enumerate(pairs) if both != alone]
    assert changed == np.flatnonzero(sureness < np.median(sureness)).tolist()
    assert 1 < len(changed) < len(ranker_alone)


def test_calibration_finds_the_temperature_at_which_the_labels_were_drawn(linker):
    block = next(blocks_of(linker.pack.kb, next(mentions(linker))))
    inputs = ranker_inputs(block, linker.pack.manifest.ranker_features)
    counts = (inputs.choices >= 0).sum(axis=1)
    arrays = inputs.features, inputs.vectors, counts, inputs.mention_features, inputs.contexts
    examples = RankerExamples(*arrays, counts).take(np.arange(len(counts)).repeat(500))
    load_weights(model := RankerModel(inputs).eval(), linker.pack.file("ranker.onnx"))
    tensors = as_tensors(examples.inputs()._asdict())
    expected = (model.logits(**tensors).detach() / 1.6).softmax(1)
    gold = torch.multinomial(expected, 1, generator=torch.manual_seed(0))[:, 0].numpy()
    calibrate(model, [examples._replace(gold=gold)])
    assert torch.allclose(model(**tensors), expected, atol=0.03)
