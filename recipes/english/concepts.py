"""Marks the common nouns that are worth linking: those that editors link, and roles."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from recipes.english.evidence import table_rows
from recipes.english.pages import LinkedPage
from rel_gerbil.document import Annotation
from rel_gerbil.kb import KnowledgeBase
from rel_gerbil.kb.stop_words import STOP_WORDS
from rel_gerbil.linker.encoder import CONCEPT, ROLE

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_OCCUPATION = re.compile(r"(?<![\w-])(?:[a-z][a-z-]+ ){0,2}[a-z-]{3,}(?=,| and | of |$)")
# In "34th President of the United States".
_OFFICE = re.compile(r"\d(?:st|nd|rd|th) ((?:[A-Z][a-z]+ ){1,3})(?=of|for)")
# Nearly everyone is some of these, so they are not worth a link.
_KIN = frozenset(
    "brother daughter father husband man mother one sister son spouse wife woman".split()  # noqa: SIM905
)
_LEAST_PEOPLE = 4
_MOST_WORDS = 4


def read_roles(folder: Path, kb: KnowledgeBase) -> frozenset[str]:
    """What the lists of births and deaths call people, such as "poet" or "prime minister"."""
    people: Counter[str] = Counter()
    modifiers: Counter[str] = Counter()
    for _, source, text in table_rows(folder, "short_descriptions.tsv"):
        if source == "days":
            phrases = [*_OCCUPATION.findall(text), *_OFFICE.findall(text)]
            for words in (phrase.lower().split() for phrase in phrases):
                people.update(" ".join(words[first:]) for first in range(len(words)))
                modifiers.update(words[:-1])
    common = [
        role
        for role, count in people.items()
        # In "film and television actor", "film" only seems to stand alone.
        if count >= max(_LEAST_PEOPLE, modifiers[role])
        and role not in _KIN
        and STOP_WORDS.isdisjoint(role.split())
    ]
    return frozenset(common[query] for query in kb.lookup(common).query.tolist())


def linked_terms(page: LinkedPage) -> frozenset[str]:
    """The lower-case anchors of a page. Editors link a term once, but each mention counts."""
    anchors = (text[start:end] for text, links in page.paragraphs for start, end, _ in links)
    return frozenset(anchor for anchor in anchors if anchor.islower() and anchor not in STOP_WORDS)


def marked_concepts(
    text: str, terms: frozenset[str], roles: frozenset[str]
) -> Iterator[Annotation]:
    """The text's roles and terms, the longest at each word."""
    words, reach = [match.span() for match in _WORD.finditer(text)], 0
    for first, (start, _) in enumerate(words):
        for _, end in reversed(words[first : first + _MOST_WORDS]) if start >= reach else ():
            phrase = text[start:end].lower()
            is_role = phrase in roles or phrase.removesuffix("s") in roles
            if is_role or (phrase in terms and text[start + 1 : end] == phrase[1:]):
                yield Annotation(start, end, types=(ROLE if is_role else CONCEPT,))
                reach = end
                break
