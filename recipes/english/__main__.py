"""Builds the bundled pack, and trains all of its models."""

import gc
import shutil
from pathlib import Path

import click

from recipes.english.corpora import require_held_out
from recipes.english.data import Data
from recipes.english.settings import Settings
from recipes.english.steps import WHOLE, recipe_steps
from recipes.english.written import WRITTEN
from rel_gerbil.cli.options import FOLDER, NEW_FOLDER, show_log
from rel_gerbil.errors import RelGerbilError
from rel_gerbil.linker.backends.learned.features import all_features
from rel_gerbil.pack.manifest import RANKER, Manifest, writing
from rel_gerbil.sources.steps import step_runner

SOURCES = [
    {"name": name, "credit": credit, "licence": licence}
    for name, credit, licence in (
        ("English and Simple English Wikipedia", "Wikipedia's editors", "CC BY-SA"),
        ("Wikidata", "Wikidata's editors, by way of the tables that the model card names", "CC0"),
        ("ROR", "Research Organization Registry", "CC0"),
        (
            "Lists of entities, verdicts on titles, and texts",
            "model-written and model-labelled",
            "CC BY-SA",
        ),
        ("CoNLL-2003", "Tjong Kim Sang and De Meulder (2003)", "text by Reuters, not included"),
        ("AIDA-CoNLL", "Hoffart et al. (2011)", "annotations CC BY-SA 3.0 DE"),
        ("NEEL 2016", "the NEEL challenge's organisers", "tweets, not included"),
        ("GUM", "Zeldes (2017) and Georgetown's annotators", "annotations CC BY 4.0"),
        ("ConEL-2", "Joko and Hasibi (2022)", "MIT"),
        ("sentence-transformers/all-MiniLM-L6-v2", "Sentence Transformers", "Apache-2.0"),
        ("FacebookAI/roberta-base", "Liu et al. (2019)", "MIT"),
    )
]


def build(
    data: Data,
    settings: Settings,
    work: Path,
    out: Path,
    *,
    until: str | None = None,
    encoder_from: Path | None = None,
) -> None:
    """Bring the steps in `work` up to date, and write the pack. `until` stops at a step."""
    require_held_out(data.folder)
    steps = recipe_steps(data, settings, encoder_from)
    if until and until not in steps:
        raise click.BadParameter(f"Choose from: {', '.join(steps)}.", param_hint="--until")
    with step_runner(work) as runner:
        outputs = {name: runner.run(steps[name]) for name in ([until] if until else steps)}
        if until:
            return
        commands = _commands(settings, encoder_from)
        manifest = Manifest(sources=SOURCES, commands=commands, ranker_features=all_features())
        with writing(out, manifest) as draft:
            shutil.copyfile(outputs["ranker"] / RANKER, draft / RANKER)
            shutil.copytree(outputs["knowledge"] / WHOLE, draft, dirs_exist_ok=True)
            for name in ("encoder", "ment-norm", "paper"):
                shutil.copytree(outputs[name], draft, dirs_exist_ok=True)


def _commands(settings: Settings, encoder_from: Path | None) -> list[str]:
    """What built the pack. With another pack's encoder, the command that trained it comes first."""
    command = f"python -m recipes.english --data DATA --seed {settings.seed}"
    if encoder_from is None:
        return [command]
    return [*Manifest.read(encoder_from).commands[:1], f"{command} --encoder-from PACK"]


@click.command(help=__doc__)
@click.option("--data", type=FOLDER, required=True, help="The Wikipedia sample and the corpora.")
@click.option("--out", type=NEW_FOLDER, default="rel_gerbil/bundled", show_default=True)
@click.option(
    "--work",
    type=NEW_FOLDER,
    default="build/bundle",
    show_default=True,
    help="Keeps finished steps and checkpoints, so that a stopped build goes on.",
)
@click.option("--until", metavar="STEP", help="Run only this step and those that it needs.")
@click.option(
    "--encoder-from",
    type=FOLDER,
    metavar="PACK",
    help="Take this pack's word space and encoder, and build only the rest.",
)
@click.option("--seed", default=0, show_default=True)
def main(
    data: Path, out: Path, work: Path, until: str | None, encoder_from: Path | None, seed: int
) -> None:
    show_log()
    # The data is millions of small objects, which the collector would walk again and again.
    gc.set_threshold(1_000_000)
    try:
        sources, settings = Data(data, WRITTEN), Settings(seed=seed)
        build(sources, settings, work, out, until=until, encoder_from=encoder_from)
    except RelGerbilError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
