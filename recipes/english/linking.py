"""The steps that train the ranker and the disambiguators."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import torch

from recipes.english.data import FOLDS, Data
from recipes.english.linking_examples import SEEN, UNSEEN, Example, FoldExamples, fold_examples
from recipes.english.settings import Settings
from recipes.english.shards import VALIDATION, VARIATIONS
from rel_gerbil.iteration import batched
from rel_gerbil.linker.backends import model_file
from rel_gerbil.linker.backends.learned import DOUBTFUL_BELOW
from rel_gerbil.linker.backends.learned.features import all_features
from rel_gerbil.linker.backends.learned.ranker import Ranker
from rel_gerbil.linker.backends.paper import PaperBackend
from rel_gerbil.pack.manifest import RANKER
from rel_gerbil.progress import tracked
from rel_gerbil.sources.steps import StepFolders
from rel_gerbil.training import learned, paper
from rel_gerbil.training.disambiguator import DisambiguatorExample, train_disambiguator
from rel_gerbil.training.export import export
from rel_gerbil.training.ranker import RankerExamples, RankerModel, calibrate, train_ranker

_SHARDS_PER_POOL = 20
_RANKER_RATE = 3e-3
# How many variations of each corpus go with one pass over Wikipedia's pages. With more, the ranker
# learns the corpora by heart.
_VARIATIONS_PER_PASS = {"written": 2, "aida": 2, "neel": 1, "gum": 1, "chat": 1}
# A ranker makes too few mistakes on its own training data for ment-norm to learn from. So ment-norm
# learns from the answers of two others, each of which has seen only half of the folds.
_HALVES = ((0, 1), (2, 3))


def train_rankers(settings: Settings, folders: StepFolders) -> None:
    """The step `ranker`."""
    shards = folders.inputs["ranker-examples"]
    sample = RankerExamples.load(min(shards.glob(f"{SEEN}-*"))).inputs()
    for name, folds in {
        RANKER: range(FOLDS),
        **{_half_file(half): half for half in _HALVES},
    }.items():
        if not (path := folders.checkpoints / name).exists():
            torch.manual_seed(settings.seed)
            model, checkpoint = RankerModel(sample), path.with_suffix(".pt")
            pools = _pools(shards, folds, settings)
            train_ranker(model, pools, checkpoint, learning_rate=_RANKER_RATE, seed=settings.seed)
            calibrate(model, map(RankerExamples.load, sorted(shards.glob(f"*-{VALIDATION}-*"))))
            export(model, sample._asdict(), draft := path.with_suffix(".draft"))
            draft.rename(path)
        (folders.output / name).hardlink_to(path)


def _half_file(half: tuple[int, ...]) -> str:
    return f"ranker-{'-'.join(map(str, half))}.onnx"


def _pools(
    shards: Path, folds: Sequence[int], settings: Settings
) -> list[Callable[[], RankerExamples]]:
    """Wikipedia gives the bulk. The corpora and the unseen pages weigh more at the end."""
    rng = random.Random(settings.seed)

    def paths(source: str, variation: int = 0) -> list[Path]:
        return sorted(p for fold in folds for p in shards.glob(f"{source}-{fold}-{variation}-*"))

    def corpora(number: int) -> list[Path]:
        chosen = (
            (name, (number * times + n) % VARIATIONS)
            for name, times in _VARIATIONS_PER_PASS.items()
            for n in range(times)
        )
        return [path for pair in chosen for path in paths(*pair)]

    stretches = [
        paths(SEEN) + paths(UNSEEN) + corpora(number) for number in range(settings.ranker_passes)
    ]
    stretches.append(paths(UNSEEN) + corpora(settings.ranker_passes))
    shuffled = (rng.sample(stretch, len(stretch)) for stretch in stretches)
    return [
        partial(_joined, pool)
        for stretch in shuffled
        for pool in batched(stretch, _SHARDS_PER_POOL)
    ]


def _joined(paths: list[Path]) -> RankerExamples:
    return RankerExamples.joined(list(map(RankerExamples.load, paths)))


def train_ment_norm(data: Data, settings: Settings, folders: StepFolders) -> None:
    """The step `ment-norm`: the one behind the ranker."""
    rankers = folders.inputs["ranker"]
    training: list[DisambiguatorExample] = []
    validation: list[DisambiguatorExample] = []
    for fold in range(FOLDS):
        examples = fold_examples(data, fold, folders, settings.seed)
        other_half = next(half for half in _HALVES if fold not in half)
        for part, name in ((training, _half_file(other_half)), (validation, RANKER)):
            ranker = Ranker(rankers / name, all_features())
            for source in _sources(examples, data, 0.3, part is validation):
                part += learned.ment_norm_examples(
                    source.kb,
                    ranker,
                    source.documents,
                    trusts_nil=source.trusts_nil,
                    doubtful_below=settings.doubtful_below,
                )
    model = train_disambiguator(
        learned.new_ment_norm,
        training,
        validation,
        folders.checkpoints / "state.pt",
        epochs=settings.ment_norm_passes,
        seed=settings.seed,
        batch_size=8,
    )
    path = folders.output / model_file("learned", "ment-norm")
    export(model, validation[0].inputs, path, {DOUBTFUL_BELOW: str(settings.doubtful_below)})


def train_paper_models(data: Data, settings: Settings, folders: StepFolders) -> None:
    """The step `paper`: the paper's ment-norm, and its local model."""
    training: list[DisambiguatorExample] = []
    validation: list[DisambiguatorExample] = []
    for fold in range(FOLDS):
        examples = fold_examples(data, fold, folders, settings.seed)
        for part in (training, validation):
            for source in _sources(examples, data, 0.1, part is validation):
                part += paper.ment_norm_examples(PaperBackend(source.kb), source.documents)
    for disambiguator in ("ment-norm", "local"):
        model = train_disambiguator(
            partial(paper.new_ment_norm, disambiguator=disambiguator),
            training,
            validation,
            folders.checkpoints / f"{disambiguator}.pt",
            epochs=settings.paper_passes,
            seed=settings.seed,
            batch_size=4,
        )
        export(model, validation[0].inputs, folders.output / model_file("paper", disambiguator))


def _sources(
    examples: FoldExamples, data: Data, pages: float, validation: bool
) -> Iterator[Example]:
    """The corpora, with AIDA twice in training, and a share of the encoder's unseen pages."""
    yield from tracked(examples.pages(UNSEEN, pages, validation=validation), "selecting")
    for name in (*data.corpora, *["aida"] * (not validation)):
        yield from examples.corpus(name, validation=validation)
