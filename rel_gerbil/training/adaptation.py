"""Trains a pack's ranker and ment-norm further, on pages that were set aside from its dump."""

import random
import shutil
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rel_gerbil.errors import PackError
from rel_gerbil.iteration import batched
from rel_gerbil.kb import KnowledgeBase
from rel_gerbil.kb.held_out import Contribution, HeldOutKB
from rel_gerbil.kb.stored import CountsKB
from rel_gerbil.linker.backends import model_file
from rel_gerbil.linker.backends.learned import LearnedBackend, doubtful_below
from rel_gerbil.linker.backends.learned.ranker import Ranker
from rel_gerbil.linker.encoder import Encoder
from rel_gerbil.linker.runtime import Model
from rel_gerbil.pack import Pack
from rel_gerbil.pack.manifest import RANKER
from rel_gerbil.pack.replacing import link_or_copy
from rel_gerbil.progress import tracked
from rel_gerbil.sources.dump.aside import AsidePage
from rel_gerbil.training import learned
from rel_gerbil.training.disambiguator import DisambiguatorExample, can_train, train_disambiguator
from rel_gerbil.training.export import export, load_weights
from rel_gerbil.training.labels import LabelledMentions, all_gold, label
from rel_gerbil.training.ment_norm import MentNorm
from rel_gerbil.training.ranker import RankerExamples, RankerModel, calibrate, train_ranker
from rel_gerbil.training.wikipedia import (
    PARAGRAPHS_PER_DOCUMENT,
    as_document,
    training_view,
    with_later_mentions,
)
from rel_gerbil.wording import counted

MENT_NORM = model_file("learned", "ment-norm")
# Where the pages are divided: those for the ranker, for ment-norm, to calibrate, and to judge.
_CUTS = (0.6, 0.8, 0.88)
_FEWEST_PAGES = 25
# A low rate, so that the ranker keeps what it learned from news, posts and queries.
_LEARNING_RATE = 3e-4
_PAGES_PER_POOL = 500
_SEED = 0


class DumpTrainer:
    """What `pack build --train` adds to a build."""

    files: tuple[str, ...] = (RANKER, MENT_NORM)

    def __init__(self, base: Pack) -> None:
        if not (base.manifest.ranker_features and MENT_NORM in base.manifest.files):
            raise PackError(
                f"{base.folder} lacks a ranker and ment-norm of this release, which --train starts "
                "from. Leave out --pack to start from the bundled models."
            )
        self._features = base.manifest.ranker_features

    def __call__(
        self, pages: list[AsidePage], pack: Path, language: str, output: Path, checkpoints: Path
    ) -> str:
        """Write the new models to `output` if they beat those in `pack`. Return a report."""
        if len(pages) < _FEWEST_PAGES:
            few = counted(len(pages), "page")
            return f"Only {few} could be set aside, too few to train on. The models stay."
        random.Random(_SEED).shuffle(pages)
        cuts = [0, *(int(cut * len(pages)) for cut in _CUTS), len(pages)]
        for_ranker, for_ment_norm, to_calibrate, to_judge = (pages[a:b] for a, b in pairwise(cuts))
        source = _Pages(CountsKB(pack, language), Encoder(pack))
        if not (checkpoints / RANKER).exists():
            self._train_ranker(source, for_ranker, to_calibrate, pack, checkpoints)
        self._train_ment_norm(source, for_ment_norm, to_calibrate, pack, checkpoints)

        held_out = list(source.examples(tracked(to_judge, "judging")))
        old, new = (self._f1(held_out, folder) for folder in (pack, checkpoints))
        if new > old:
            for name in self.files:
                link_or_copy(checkpoints / name, output / name)
        return (
            f"F1 on the links of {len(to_judge):,} held-out pages: {old:.1%} with the given "
            f"models, and {new:.1%} with the trained ones. "
            f"The pack has the {'trained' if new > old else 'given'} ones."
        )

    def _train_ranker(
        self,
        source: "_Pages",
        pages: list[AsidePage],
        validation: list[AsidePage],
        pack: Path,
        checkpoints: Path,
    ) -> None:
        def examples(part: list[AsidePage]) -> RankerExamples:
            views = source.examples(part, random.Random(part[0].title))
            parts = [
                p
                for kb, documents in views
                for p in learned.ranker_examples(kb, documents, self._features)
            ]
            return RankerExamples.joined(parts)

        sample = examples(pages[:_FEWEST_PAGES]).inputs()
        load_weights(model := RankerModel(sample), pack / RANKER)
        pools = [partial(examples, part) for part in batched(pages, _PAGES_PER_POOL)]
        train_ranker(
            model, pools, checkpoints / "ranker.pt", learning_rate=_LEARNING_RATE, seed=_SEED
        )
        calibrate(model, map(examples, batched(validation, _PAGES_PER_POOL)))
        export(model, sample._asdict(), draft := checkpoints / "ranker.draft")
        draft.rename(checkpoints / RANKER)

    def _train_ment_norm(
        self,
        source: "_Pages",
        training: list[AsidePage],
        validation: list[AsidePage],
        pack: Path,
        checkpoints: Path,
    ) -> None:
        ranker, given = Ranker(checkpoints / RANKER, self._features), Model(pack / MENT_NORM)
        below = doubtful_below(given)

        def examples(pages: list[AsidePage]) -> list[DisambiguatorExample]:
            views = source.examples(tracked(pages, "selecting"))
            return [
                e
                for kb, documents in views
                for e in learned.ment_norm_examples(kb, ranker, documents, doubtful_below=below)
            ]

        def given_model(sample: DisambiguatorExample) -> MentNorm:
            load_weights(model := learned.new_ment_norm(sample), pack / MENT_NORM)
            return model

        learning, checking = examples(training), examples(validation)
        if not can_train(learning, checking):
            # The new ranker doubts too few mentions to teach ment-norm anything.
            shutil.copyfile(pack / MENT_NORM, checkpoints / MENT_NORM)
            return
        model = train_disambiguator(
            given_model,
            learning,
            checking,
            checkpoints / "ment-norm.pt",
            epochs=1,
            seed=_SEED,
            batch_size=16,
            is_further=True,
        )
        export(model, checking[0].inputs, checkpoints / MENT_NORM, given.metadata)

    def _f1(
        self, held_out: list[tuple[KnowledgeBase, list[LabelledMentions]]], models: Path
    ) -> float:
        ranker, ment_norm = Ranker(models / RANKER, self._features), Model(models / MENT_NORM)
        right = links = labelled = 0
        for kb, documents in held_out:
            backend = LearnedBackend(kb, ranker, ment_norm)
            shortlists = backend.candidates([document.mentions for document in documents])
            rankings = (ranking for shortlist in shortlists for ranking in backend.score(shortlist))
            for ranking, gold in zip(rankings, all_gold(documents), strict=True):
                if gold is not None:
                    is_link = backend.is_link(ranking, None)
                    right += is_link and ranking.entities[0] in gold
                    links, labelled = links + is_link, labelled + 1
        return 2 * right / max(links + labelled, 1)


class _Pages(NamedTuple):
    kb: KnowledgeBase
    encoder: Encoder

    def examples(
        self, pages: Iterable[AsidePage], rng: random.Random | None = None
    ) -> Iterator[tuple[KnowledgeBase, list[LabelledMentions]]]:
        """Each page's labelled text, after the knowledge base without that page's counts."""
        for page in pages:
            parts = batched(page.paragraphs, PARAGRAPHS_PER_DOCUMENT)
            documents = [as_document(paragraphs, self.kb.language) for paragraphs in parts]
            labelled = [
                with_later_mentions(d, self.kb) for d in label(documents, self.kb, self.encoder)
            ]
            counted = Contribution(self.kb, [page.counted], corpus=False)
            yield training_view(counted, labelled, rng) if rng else HeldOutKB(counted), labelled
