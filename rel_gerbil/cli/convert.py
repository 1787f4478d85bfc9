"""`rel-gerbil convert` writes a corpus as NIF, as corpus lines or as a table of overrides."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click

from rel_gerbil import nif
from rel_gerbil.cli.options import corpus_argument, corpus_options
from rel_gerbil.corpora import lines, read_corpus
from rel_gerbil.corpora.nif import media_type
from rel_gerbil.document import Document
from rel_gerbil.errors import InputError
from rel_gerbil.io import check_output, plain_name, read_bytes, write_bytes
from rel_gerbil.wording import counted

_FORMAT_BY_SUFFIX = {
    ".jsonl": "lines",
    ".csv": "overrides",
    ".tsv": "overrides",
    **dict.fromkeys(nif.SUFFIXES, "nif"),
}


@click.command("convert")
@click.argument("corpus", metavar="CORPUS[:SPLIT]")
@click.argument("output", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option(
    "--to",
    type=click.Choice(["lines", "nif", "overrides"], case_sensitive=False),
    help="By default OUTPUT's suffix decides, and standard output gets lines.",
)
@corpus_options
@click.option("--types", is_flag=True, help="Add CoNLL-2003's types to AIDA.")
@click.option("--phrases", is_flag=True, help="Keep GUM's noun phrases, not the names in them.")
@click.option("--overwrite", is_flag=True, help="Replace an OUTPUT that holds other data.")
def command(
    corpus: str,
    output: str,
    to: str | None,
    corpus_format: str | None,
    split: str | None,
    types: bool,
    phrases: bool,
    overwrite: bool,
) -> None:
    """Write a corpus as NIF (.ttl, .nt, .rdf, .jsonld) or corpus lines (.jsonl), or its names as
    a table of overrides (.csv, .tsv).

    Add .gz or .xz to compress it. Every fault in the gold is listed on standard error.

    \b
    rel-gerbil convert AIDA-YAGO2-dataset.tsv:testb aida-b.ttl
    rel-gerbil convert corrected.jsonl overrides.csv
    """
    path, split = corpus_argument(corpus, split)
    target = Path(output)
    to = to or ("lines" if output == "-" else _FORMAT_BY_SUFFIX.get(_suffix(target)))
    if not to:
        raise click.UsageError(
            f"The suffix of {output} names no format. Add --to lines, nif or overrides."
        )
    if output != "-":
        check_output(target, inputs=[path])
    report = partial(click.echo, err=True)
    documents = read_corpus(
        path, format=corpus_format, split=split, types=types, phrases=phrases, report=report
    )
    if to == "overrides":
        data, summary = _overrides_table(documents, target, report)
    else:
        syntax = media_type(target) or nif.TURTLE
        data = nif.write(documents, syntax) if to == "nif" else lines.write(documents)
        mentions = sum(len(document.annotations) for document in documents)
        summary = f"{counted(len(documents), 'document')} with {counted(mentions, 'mention')}"
    if output == "-":
        click.echo(data, nl=False)
        return
    if target.is_file() and target.stat().st_size and not overwrite:
        is_table = to == "overrides"
        loses = _lost_rows(target, data) if is_table else _lost_documents(target, documents, to)
        check_output(target, loses=loses)
    write_bytes(target, data)
    report(f"Wrote {summary} to {output}.")


def _suffix(path: Path) -> str:
    return plain_name(path).suffix.lower()


def _overrides_table(
    documents: Sequence[Document], target: Path, report: Callable[[str], object]
) -> tuple[bytes, str]:
    """The table's content, and a phrase that says how large it is."""
    from rel_gerbil.corpora.overrides import OverrideRow, overrides_from
    from rel_gerbil.tables import table_bytes

    rows = overrides_from(documents, report=report)
    if not rows:
        raise InputError("Overrides are made from texts with linked mentions, and there are none.")
    separator = "\t" if _suffix(target) == ".tsv" else ","
    return table_bytes([OverrideRow._fields, *rows], separator), f"{len(rows):,} overrides"


def _lost_rows(target: Path, table: bytes) -> str | None:
    """People add to a table of overrides by hand, so each of its rows must be written again."""
    lost = set(read_bytes(target).splitlines()) - set(table.splitlines()) - {b""}
    return f"{len(lost):,} other rows" if lost else None


def _lost_documents(target: Path, documents: Sequence[Document], to: str) -> str | None:
    """What the file holds that is not an earlier conversion of the same texts, if anything."""
    try:
        old_documents = read_corpus(target, report=lambda fault: None)
    except InputError:
        # A file without documents is worth keeping only if it is of another kind.
        return None if _FORMAT_BY_SUFFIX.get(_suffix(target)) == to else "other data"
    if b'"request":' in read_bytes(target, 1):  # `evaluate --record` puts this on each line.
        return "recorded answers"
    texts = {document.text for document in documents if document.text}
    unchanged = set(documents)
    lost = sum(
        bool(old.annotations) and old.text not in texts and old not in unchanged
        for old in old_documents
    )
    return f"the annotations of {lost:,} other documents" if lost else None
