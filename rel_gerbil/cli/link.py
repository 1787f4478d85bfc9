"""The `link` command: its options, and what it says at the end. `rel_gerbil.bulk` does the work."""

import os
import sys
from pathlib import Path

import click

from rel_gerbil import nif
from rel_gerbil.bulk import formats, readers
from rel_gerbil.bulk.arguments import Arguments
from rel_gerbil.bulk.destination import Destination, JobState
from rel_gerbil.bulk.filters import MentionFilter
from rel_gerbil.bulk.job import Job
from rel_gerbil.bulk.mention_tables import import_pyarrow
from rel_gerbil.bulk.records import Layout
from rel_gerbil.bulk.run import run
from rel_gerbil.cli.options import Number, annotator_option, config_options, linker_options
from rel_gerbil.io import plain_name
from rel_gerbil.wording import counted

_WHAT_OUT_WRITES = (
    "--out writes a table (.csv, .tsv or .parquet), corpus lines (.jsonl) or NIF as Turtle (.ttl)."
)


def _choice(*names: str) -> click.Choice:
    return click.Choice(names, case_sensitive=False)


@click.command("link")
@click.argument("arguments", nargs=-1, metavar="[TEXT | FILE | FOLDER/ | -]...")
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Write .csv, .tsv, .parquet, .jsonl or .ttl. Repeat the command to resume.",
)
@click.option("--overwrite", is_flag=True, help="Start afresh, and replace what --out holds.")
@click.option(
    "--format",
    "output_format",
    type=_choice(*formats.FORMATS),
    help="By default as the suffix of --out says, a table on a terminal, and else JSON lines.",
)
@click.option(
    "--from",
    "input_format",
    type=_choice(*readers.FORMATS),
    help="Where suffixes do not tell. In text-lines each line is a document.",
)
@click.option("--text-column", metavar="NAME", help="The text's key or column.  [default: text]")
@click.option("--id-column", metavar="NAME", help="The id's key or column.  [default: id]")
@click.option(
    "--spans-column",
    metavar="NAME",
    help="The key or column of D2KB's spans.  [default: spans or annotations]",
)
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column to the output.")
@click.option("--counts", is_flag=True, help="Write a row for each entity, with its counts.")
@click.option("--threshold", type=Number(0, 1), default=0, help="The least confidence to keep.")
@click.option("--types", metavar="PER,ORG", multiple=True, help="Keep mentions of these types.")
@click.option("--no-nil", is_flag=True, help="Leave out mentions that are linked to no entity.")
@click.option(
    "--language", metavar="CODE", help="Declare the texts' language, so that none is refused."
)
@click.option(
    "--task", type=_choice("a2kb", "d2kb"), default="a2kb", help="d2kb links the input's spans."
)
@config_options
@linker_options
@annotator_option
@click.option(
    "--detector",
    metavar="NAME",
    help="The linker's: tagger, dictionary, flair[:MODEL], spacy[:MODEL] or transformers[:MODEL].",
)
@click.option("--device", type=_choice("cpu", "cuda"), help="Where the linker's encoder runs.")
@click.option(
    "--workers", type=click.IntRange(1), help="Processes. By default a linker has one a core."
)
@click.option("--scheduler", metavar="ADDRESS", help="Link on this Dask cluster.")
def command(
    arguments: tuple[str, ...],
    out: str | None,
    overwrite: bool,
    output_format: str | None,
    input_format: str | None,
    text_column: str | None,
    id_column: str | None,
    spans_column: str | None,
    keep: tuple[str, ...],
    counts: bool,
    threshold: float,
    types: tuple[str, ...],
    no_nil: bool,
    language: str | None,
    task: str,
    config: Path | None,
    pack: Path | None,
    overrides: Path | None,
    concepts: bool,
    annotator: str | None,
    detector: str | None,
    device: str | None,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Link the entities in texts, tables, pages and folders of any size, or standard input.

    An argument that names a file is read, and any other is the text itself. A file is one UTF-8
    text, unless it is a table (.csv, .tsv, .parquet), JSON (.jsonl, .json), HTML or NIF. A record
    that cannot be linked is set aside with its cause, and the exit status is then 1.

    \b
    rel-gerbil link "Obama flew to Paris."
    rel-gerbil link posts.csv --text-column body --keep date --out mentions.csv
    rel-gerbil link pages/ --counts --types PER,ORG
    rel-gerbil link archive/ --out links.jsonl.gz
    """
    if not arguments and sys.stdin.isatty():
        raise click.UsageError('Give a text or a file, as in: rel-gerbil link "Obama flew."')
    if scheduler is not None and (workers or not scheduler):
        raise click.UsageError("--scheduler takes an address, and its cluster sets the workers.")
    if spans_column and task != "d2kb":
        raise click.UsageError("--spans-column is for given spans. Add --task d2kb.")
    path = None if out in (None, "-") else Path(out)
    if not counts:  # Every row of mentions has the id already.
        keep = tuple(name for name in keep if name.lower() != "id" or id_column)
    keep = tuple(dict.fromkeys(keep))
    output = formats.OutputFormat(output_format or _usual_format(path, counts), counts, keep)
    _check_output(path, output)
    job = Job(
        task,
        output,
        MentionFilter(threshold, _type_names(types), nil=not no_nil),
        language,
        config=config and config.absolute(),
        pack=pack and pack.absolute(),
        annotator=annotator,
        overrides=overrides and overrides.absolute(),
        concepts=concepts,
        detector=detector,
        device=device,
    )
    layout = Layout(input_format, task == "d2kb", text_column, id_column, spans_column, keep)
    destination = Destination(Path(os.path.realpath(path))) if path else None
    expects_files = destination is not None or layout.names_columns
    given = Arguments(arguments or ("-",), destination, expects_files, _say)
    state = run(job, given, layout, processes=workers, scheduler=scheduler, overwrite=overwrite)
    if destination:
        content = "the counts of " if counts else "the links of "
        _say(f"{out} has {content}{counted(state.records - state.set_aside, 'document')}.")
    _fail_unless_whole(state, destination)


def _format_of_suffix(path: Path) -> str | None:
    """The output format that a name asks for. One that cannot be written is refused."""
    suffix = plain_name(path).suffix.lower()
    format = readers.SUFFIXES.get(suffix)
    is_other_rdf = format == "nif" and nif.SUFFIXES[suffix] != nif.TURTLE
    if is_other_rdf or format == "html" or suffix in readers.UNREADABLE:
        raise click.UsageError(_WHAT_OUT_WRITES)
    if format == "lines":
        return "jsonl"
    return format if format in formats.FORMATS else None


def _usual_format(path: Path | None, counts: bool) -> str:
    if path is None and sys.stdout.isatty():
        return "table"
    return (path and _format_of_suffix(path)) or ("csv" if counts else "jsonl")


def _check_output(path: Path | None, output: formats.OutputFormat) -> None:
    if path and path.exists() and not path.is_file():
        raise click.UsageError(f"{path} is not an ordinary file. Redirect the output with >.")
    if path and output.name == "table":
        raise click.UsageError(_WHAT_OUT_WRITES)
    if output.name == "nif" and (output.counts or output.keep):
        raise click.UsageError("NIF has no place for --counts or --keep. Write a table or .jsonl.")
    if output.name == "parquet":
        if path is None or plain_name(path) != path:
            raise click.UsageError("Parquet is compressed in itself. Give --out FILE.parquet.")
        import_pyarrow()  # It is needed only at the end, which would be too late to miss it.


def _type_names(options: tuple[str, ...]) -> tuple[str, ...]:
    names = {name.strip().upper() for option in options for name in option.split(",")} - {""}
    if options and not names:
        raise click.UsageError("--types needs names, as in --types PER,ORG.")
    return tuple(sorted(names))


def _fail_unless_whole(state: JobState, destination: Destination | None) -> None:
    problems = []
    if state.set_aside:
        problems.append(f"Set aside {state.set_aside:,} of {state.records:,} records.")
        if destination:
            problems.append(f"The causes are in {destination.rejects}.")
    if state.incomplete:
        problems.append(
            f"{state.incomplete:,} of {state.records:,} records were linked without some of the "
            "combiner's members."
        )
    if destination and destination.partial.exists():
        problems.append("Repeat the command to ask the annotator again where it failed.")
    if problems:
        raise click.ClickException(" ".join(problems))


def _say(message: str) -> None:
    print(formats.printable(message), file=sys.stderr)
