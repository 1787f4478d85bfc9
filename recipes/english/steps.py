"""The recipe's steps, and what each depends on."""

import fnmatch
import shutil
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from recipes.english import linking, shards, tagging
from recipes.english.corpora import HELD_OUT, TRAINING
from recipes.english.data import FOLDS, Data
from recipes.english.encoders import EncoderStep
from recipes.english.knowledge import gather_knowledge
from recipes.english.settings import Settings
from recipes.english.unseen import is_unseen
from rel_gerbil.errors import PackError
from rel_gerbil.pack.manifest import Manifest
from rel_gerbil.sources.build import write_knowledge
from rel_gerbil.sources.steps import Step, StepFolders
from rel_gerbil.training.word_space import train_word_space

# The folder, beside those of the folds, of what was made from all the data.
WHOLE = "whole"
# The steps that give an encoder, each with the fold that its tuning leaves out.
_ENCODERS = {"encoder": None, **{f"encoder-{fold}": fold for fold in range(FOLDS)}}
_WORD_FILES = ("word*",)
_ENCODER_FILES = ("encoder.onnx", "tokenizer.json", "piece_*")


def _modules(package: str, names: str) -> list[str]:
    return [f"{package}.{name}" for name in names.split()]


_READING = _modules("recipes.english", "corpora data editing overlap pages written")
_KNOWLEDGE = [
    *_READING,
    *_modules("recipes.english", "evidence identity knowledge popularity recent sample"),
    *_modules("rel_gerbil.kb", "names other_titles vectors"),
    *_modules("rel_gerbil.sources", "build graph knowledge names numbering tabulate vectors"),
]
_TEACHING = [
    *_READING,
    *_modules("recipes.english", "tagging variations"),
    *_modules("rel_gerbil.training", "encoder.teacher schedule"),
]
_ENCODING = [
    *_TEACHING,
    *_modules("recipes.english", "concepts encoder_examples encoders renaming unseen"),
    *_modules("rel_gerbil.training.encoder", "fitting losses network windows"),
    *_modules("rel_gerbil.linker", "cleaning pieces"),
]
_LINKING = [
    *_READING,
    *_modules("recipes.english", "linking_examples renaming unseen variations"),
    *_modules("rel_gerbil", "kb linker"),
    *_modules("rel_gerbil.training", "labels learned wikipedia"),
]
_MODELS = ["recipes.english.linking", *_modules("rel_gerbil.training", "export schedule")]
_DISAMBIGUATING = [
    *_LINKING,
    *_MODELS,
    *_modules("rel_gerbil.training", "disambiguator ment_norm paper"),
]


def recipe_steps(
    data: Data, settings: Settings, encoder_from: Path | None = None
) -> dict[str, Step]:
    """The steps by name, each after those that it needs.

    `encoder_from` is a pack whose word space and encoder are taken, in place of training them.
    """
    steps: dict[str, Step] = {}
    texts = [data.folder / name for name in (*TRAINING, *dict.fromkeys(n for n, _ in HELD_OUT))]
    texts.append(data.written / "texts")
    everything = [
        *texts,
        *(data.folder / name for name in ("wikipedia", "recent", "written")),
        data.written / "entities",
    ]

    def add(
        name: str,
        run: Callable[[StepFolders], object],
        code: list[str],
        used: str,
        needs: str = "",
        files: list[Path] = everything,
    ) -> None:
        """`used` names the settings that the step reads, and `needs` the steps."""
        chosen = {
            key: value for key, value in asdict(settings).items() if key in ("seed", *used.split())
        }
        steps[name] = Step(
            name,
            run,
            code=code,
            settings=chosen,
            files=files,
            needs=[steps[n] for n in needs.split()],
        )

    def encoder_step(
        method: Callable[..., None], *arguments: object
    ) -> Callable[[StepFolders], None]:
        return lambda folders: method(EncoderStep(data, settings, folders), *arguments)

    knowledge = cache(partial(gather_knowledge, data))

    def write_words(folders: StepFolders) -> None:
        seen = [p for page in data.pages if not is_unseen(page) for p in page.paragraphs]
        taught = replace(knowledge().common, paragraphs=seen)
        train_word_space(
            taught,
            settings.encoder,
            folders.output,
            seed=settings.seed,
            epochs=settings.word_passes,
        )

    def write_knowledge_bases(folders: StepFolders) -> None:
        for fold in (None, *range(FOLDS)):
            folder = shutil.copytree(
                folders.inputs["words"], folders.output / (WHOLE if fold is None else str(fold))
            )
            write_knowledge(
                knowledge().without(fold),
                folder,
                seed=settings.seed,
                most_known=settings.known_entities,
            )
        knowledge.cache_clear()

    def add_trained_encoder() -> None:
        add(
            "teacher",
            partial(tagging.train_teacher, data, settings),
            _TEACHING,
            "teacher teacher_passes",
            files=texts,
        )
        add(
            "tagging",
            partial(tagging.tag_texts, data, settings),
            _TEACHING,
            "taught_paragraphs",
            "teacher",
            [*texts, data.folder / "wikipedia", data.folder / "recent"],
        )
        taught = "knowledge tagging"
        add(
            "full-encoder",
            encoder_step(EncoderStep.train_full),
            _ENCODING,
            "encoder full_encoder_passes",
            taught,
        )
        add(
            "small-encoder",
            encoder_step(EncoderStep.train_small),
            [*_ENCODING, "rel_gerbil.training.encoder.pruning"],
            "small_encoder_passes small_encoder_share",
            f"{taught} full-encoder",
        )
        for name, fold in _ENCODERS.items():
            add(
                name,
                encoder_step(EncoderStep.tune, fold),
                [*_ENCODING, "rel_gerbil.training.encoder.export"],
                "tuning_passes",
                f"{taught} small-encoder",
            )

    def add_copy(name: str, files: list[Path]) -> None:
        add(name, partial(_copy, files), [], "", files=files)

    if encoder_from:
        # An encoder's answers are points of its own word space, so the two go together.
        add_copy("words", _files_of(encoder_from, _WORD_FILES))
    else:
        code = [*_KNOWLEDGE, "recipes.english.unseen", "rel_gerbil.training.word_space"]
        add("words", write_words, code, "encoder word_passes")
    add("knowledge", write_knowledge_bases, _KNOWLEDGE, "known_entities", "words")
    if encoder_from:
        encoder_files = _files_of(encoder_from, _ENCODER_FILES)
        for name in _ENCODERS:
            add_copy(name, encoder_files)
    else:
        add_trained_encoder()
    folded = "knowledge " + " ".join(f"encoder-{fold}" for fold in range(FOLDS))
    add(
        "ranker-examples",
        partial(shards.write_ranker_examples, data, settings),
        [*_LINKING, "recipes.english.shards"],
        "ranker_pages",
        folded,
    )
    add(
        "ranker",
        partial(linking.train_rankers, settings),
        [*_MODELS, "rel_gerbil.training.ranker"],
        "ranker_passes",
        "ranker-examples",
    )
    add(
        "ment-norm",
        partial(linking.train_ment_norm, data, settings),
        _DISAMBIGUATING,
        "doubtful_below ment_norm_passes",
        f"{folded} ranker",
    )
    add(
        "paper",
        partial(linking.train_paper_models, data, settings),
        _DISAMBIGUATING,
        "paper_passes",
        folded,
    )
    return steps


def _files_of(pack: Path, patterns: tuple[str, ...]) -> list[Path]:
    """The pack's files that match, once their checksums are found right."""
    manifest = Manifest.read(pack)
    names: list[str] = []
    for pattern in patterns:
        if not (matching := fnmatch.filter(manifest.files, pattern)):
            raise PackError(f"{pack} has no file {pattern}. Name a pack that this recipe built.")
        names += matching
    manifest.verify(pack, names)
    return [pack / name for name in sorted(names)]


def _copy(files: list[Path], folders: StepFolders) -> None:
    for path in files:
        shutil.copyfile(path, folders.output / path.name)
