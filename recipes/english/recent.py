"""Adds what is newer than the sample: Wikidata's identifiers, news links, and written lists."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from recipes.english import popularity
from recipes.english.evidence import Evidence, table_rows
from recipes.english.pages import LinkedPage
from recipes.english.written import GazetteerEntry, Group, as_title
from rel_gerbil.kb import Trait
from rel_gerbil.kb.names import unqualified

# Wikidata's labels that a classifier matched to titles count from this confidence on.
_LEAST_CONFIDENCE = 0.85
_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})")
_GENDERS = {"F": Trait.FEMALE, "M": Trait.MALE}
# How much each source speaks for a title being today's.
_BY_VERDICT, _BY_GAZETTEER, _BY_LISTING, _BY_PIPED_LINK = 3, 2.5, 2, 0.7
_FIRST_TRENDING_YEAR = 2013
# Of an entity's estimated links, the shares that each kind of name in the gazetteer stands for.
_OWN_NAME, _DEFAULT_NAME, _OTHER_NAME = 0.4, 0.4, 0.06


def add_wikidata(folder: Path, evidence: Evidence) -> None:
    """QIDs, with Wikidata's descriptions, aliases and measures of popularity."""
    for row in table_rows(folder, "wikidata.tsv"):
        name, qid, description, kind, aliases, measures, source, match, confidence = row
        is_stated = match == "stated" and source != "held_ror"
        if match == "inferred" and float(confidence) < _LEAST_CONFIDENCE:
            continue
        title = evidence.titles[name]
        title.qid, title.inferred_qid = (qid, "") if is_stated else ("", qid)
        title.exists = True
        title.person |= "human" in kind.split("|")
        title.is_disambiguation |= "disambiguation page" in f"{description} {kind}"
        title.summary = title.summary or _unescaped(description or kind.replace("human", ""))
        evidence.aliases.update((_unescaped(alias), name) for alias in aliases.split("|") if alias)
        for measure, _, value in (part.partition("=") for part in measures.split(";") if part):
            title.estimates += (popularity.of_wikidata(measure, float(value)),)


def _unescaped(text: str) -> str:
    plain = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    return plain.encode("utf-8", "ignore").decode()


def add_trending(folder: Path, evidence: Evidence) -> None:
    """The most edited articles. Titles with one page id are a page that was moved."""
    by_page = defaultdict(list)
    for name, page, _, last_day, lists, editors, _ in table_rows(folder, "trending_titles.tsv"):
        title = evidence.titles[name]
        title.exists = True
        title.estimates += (popularity.of_trending(int(lists), int(editors)),)
        title.up_to_date += ((int(last_day[:4]) - _FIRST_TRENDING_YEAR) / 10) ** 2
        by_page[page].append(name)
    for page, (first, *others) in by_page.items():
        evidence.same += ((other, first) for other in others if page)


def add_news(pages: Iterable[LinkedPage], evidence: Evidence) -> None:
    """The links of recent Current events. Each day counts as a page, and each event as a topic."""
    piped: set[str] = set()
    for page in pages:
        pairs = {(text[a:b], target) for text, links in page.paragraphs for a, b, target in links}
        evidence.anchors.update(sorted(pairs))
        for target in sorted({target for _, target in pairs}):
            evidence.titles[target].news_links += 1
            evidence.titles[target].exists = True
        piped.update(target for name, target in pairs if as_title(name) != target)
    # Editors write a redirect to save typing, so a piped link names the article itself.
    for target in piped:
        evidence.titles[target].up_to_date += _BY_PIPED_LINK


def add_verdicts(folder: Path, evidence: Evidence) -> None:
    """A model's verdicts on much-linked titles."""
    targets = set()
    for name, verdict, other in table_rows(folder, "titles.tsv"):
        if verdict == "disambiguation":
            evidence.titles[name].is_disambiguation = True
        elif verdict == "not":
            evidence.different.append((name, other))
        else:
            evidence.titles[name].is_former = evidence.titles[as_title(other)].exists = True
            evidence.same.append((name, as_title(other)))
            targets.add(as_title(other))
    for target in targets:
        evidence.titles[target].up_to_date += _BY_VERDICT


def add_listed_entities(folder: Path, evidence: Evidence) -> None:
    """A model's list of notable recent entities."""
    for name, kind, description, aliases in table_rows(folder, "entities.tsv"):
        title = evidence.titles[name := as_title(name)]
        title.exists, title.person = True, kind == "PER"
        title.up_to_date += _BY_LISTING
        title.summary = f"{description} {title.summary}".strip()
        title.estimates += (popularity.OF_LISTING,)
        names = list(filter(None, aliases.split("|")))
        _add_names(evidence, name, names, [], popularity.OF_LISTING)


def add_gazetteer(groups: list[Group], evidence: Evidence) -> None:
    """The recipe's own list of well-known entities. Each group counts as a page that links them."""
    seen = set()
    for number, group in enumerate(groups):
        evidence.page_links[f"gazetteer:{number}"] = ["", *group.titles]
        for listed in group.listed:
            if listed.title not in seen:
                _describe(evidence, listed, group.topic)
            seen.add(listed.title)
            links = popularity.OF_FAME[listed.fame]
            _add_names(evidence, listed.title, listed.names, listed.default_names, links)
    for listed in (listed for group in groups for listed in group.listed):
        # A former title may belong to another article today.
        for former in listed.former_titles:
            if former not in seen and not evidence.titles[former].vital:
                evidence.titles[former].is_former = True
                evidence.same.append((former, listed.title))


def _describe(evidence: Evidence, listed: GazetteerEntry, topic: str) -> None:
    title = evidence.titles[listed.title]
    title.exists, title.person = True, listed.type == "PER"
    title.gender = _GENDERS.get(listed.letter, 0)
    title.up_to_date += _BY_GAZETTEER
    title.summary = f"{listed.description} {title.summary} {topic}"
    title.estimates += (popularity.OF_FAME[listed.fame],)


def _add_names(
    evidence: Evidence, title: str, names: list[str], defaults: list[str], links: float
) -> None:
    own_name = unqualified(title)
    shares = dict.fromkeys(names, _OTHER_NAME)
    shares[own_name] = _OWN_NAME if own_name == title else 2 * _OTHER_NAME
    for name, share in (shares | dict.fromkeys(defaults, _DEFAULT_NAME)).items():
        earlier = evidence.estimated_anchors.get((name, title), 1)
        evidence.estimated_anchors[name, title] = max(round(share * links), earlier)
    evidence.aliases.update((name, title) for name in names)
    evidence.default_names |= dict.fromkeys(defaults, title)
