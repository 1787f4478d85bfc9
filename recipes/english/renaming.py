"""Puts other names, or other forms of its own, into a labelled text."""

import random
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from recipes.english.editing import Edit, edited, excerpt, joined, name_of
from recipes.english.written import Group
from rel_gerbil.document import Annotation, Document
from rel_gerbil.entities import nil_iri, title_iri
from rel_gerbil.kb import KnowledgeBase, Trait
from rel_gerbil.kb.names import unqualified
from rel_gerbil.linker.backends.learned.cues import REGION_OF

_TWO_WORDS = re.compile(r"\S+ \S+")
_FAMOUS = 4
# Only well-known people go by one name.
_KNOWN_BY_ONE_NAME = 8
_ADDRESSED_SHARE = 0.12
_FORMS_OF_ADDRESS = {
    Trait.FEMALE: ("Ms ", "Mrs ", "Ms. ", "Mrs. ", "Miss "),
    Trait.MALE: ("Mr ", "Mr. "),
}
_ROW_BREAKS = ("\n",) * 6 + ("\n- ", "\n* ", "\n• ", ", ", "; ", " | ", " / ", " ", "\t", "\n\n")
_ABBREVIATIONS = defaultdict(list)
for _abbreviation, _region in REGION_OF.items():
    _ABBREVIATIONS[_region].append(
        _abbreviation if _abbreviation.isupper() else f"{_abbreviation}."
    )


class Renamer:
    """Names from the gazetteer teach the encoder to go by a name's context and not by memory."""

    def __init__(self, gazetteer: list[Group]) -> None:
        self._groups = [group.listed for group in gazetteer if len(group.listed) > 1]
        self._names: defaultdict[str, list[str]] = defaultdict(list)
        self._famous_people = []
        for listed in (listed for group in gazetteer for listed in group.listed):
            name = _bare(listed.title)
            names = [name] if listed.type == "PER" else [name, *listed.names]
            # Names with digits, marks or symbols are the hard ones, so they come up more often.
            for name in filter(_is_proper, names):
                self._names[listed.type] += [name] * (1 if name.replace(" ", "").isalpha() else 3)
            if listed.type == "PER" and listed.fame >= _FAMOUS and " " in _bare(listed.title):
                self._famous_people.append(listed.title)
        # From each namesake's NIL to the famous person's IRI.
        self.famous_bearers = {nil_iri(title): title_iri(title) for title in self._famous_people}

    def renamed(self, document: Document, rng: random.Random) -> Document:
        """With most names swapped for others of their type. Its entities are then wrong."""
        new_names: dict[object, str] = {}
        edits = []
        for mention in document.annotations:
            kind, old = next(iter(mention.types), ""), name_of(document, mention)
            # A nationality or a language has no other name that would fit in its place.
            if not self._names[kind] or (
                kind == "MISC" and old.endswith(("an", "ish", "ese", "ch", "i"))
            ):
                continue
            key = mention.entities or old
            if key not in new_names:
                new_names[key] = self._new_name(kind, rng) if rng.random() < 0.6 else ""
            if new := new_names[key]:
                edits.append((*mention.span, _in_form_of(old, new) if kind == "PER" else new))
        return edited(document, edits)

    def with_namesakes(self, document: Document, rng: random.Random) -> Document:
        """With its private people named after famous ones. They stay NIL: see `famous_bearers`."""
        new_titles: dict[str, str] = {}
        edits, mentions = [], []
        for mention in document.annotations:
            if _is_private_person(mention):
                old = name_of(document, mention)
                title = new_titles.setdefault(old.split()[-1], rng.choice(self._famous_people))
                edits.append((*mention.span, _in_form_of(old, _bare(title))))
                mention = replace(mention, entities=(nil_iri(title),))
            mentions.append(mention)
        return edited(replace(document, annotations=tuple(mentions)), edits)

    def with_pair(self, document: Document, rng: random.Random) -> Document:
        """With a second name joined to one of its places or organisations, as in a route."""
        mentions = [m for m in document.annotations if m.types in (("LOC",), ("ORG",))]
        if not mentions:
            return document
        mention = rng.choice(mentions)
        name, end = rng.choice(self._names[mention.types[0]]), mention.span[1]
        second = Document(text=name, annotations=(Annotation(0, len(name), types=mention.types),))
        rest = excerpt(document, end, len(document.text))
        return joined([excerpt(document, 0, end), rng.choice("--–/"), second, rest])

    def listing(self, rng: random.Random) -> Document:
        """A list or a table of some related names."""
        group = rng.choice(self._groups)
        columns, has_numbers = rng.choice((1, 1, 1, 2, 3)), rng.random() < 0.2
        between_rows, between_cells = (
            rng.choice(_ROW_BREAKS),
            rng.choice(("\t", "\t", "  ", ", ", " - ")),
        )
        parts: list[Document | str] = []
        for number, listed in enumerate(rng.sample(group, min(rng.randint(2, 9), len(group))), 1):
            name = rng.choice([_bare(listed.title)] * 3 + listed.names[:2])
            mention = Annotation(0, len(name), (title_iri(listed.title),), types=(listed.type,))
            parts.append(Document(text=name, annotations=(mention,) * _is_proper(name)))
            if number % columns == 0 and has_numbers:
                parts.append(f"{between_cells}{rng.randrange(10 ** rng.randint(1, 6))}")
            parts.append(between_cells if number % columns else between_rows)
        return joined(parts[:-1])

    def _new_name(self, kind: str, rng: random.Random) -> str:
        name = rng.choice(self._names[kind])
        if kind != "PER" or rng.random() < 0.5:
            return name
        # Someone whom no one has heard of, now and then with a double-barrelled name.
        surnames = [
            rng.choice(self._names[kind]).split()[-1] for _ in range(1 + (rng.random() < 0.2))
        ]
        return f"{name.split()[0]} {'-'.join(surnames)}"


def _is_private_person(mention: Annotation) -> bool:
    """Whether a mention in a written text is of a person who has no article."""
    return bool(mention.entities) and mention.is_nil and mention.types == ("PER",)


def shortened(kb: KnowledgeBase, document: Document, rng: random.Random) -> Document:
    """With full names as news and posts put them: "Vik", "Ms Vik", "I. Vik" or "Troy, OH"."""
    edits: list[Edit] = []
    towns = []
    for mention in document.annotations:
        name, (start, end) = name_of(document, mention), mention.span
        town, _, region = name.partition(", ")
        if region and mention.title == name:
            towns.append((mention.span, len(town)))
            if region in _ABBREVIATIONS and rng.random() < 0.5:
                edits.append((end - len(region), end, rng.choice(_ABBREVIATIONS[region])))
        elif name.istitle() and _TWO_WORDS.fullmatch(name) and mention.entities:
            edits += _short_form(kb, kb.find(mention.entities[0]), name, start, rng)
    lengths = dict(towns)
    annotations = [
        replace(m, end=m.span[0] + lengths[m.span]) if m.span in lengths else m
        for m in document.annotations
    ]
    return edited(replace(document, annotations=tuple(annotations)), edits)


def _short_form(
    kb: KnowledgeBase, entity: int | None, name: str, start: int, rng: random.Random
) -> list[Edit]:
    if entity is None or not kb.traits[entity] & Trait.PERSON:
        return []
    (given, surname), end = name.split(), start + len(name)
    if kb.popularity_of(np.array([entity]))[0] < _KNOWN_BY_ONE_NAME:
        return []
    weights = {name: 28, surname: 44, given: 10}
    weights |= {f"{given[0]}. {surname}": 3, f"{given[0]} {surname}": 2}
    forms = _FORMS_OF_ADDRESS.get(kb.traits[entity] & (Trait.FEMALE | Trait.MALE))
    if forms and rng.random() < _ADDRESSED_SHARE:
        return [(start, start, rng.choice(forms)), (start, end, surname)]
    (short,) = rng.choices(list(weights), list(weights.values()))
    return [(start, end, short)]


def _bare(title: str) -> str:
    return unqualified(title).partition(", ")[0]


def _is_proper(name: str) -> bool:
    """Not "climate change" or "Climate change", which the gazetteer has too."""
    return not name.split()[-1].islower()


def _in_form_of(old: str, new: str) -> str:
    """A lone surname stays one."""
    return new if " " in old else new.split()[-1]
