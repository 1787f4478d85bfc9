"""Builds the name index: anchors, titles, redirects, aliases and parts of names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rel_gerbil.kb import Trait
from rel_gerbil.kb.arrays import ranks
from rel_gerbil.kb.files import map_array, save_arrays
from rel_gerbil.kb.names import (
    COUNTS,
    ENTITY_BITS,
    ENTITY_MASK,
    SHORTEST_NEAR_KEY,
    Kind,
    NameIndex,
    casing,
    fold,
    near,
    unqualified,
    unsuffixed,
)
from rel_gerbil.sources.knowledge import Knowledge
from rel_gerbil.sources.name_index import writing_index

if TYPE_CHECKING:  # Naming a catalogue's entities needs no extra.
    from rel_gerbil.sources.store import Store

# A name keeps this many entities of each sort: proper candidates, parts of titles, and corpora's.
_MOST_ROWS = 40
# The looser a way to name an entity is, the more links the entity needs to be listed under it.
_PART_LINKS, _NEAR_LINKS, _FAMOUS_LINKS = 2, 5, 15
_MINOR_WORDS = {"of", "the", "and", "for", "in", "on", "de", "&"}
_MIDDLE_INITIAL = re.compile(r"(?<=\w\w) [A-Z]\.(?= \w\w)")
_GENERATION = re.compile(r" (?:[JS]r\.?|[IVX]{2,}|[IV])$")
_TEAM = re.compile(
    r"(.+?) (?:(?:men's |women's )?national .*team|County Cricket Club|A?\.?F\.?C\.?)"
)
# A row has the name's hash in its high bits, and the entity's number in its low ones.
_ROWS = """
SELECT name | entity AS row, kind, count, least_links
FROM names JOIN numbers ON target = key ORDER BY row
"""


def name_entries(knowledge: Knowledge) -> Iterator[tuple[str, str, int, int, int]]:
    """A name's key, its target, kind and count, and the links that the target needs to keep it."""
    for name, target, count in knowledge.anchors:
        yield fold(name), target, casing(name), count, 0
    for name, target, count in knowledge.corpus_names:
        yield fold(name), target, Kind.CORPUS, count, 0
    for name, target in knowledge.aliases:
        yield fold(name), target, Kind.ALIAS, 0, 0
    for name, target in knowledge.redirects.items():
        yield fold(name), target, Kind.REDIRECT, 0, 0
        yield fold(unqualified(name)), target, Kind.ALIAS, 0, 0
    for title, article in knowledge.articles.items():
        name = unqualified(title)
        yield fold(title), title, Kind.TITLE, 0, 0
        for base in sorted(_bases(name) - {title}):
            yield fold(base), title, Kind.BASE, 0, 0
        parts_of = _parts_of_persons_name if article.person else _parts_of_name
        for part, least_links in parts_of(name.partition(", ")[0]).items():
            yield fold(part), title, Kind.PART, 0, least_links
        if name.rpartition(" ")[2][:1].isupper() and len(key := fold(name)) >= SHORTEST_NEAR_KEY:
            yield near(key), title, Kind.PART, 0, _NEAR_LINKS if name.istitle() else _FAMOUS_LINKS
        if subtitle := name.partition(": ")[2]:
            yield fold(subtitle), title, Kind.PART, 0, _NEAR_LINKS


def write_names(store: "Store", folder: Path) -> None:
    """Write the index, and mark the entities most of whose links are written in lower case."""
    popularity = map_array(folder, "popularity")
    votes = np.zeros(len(popularity))
    with writing_index(folder, np.uint8) as append:
        for batch in store.groups(_ROWS, ENTITY_BITS):
            rows, kinds, counts, least_links = (column.to_numpy() for column in batch.columns)
            earned = popularity[rows & ENTITY_MASK] >= least_links
            if earned.any():
                index = _prune(_merge(rows[earned], kinds[earned], counts[earned]), popularity)
                signs = np.where(index.kinds & Kind.LOWER, 1.0, -1.0)
                np.add.at(votes, index.rows & ENTITY_MASK, signs * COUNTS[index.weights])
                append(index)
    concepts = (votes > 0) * np.uint8(Trait.CONCEPT)
    save_arrays(folder, traits=map_array(store.folder, "traits") | concepts)


def _bases(name: str) -> set[str]:
    """The name without its region, company suffix, middle initial, article or team's suffix."""
    bases = {name, name.partition(", ")[0], unsuffixed(name), _MIDDLE_INITIAL.sub("", name)}
    if name.startswith("The "):
        bases.add(unsuffixed(name[4:]))
    if team := _TEAM.fullmatch(name):
        bases.add(team[1])
    return bases


def _parts_of_name(name: str) -> dict[str, int]:
    """The words by which a text may call a thing for short, with the links it needs for each."""
    words = unsuffixed(name).removeprefix("The ").split()
    if not _is_proper(words):
        return {}
    parts = {}
    major = [word for word in words if word not in _MINOR_WORDS]
    if len(words) > 2 and all(word[0].isupper() for word in major):
        pairs = (" ".join(pair) for pair in (words[:2], words[-2:]) if _is_proper(pair))
        parts = dict.fromkeys((*pairs, "".join(word[0] for word in major)), _NEAR_LINKS)
    if len(words) <= 3:
        parts |= dict.fromkeys((words[-1], words[0]), _PART_LINKS)
    return {part: links for part, links in parts.items() if len(part) > 2}


def _parts_of_persons_name(name: str) -> dict[str, int]:
    """The same for a person: "Gates", "Henry Gates" or "H. Gates" for "Henry Louis Gates Jr."."""
    without_realm = name.partition(" of ")[0]
    words = _GENERATION.sub("", without_realm).removeprefix("The ").split()
    if not _is_proper(name.split()) or not words:
        return {}
    first, last = words[0], words[-1]
    parts = dict.fromkeys((without_realm, " ".join(words), " ".join(words[-2:])), 0)
    if len(words) > 1:
        parts |= {f"{first[0]}. {last}": _NEAR_LINKS, f"{first} {last}": 0}
    # A word of two letters, such as "Xi" or "Ma", has too many other senses.
    parts |= {word: 0 if len(word) > 2 else _FAMOUS_LINKS for word in (first, last)}
    return {
        part: links
        for part, links in parts.items()
        if part != name and (len(part) > 2 or (len(part) == 2 and part.isalpha()))
    }


def _is_proper(words: list[str]) -> bool:
    """Whether these are several words, of which the first and the last are capitalised."""
    return len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper()


def _merge(rows: np.ndarray, kinds: np.ndarray, counts: np.ndarray) -> NameIndex:
    """One row for each name and entity, and another for its count in the corpora."""
    corpus = kinds & Kind.CORPUS
    order = np.lexsort((corpus, rows))
    rows, kinds, counts, corpus = rows[order], kinds[order], counts[order], corpus[order]
    starts = np.flatnonzero(np.r_[True, (rows[1:] != rows[:-1]) | (corpus[1:] != corpus[:-1])])
    totals = np.add.reduceat(counts, starts)
    merged = np.bitwise_or.reduceat(kinds, starts) & ~np.uint8(Kind.LOWER | Kind.UPPER)
    # A row has a letter case if most of its links do.
    for case in (Kind.LOWER, Kind.UPPER):
        merged[2 * np.add.reduceat(counts * (kinds & case > 0), starts) > totals] |= case
    return NameIndex(rows[starts], merged, totals)


def _prune(index: NameIndex, popularity: np.ndarray) -> NameIndex:
    """Keep each name's strongest rows, and turn their counts into bytes."""
    rows, kinds, counts = index.rows, index.kinds, index.weights
    entities = (rows & np.uint64(ENTITY_MASK)).astype(np.int64)
    sort = np.select([kinds == Kind.PART, kinds == Kind.CORPUS], [1, 2], 0).astype(np.uint64)
    groups = (rows >> np.uint64(ENTITY_BITS)) * np.uint64(3) + sort
    # A title or redirect outranks any count.
    strength = counts + 1e6 * (kinds & (Kind.TITLE | Kind.REDIRECT) > 0)
    order = np.lexsort((-popularity[entities], -strength, groups))
    kept = np.sort(order[ranks(groups[order]) < _MOST_ROWS])
    # Common words that one page linked are mostly a sentence's own wording, not a name.
    kept = kept[(kinds[kept] != Kind.LOWER) | (counts[kept] > 1)]
    codes = np.searchsorted((COUNTS[1:] + COUNTS[:-1]) / 2, counts[kept]).astype(np.uint8)
    return NameIndex(rows[kept], kinds[kept], codes)
