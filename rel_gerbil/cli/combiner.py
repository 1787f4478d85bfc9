"""`rel-gerbil combiner` trains a combiner, and compares it with its members and with votes."""

import hashlib
import itertools
import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rel_gerbil.annotator import Annotator
from rel_gerbil.cli.options import Source, config_options, corpus_argument, together
from rel_gerbil.config import Config
from rel_gerbil.corpora import lines, read_corpus
from rel_gerbil.document import Document
from rel_gerbil.errors import ConfigError
from rel_gerbil.evaluation.reports.grids import Grid
from rel_gerbil.evaluation.reports.notations import terminal
from rel_gerbil.io import check_output, plain_name, read_text
from rel_gerbil.metael import TRAINED_METHODS
from rel_gerbil.wording import counted

if TYPE_CHECKING:
    from rel_gerbil.pack import Pack
    from rel_gerbil.training.combiner import TrainingResult
    from rel_gerbil.training.combiner.data import PanelCorpus

# A combiner whose F1 is this many points under its best member's is not saved. A smaller loss
# gets a warning, unless it is within the noise of a small corpus.
_MAX_POINTS_LOST = 10
_NOISE_POINTS = 1

_FOLDER = click.Path(file_okay=False, path_type=Path)
_member_options = together(
    config_options,
    click.option("--combiner", metavar="NAME", help="Take the members of a configured combiner."),
    click.option(
        "--member",
        "-m",
        "members",
        multiple=True,
        metavar="SPEC",
        help="A configured name, a NIF URL or module:function. Repeat it for each member.",
    ),
    click.option(
        "--recorded",
        metavar="PATTERN",
        help="Read the members' answers from files, as in 'answers/{corpus}/{member}.jsonl'. "
        "{corpus} is a corpus's file name without suffixes, with -SPLIT if it has one, "
        "and {folder} is its folder.",
    ),
    click.option("--no-pack", is_flag=True, help="Compare entities by their IRIs alone."),
    click.option(
        "--scoring",
        type=click.Choice(["gerbil", "paper"]),
        default="gerbil",
        show_default=True,
        help="The MetaEL+ paper's scoring ignores answers that are not on a gold span.",
    ),
    click.option(
        "--partial",
        multiple=True,
        type=corpus_argument,
        metavar="CORPUS",
        help="A training corpus whose gold covers only one stretch of each text.",
    ),
    click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True),
)


@dataclass
class _Members:
    """The members that the options name, and their answers' source for each corpus."""

    config: Config
    combiner: str | None
    settings: dict[str, dict[str, Any]]
    recorded: str | None
    no_pack: bool

    @classmethod
    def of(
        cls,
        *,
        config: Path | None,
        combiner: str | None,
        members: tuple[str, ...],
        recorded: str | None,
        pack: Path | None,
        no_pack: bool,
    ) -> "_Members":
        """The members of `--combiner` or those of `--member`, from the options' values."""
        if bool(combiner) == bool(members) or len(set(members)) == 1:
            raise click.UsageError("Give either --combiner NAME, or --member twice or more.")
        if recorded and "{member}" not in recorded:
            raise click.UsageError("The pattern of --recorded needs {member} in it.")
        loaded = Config.load(config, pack=pack)
        if combiner:
            settings = loaded.describe(combiner).get("members")
            if not settings:
                raise click.UsageError(f"{combiner} is not a combiner. Use --member instead.")
        elif recorded:
            settings = {name: {"kind": "recorded"} for name in members}
        elif any("://" in spec and ("?" in spec or "@" in spec) for spec in members):
            raise click.UsageError(
                "A model keeps its members' names, and this URL may hold a credential. "
                "Give the member a name in a configuration file."
            )
        else:
            settings = {spec: loaded.describe(spec) for spec in members}
        return cls(loaded, combiner, settings, recorded, no_pack)

    def pack(self) -> "Pack | None":
        """The pack that shows which answers are one entity."""
        if self.no_pack:
            return None
        combiner = [self.config.describe(self.combiner)] if self.combiner else []
        return self.config.pack_for(*combiner, *self.settings.values())

    def corpus(self, source: Source, *, partial: bool = False, gold: bool = True) -> "PanelCorpus":
        """The corpus with the members that answer it. Without `gold` it may be a text file."""
        from rel_gerbil.remote.recorded import RecordedAnnotator
        from rel_gerbil.training.combiner.data import PanelCorpus

        path, split = source
        plain = plain_name(path)
        corpus = plain.stem + (f"-{split}" if split else "")
        members: dict[str, Annotator]
        if self.recorded:
            pattern = self.recorded.replace("{corpus}", corpus)
            pattern = pattern.replace("{folder}", str(path.parent))
            members = {
                name: RecordedAnnotator(Path(pattern.replace("{member}", name)))
                for name in self.settings
            }
        elif self.combiner:
            members = self.config.members(self.combiner)
        else:
            members = {spec: self.config.resolve(spec) for spec in self.settings}
        if not gold and plain.suffix.lower() == ".txt":
            documents = [Document(path.name, read_text(path))]
        else:
            documents = read_corpus(path, split=split)
        return PanelCorpus(corpus, documents, members, partial)


@click.group("combiner")
def command() -> None:
    """Train and compare ways of combining annotators."""


@command.command()
@click.argument("corpora", nargs=-1, type=corpus_argument, metavar="CORPUS[:SPLIT]...")
@click.option("--out", required=True, type=_FOLDER, metavar="DIR", help="The model's folder.")
@click.option(
    "--method",
    type=click.Choice(TRAINED_METHODS),
    default="stacker",
    show_default=True,
    help="agreement needs no gold, and takes .txt files too.",
)
@click.option("--no-memory", is_flag=True, help="The model keeps no names from the corpora.")
@click.option("--allow-worse", is_flag=True, help="Save it even if a member alone is far better.")
@click.option("--overwrite", is_flag=True, help="Replace another model in --out.")
@_member_options
def train(
    corpora: tuple[Source, ...],
    out: Path,
    method: str,
    no_memory: bool,
    allow_worse: bool,
    overwrite: bool,
    scoring: str,
    partial: tuple[Source, ...],
    seed: int,
    **options: Any,
) -> None:
    """Train a combiner on text that its members were not trained on.

    \b
    rel-gerbil combiner train gold.jsonl --config panel.toml --combiner panel --out models/panel
    """
    from rel_gerbil.metael import models
    from rel_gerbil.training import combiner

    if not corpora and not partial:
        raise click.UsageError("Give at least one corpus.")
    members = _Members.of(**options)
    loaded = [
        members.corpus(source, partial=source in partial, gold=method != "agreement")
        for source in dict.fromkeys((*corpora, *partial))
    ]
    pack = members.pack()
    identities = {name: models.identity(settings) for name, settings in members.settings.items()}
    checksum = _recipe_checksum(
        loaded, [identities, method, scoring, seed, no_memory, pack is None]
    )
    check_output(out / models.FILE, loses=_other_model(out, checksum), overwrite=overwrite)
    out.mkdir(parents=True, exist_ok=True)  # Now, so that a bad --out fails before the work.
    documents = sum(len(corpus.gold) for corpus in loaded)
    click.echo(f"Asking the members about {counted(documents, 'document')}.", err=True)
    result = combiner.train(
        loaded, method=method, pack=pack, paper=scoring == "paper", memory=not no_memory, seed=seed
    )
    _print_comparisons(result, method, [corpus.name for corpus in loaded])
    _check_against_members(result, allow_worse=allow_worse)
    training = {
        "corpora": [corpus.name for corpus in loaded],
        "scoring": scoring,
        "seed": seed,
        "pack": pack.checksum if pack else None,
        "recipe_checksum": checksum,
        "f1": {task: [row._asdict() for row in rows] for task, rows in result.comparisons.items()},
    }
    ranked = {name: identities[name] for name in result.members}
    models.save(models.CombinerModel(ranked, result.chooser, pack is not None, training), out)
    click.echo(f"Saved {out}. Its members, best first: {', '.join(result.members)}.")


def _recipe_checksum(corpora: Sequence["PanelCorpus"], settings: object) -> str:
    """Equal for two runs with the same gold and settings, of which one may replace the other."""
    checksum = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for corpus in corpora:
        checksum.update(lines.write(corpus.gold) + bytes([corpus.partial]))
    return checksum.hexdigest()


def _other_model(folder: Path, recipe_checksum: str) -> str | None:
    """Words for the model in the folder, if there is one that this run would not make again."""
    from rel_gerbil.metael import models

    if not (folder / models.FILE).exists():
        return None
    try:
        model, _ = models.read(folder)
    except ConfigError:
        return "a model that this version cannot read"
    if model.training.get("recipe_checksum") == recipe_checksum:
        return None
    return f"another model ({model.chooser.method}, of {', '.join(model.members)})"


def _print_comparisons(result: "TrainingResult", method: str, corpora: Sequence[str]) -> None:
    text = (
        "text that the stacker was not trained on" if method == "stacker" else "the training text"
    )
    for task, comparisons in result.comparisons.items():
        rows = [
            (corpus, [100 * f1 for f1 in (row.combiner, *row.members)])
            for corpus, row in zip(corpora, comparisons, strict=True)
        ]
        _print(f"{task.upper()}: F1 on {text}", [method.capitalize(), *result.members], rows)


def _check_against_members(result: "TrainingResult", *, allow_worse: bool) -> None:
    """Warn of a model that is worse than one of its members, and refuse one that is far worse."""
    for task, rows in result.comparisons.items():
        combined = 100 * statistics.fmean(row.combiner for row in rows)
        alone = {
            name: 100 * statistics.fmean(row.members[number] for row in rows)
            for number, name in enumerate(result.members)
        }
        best = max(alone, key=alone.__getitem__)
        finding = f"{task.upper()} F1 is {combined:.1f}, and {best} alone has {alone[best]:.1f}"
        if combined < alone[best] - _MAX_POINTS_LOST and not allow_worse:
            raise click.ClickException(
                f"The model is not saved: its {finding}. Use that member, give more text or "
                "better members, or add --allow-worse."
            )
        if combined < alone[best] - _NOISE_POINTS:
            click.echo(f"Warning: the model's {finding}.", err=True)


@command.command()
@click.argument(
    "corpora", nargs=-1, required=True, type=corpus_argument, metavar="CORPUS[:SPLIT]..."
)
@click.option(
    "--train",
    "training",
    multiple=True,
    type=corpus_argument,
    metavar="CORPUS",
    help="Train every method on this, and compare them all. Repeatable.",
)
@click.option("--model", type=_FOLDER, metavar="DIR", help="Test a trained model.")
@click.option("--task", type=click.Choice(["a2kb", "d2kb"]), default="a2kb", show_default=True)
@click.option(
    "--table",
    "numbers",
    multiple=True,
    type=click.IntRange(2, 6),
    help="Only this table. Repeatable. Table 6 trains 16 more models.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@_member_options
def report(
    corpora: tuple[Source, ...],
    training: tuple[Source, ...],
    model: Path | None,
    task: str,
    numbers: tuple[int, ...],
    as_json: bool,
    scoring: str,
    partial: tuple[Source, ...],
    seed: int,
    **options: Any,
) -> None:
    """Compare members, votes and trained methods on test corpora: MetaEL+'s Tables 2 to 6.

    \b
    rel-gerbil combiner report test.jsonl --train train.jsonl --config panel.toml --combiner panel
    """
    from rel_gerbil.metael import models
    from rel_gerbil.training.combiner.data import Run
    from rel_gerbil.training.combiner.report import Report

    training = tuple(dict.fromkeys((*training, *partial)))
    if not training and max(numbers, default=0) > 3:
        raise click.UsageError("Tables 4 to 6 need a corpus to --train on.")
    if any(itertools.starmap(_overlap, itertools.product(training, corpora))):
        raise click.UsageError(
            "A corpus is given for both training and testing. Split it, or write CORPUS:SPLIT."
        )
    members = _Members.of(**options)
    if members.combiner and not model and not training:
        model = members.config.model_of(members.combiner)
    trained = models.load(model, members.settings) if model else None

    def runs(sources: Sequence[Source]) -> list[Run]:
        loaded = (members.corpus(source, partial=source in partial) for source in sources)
        return [Run.collect(c, given=task == "d2kb", paper=scoring == "paper") for c in loaded]

    tests, trainings = runs(corpora), runs(training)
    pack = None if trained and not trained.uses_pack else members.pack()
    tables = Report(tests, trainings, model=trained, pack=pack, seed=seed).tables(
        numbers or range(2, 7 if training else 4)
    )
    if as_json:
        click.echo(json.dumps([asdict(table) for table in tables], indent=1))
        return
    for table in tables:
        title = f"Table {table.name}, {table.corpus}: {table.title}"
        _print(title, table.columns, list(table.rows.items()))


def _overlap(one: Source, other: Source) -> bool:
    """Whether two corpora share documents. One without a split holds all splits."""
    are_other_splits = one.split and other.split and one.split != other.split
    return one.path.samefile(other.path) and not are_other_splits


def _print(
    title: str, columns: Sequence[str], rows: Sequence[tuple[str, Sequence[float | None]]]
) -> None:
    def cell(value: float | None, column: str) -> str:
        if value is None or isinstance(value, int):
            return "" if value is None else f"{value:,}"
        return f"{value:.3f}" if column.startswith("p vs") else f"{value:.1f}"

    cells = [[name, *map(cell, values, columns)] for name, values in rows]
    click.echo(terminal([Grid(title, ["", *columns], [cells])]))
