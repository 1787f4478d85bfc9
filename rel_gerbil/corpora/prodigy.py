"""Reads Prodigy's JSON lines, as `db-out` writes them."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import pydantic
from pydantic import StrictInt

from rel_gerbil.corpora import lines, schema
from rel_gerbil.corpora.identifiers import distinct_ids, is_link
from rel_gerbil.document import Annotation, Document
from rel_gerbil.entities import entity_iri
from rel_gerbil.validation import refuse_near_misses
from rel_gerbil.wording import counted

_Answer = Literal["accept", "reject", "ignore"]
_SpanAnnotations = dict[tuple[int, int], Annotation]


class _Span(pydantic.BaseModel):
    start: StrictInt
    end: StrictInt
    text: str | None = None
    label: str | None = None
    kb_id: str | None = None
    answer: _Answer = "accept"


class _Task(pydantic.BaseModel):
    """One question and its answer. In the choice interface, `accept` has the chosen options."""

    id: int | str | None = None
    text: str
    spans: list[_Span] | None = None
    accept: list[int | str] | None = None
    answer: _Answer = "accept"

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_keys(cls, record: Any) -> Any:
        if isinstance(record, dict):
            refuse_near_misses(record, cls.model_fields)
        return record


_TASK = pydantic.TypeAdapter(_Task)


def read(path: Path, *, report: Callable[[str], object]) -> list[Document]:
    """A document for each text that has an accepted task.

    Linking recipes ask about one mention at a time, so tasks with the same text are joined.
    """
    tasks = lines.read_json_lines(path, lambda record: schema.validated(_TASK, record))
    names: dict[str, str] = {}
    by_text: dict[str, _SpanAnnotations] = {}
    for task in (task for task in tasks if task.answer == "accept"):
        name = names.setdefault(task.text, str(len(names) + 1 if task.id is None else task.id))
        for fault in _add_spans(task, by_text.setdefault(task.text, {})):
            report(f"{name}: {fault}")
    for answer, count in Counter(task.answer for task in tasks if task.answer != "accept").items():
        report(f'Left out {counted(count, "task")} with the answer "{answer}".')
    return [
        Document(identifier, text, tuple(found[span] for span in sorted(found)))
        for identifier, (text, found) in zip(
            distinct_ids(names.values()), by_text.items(), strict=True
        )
    ]


def _add_spans(task: _Task, found: _SpanAnnotations) -> list[str]:
    """Add the task's accepted spans to those found in its text, and return what is wrong."""
    faults = []
    spans = [span for span in task.spans or () if span.answer == "accept"]
    chosen = [str(option) for option in task.accept or ()]
    if chosen and (len(spans) != 1 or len(chosen) != 1):
        faults.append(f"{len(chosen)} choices for {len(spans)} spans are left out. Give one each.")
        chosen = []
    if chosen and any(isinstance(option, int) for option in task.accept or ()):
        faults.append(f"The choice {chosen[0]} is no entity. Give options titles or QIDs as ids.")
        chosen = []
    for span in spans:
        mention = task.text[span.start : span.end]
        if span.text not in (None, mention):
            faults.append(
                f"the text at {span.start}-{span.end} is {mention!r:.80}, not {span.text!r:.80}."
            )
        new = _annotation(span, mention, chosen[0] if chosen else span.kb_id or "")
        old = found.get(new.span, new)
        if old.entities and new.entities and old.entities != new.entities:
            faults.append(f"{mention!r:.80} at {span.start} has two links, and the later is kept.")
        found[new.span] = Annotation(
            *new.span, new.entities or old.entities, types=new.types or old.types
        )
    return faults


def _annotation(span: _Span, mention: str, link: str) -> Annotation:
    label = (span.label or "").strip()
    if is_link(label):
        link, label = link or label, ""
    # NIL_otherLink, NIL_ambiguous and the like say that the link is unknown, not that none exists.
    is_known = link.strip() and not link.startswith("NIL_")
    entities = (entity_iri(link, mention=mention),) if is_known else ()
    return Annotation(span.start, span.end, entities, types=(label,) if label else ())
