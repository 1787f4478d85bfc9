"""`rel-gerbil benchmark`: runs a suite, and holds it to a baseline or writes one."""

from pathlib import Path
from typing import Any

import click

from rel_gerbil.cli.options import FILE, Number
from rel_gerbil.cli.reports import SUFFIXES
from rel_gerbil.cli.scoring import (
    NEW_FILE,
    Scoring,
    ScoringOptions,
    annotator_row,
    fail_on,
    shared_options,
)
from rel_gerbil.config import Config
from rel_gerbil.errors import InputError
from rel_gerbil.evaluation.baseline import Baseline, missing_inputs
from rel_gerbil.evaluation.suite import NO_PACK, PACK, Suite
from rel_gerbil.io import check_output, write_bytes


@click.command("benchmark")
@click.argument("path", type=FILE, metavar="SUITE.toml")
@click.option("--table", "tables", multiple=True, metavar="KEY", help="Only this one. Repeatable.")
@click.option(
    "--annotator",
    "annotators",
    multiple=True,
    metavar="[LABEL=]SPEC",
    help="Run this in place of the suite's annotators: a configured name, module:function, or a "
    "NIF URL, where {task} stands for a2kb or d2kb. Repeatable.",
)
@click.option(
    "--format",
    "notation",
    type=click.Choice(list(SUFFIXES.values()), case_sensitive=False),
    default="terminal",
    show_default=True,
    help="What to print.",
)
@click.option(
    "--baseline",
    type=FILE,
    help="Exit with 1 on a drop from it, a score that it lacks, or a missing or changed corpus.",
)
@click.option(
    "--tolerance",
    type=Number(0, 100),
    metavar="POINTS",
    help="The drop in F1 that --baseline allows. By default the suite's, or 0.5.",
)
@click.option(
    "--write-baseline",
    type=NEW_FILE,
    help="Keep this run's scores and checksums as a baseline, beside its other tables.",
)
@shared_options
def command(
    path: Path,
    tables: tuple[str, ...],
    annotators: tuple[str, ...],
    notation: str,
    baseline: Path | None,
    tolerance: float | None,
    write_baseline: Path | None,
    config: Path | None,
    pack: Path | None,
    overrides: Path | None,
    concepts: bool,
    **shared: Any,
) -> None:
    """Print tables of annotators by corpora, with published figures beside measured ones.

    \b
    rel-gerbil benchmark nif_fixtures/benchmark/suite.toml -o report.html
    rel-gerbil benchmark benchmarks/rel.toml --annotator Mine=mine:link --format latex
    """
    options = ScoringOptions(**shared)
    whole = Suite.load(path)
    suite = options.applied_to(_narrowed(whole, tables, annotators))
    expected = Baseline.load(baseline) if baseline else None
    if expected and expected.predates_pack_equivalents:
        _score_as_before(suite, baseline)
    if suite.annotators and not config:
        content = {"annotators": suite.annotators}
        settings = Config(content, folder=path.parent.absolute(), pack=pack)
    else:
        settings = Config.load(config, pack=pack)
    settings.adjust_linkers(settings.names, overrides=overrides, concepts=concepts)
    scoring = Scoring(
        suite,
        path.parent,
        settings,
        options,
        inputs=[path, config, pack],
        printed=notation,
        is_gate=bool(baseline or write_baseline),
    )
    scoring.check_outputs(reads=filter(None, [baseline]), writes=filter(None, [write_baseline]))
    run, kept = scoring.run, None
    if write_baseline:
        fail_on(missing_inputs(run), "This run cannot be a baseline")
        skipped = whole.tables.keys() - suite.tables.keys()
        kept = _tables_to_keep(write_baseline, scoring, skipped, overwrite=options.overwrite)

    scoring.measure()
    scoring.reports.print(notation)
    shortfalls = scoring.shortfalls()
    if expected:
        tolerance = suite.tolerance if tolerance is None else tolerance
        regressions = expected.with_tables(tables or expected.tables).regressions(run, tolerance)
        fail_on(
            missing_inputs(run) + shortfalls + regressions, f"This run does not meet {baseline}"
        )
        click.echo(f"No F1 is under {baseline} by more than {tolerance:g}.", err=True)
    if write_baseline:
        fail_on(shortfalls, "This run cannot be a baseline")
        written = kept.joined(Baseline.of(run)) if kept else Baseline.of(run)
        write_bytes(write_baseline, f"{written.model_dump_json(indent=1)}\n".encode())
    fail_on(shortfalls, "The result is incomplete")


def _narrowed(suite: Suite, tables: tuple[str, ...], annotators: tuple[str, ...]) -> dict[str, Any]:
    """The suite's content with only `tables`, and with `annotators` in place of its own."""
    if unknown := set(tables) - suite.tables.keys():
        raise click.UsageError(
            f"There is no table {min(unknown)!r}. The suite has {', '.join(suite.tables)}."
        )
    content = suite.model_dump()
    if tables:
        content["tables"] = {
            key: table for key, table in content["tables"].items() if key in tables
        }
    for table in content["tables"].values() if annotators else ():
        recorded = [row for row in table["rows"] if row["predictions"]]
        table["rows"] = [*recorded, *map(annotator_row, annotators)]
        if table["against"] not in (row["label"] for row in table["rows"]):
            table["against"] = None
    return content


def _score_as_before(suite: Suite, baseline: Path | None) -> None:
    """A run is comparable with a baseline of release 0.2.0 only without the pack's equivalents."""
    if suite.uses_pack and PACK not in suite.equivalents:
        suite.equivalents.append(NO_PACK)
        click.echo(
            f"{baseline} was scored without the pack's redirects and QIDs, and so is this run. "
            "To use them, write the baseline anew.",
            err=True,
        )


def _tables_to_keep(
    path: Path, scoring: Scoring, skipped: set[str], *, overwrite: bool
) -> Baseline | None:
    """What the baseline at `path` has for the `skipped` tables. Any other loss is refused."""
    kept, lost = None, []
    if path.is_file() and path.stat().st_size:
        try:
            old = Baseline.load(path)
        except InputError:
            lost = ["something other than a baseline"]
        else:
            kept = old.with_tables(skipped)
            lost = old.with_tables(old.tables.keys() - skipped).not_scored_by(scoring.run)
            if kept.tables and kept.changes(scoring.run):
                lost += [f"the table {key} with other settings or corpora" for key in kept.tables]
                kept = None
    check_output(path, inputs=scoring.inputs, loses=" and ".join(lost), overwrite=overwrite)
    return kept
