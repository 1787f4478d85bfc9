"""Turns the evidence on titles into articles, names and links for the pack builder."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from recipes.english import popularity
from recipes.english.data import FOLDS, Data, page_fold
from recipes.english.evidence import Evidence, Title
from recipes.english.identity import names_no_entity, resolve_titles
from rel_gerbil.kb import Trait
from rel_gerbil.kb.held_out import is_plain_name
from rel_gerbil.kb.names import unqualified
from rel_gerbil.sources.knowledge import (
    Article,
    Knowledge,
    Link,
    Paragraph,
    gender_of,
    tells_of_life,
)
from rel_gerbil.training.labels import named_titles

# A page's number then takes two bytes in the link graph.
_MOST_PAGES = 65_535
# A given name tells a person's gender if this share of its bearers agree.
_CLEAR_GENDER = 0.9
# The words around a written text's mentions say as much of an entity as those around links.
_CORPORA_WITH_CONTEXTS = ("written", "aida")
# A word is a common noun if it ends this many times more titles in lower case than capitalised.
_LOWER_PER_CAPITALISED = 3


class FoldedKnowledge(NamedTuple):
    """Knowledge whose paragraphs and pages are kept apart by fold. Fold None is never left out."""

    common: Knowledge
    paragraphs: list[tuple[int, Paragraph]]
    page_links: list[tuple[int | None, list[str]]]

    def without(self, fold: int | None) -> Knowledge:
        """All of it but one fold's paragraphs and pages or, with None, all of it."""
        return replace(
            self.common,
            paragraphs=[p for number, p in self.paragraphs if fold is None or number != fold],
            page_links=[p for number, p in self.page_links if fold is None or number != fold],
        )


def gather_knowledge(data: Data) -> FoldedKnowledge:
    """All sources, with every link target resolved to its article."""
    evidence = data.evidence()
    documents = (document for corpus in data.corpora.values() for document in corpus)
    corpus_names = Counter(pair for document in documents for pair in named_titles(document))
    paragraphs = [(page_fold(page.id), p) for page in data.pages for p in page.paragraphs]
    topics = [(page_fold(page.id), p) for page in data.news_pages for p in page.paragraphs]
    for name in _CORPORA_WITH_CONTEXTS:
        labelled = list(_corpus_paragraphs(data, name))
        paragraphs += labelled
        topics += labelled
    pages = [
        (None if id_.startswith("gazetteer") else page_fold(id_), links)
        for id_, links in evidence.page_links.items()
    ]
    # A page's own title comes before its links, and these have none.
    pages += [(fold, ["", *dict.fromkeys(link.target for link in p.links)]) for fold, p in topics]
    pages.sort(key=lambda page: (page[0] is not None, -len(page[1])))
    return FoldedKnowledge(
        resolved_knowledge(evidence, corpus_names), paragraphs, pages[:_MOST_PAGES]
    )


def resolved_knowledge(evidence: Evidence, corpus_names: Counter[tuple[str, str]]) -> Knowledge:
    """The articles and their names. `corpus_names` counts the corpora's names and titles."""
    in_corpora = {title for _, title in corpus_names}
    for title in sorted(in_corpora):
        evidence.titles[title].exists = True
    resolved = resolve_titles(evidence)
    groups = defaultdict(list)
    for name, title in resolved.items():
        groups[title].append(evidence.titles[name])
    articles = {title: _article(evidence.titles[title], group) for title, group in groups.items()}
    for title, group in groups.items():
        # An article of which only the title is known goes to `other_titles`, which is cheaper.
        article = articles[title]
        is_bare = len(group) == 1 and article.links <= 1 and article == Article(article.links)
        is_needed = title in in_corpora or "," in title  # A text seldom spells out "Town, Region".
        if is_bare and not is_needed and _is_other_title(title.lower(), evidence):
            del articles[title], resolved[title]
    aliases = [*sorted(evidence.aliases), *_names_from_redirects(evidence, resolved)]
    # A title that others qualify is a disambiguation page's, and a known name is a redirect.
    taken = {unqualified(title).lower() for title in evidence.titles if " (" in title}
    taken |= {title.lower() for title, known in evidence.titles.items() if known.is_disambiguation}
    taken |= {name.lower() for name in resolved} | {name.lower() for name, _ in evidence.aliases}
    return Knowledge(
        _with_genders(articles),
        redirects={name: title for name, title in resolved.items() if name != title},
        anchors=list(_anchors(evidence, resolved)),
        corpus_names=[(name, target, count) for (name, target), count in corpus_names.items()],
        aliases=aliases,
        other_titles=_other_titles(evidence, evidence.lower_titles - taken),
    )


def _corpus_paragraphs(data: Data, name: str) -> Iterator[tuple[int, Paragraph]]:
    for fold in range(FOLDS):
        for document in data.corpus_fold(name, fold):
            linked = sorted((*a.span, a.title) for a in document.annotations if a.title)
            yield fold, Paragraph(document.text, [Link(*link) for link in linked])


def _article(current: Title, group: list[Title]) -> Article:
    """`group` is the evidence on all of the article's titles, and `current` on today's."""
    ranked = [current, *sorted(group, key=lambda title: (-title.up_to_date, -title.links))]
    described = [title for title in ranked if title.description]
    lead = min(
        described, key=lambda t: t.description_source == "simple", default=current
    ).description
    summary = next((title.summary for title in ranked if title.summary), "")
    qids = [title.qid for title in ranked] + [title.inferred_qid for title in ranked]
    return Article(
        links=popularity.combined(
            sum(title.links for title in group),
            sum(title.news_links for title in group),
            [estimate for title in group for estimate in title.estimates],
        ),
        description=f"{summary} {lead}".strip(),
        qid=next(filter(None, qids), ""),
        person=any(title.person for title in group) or tells_of_life(lead),
        gender=next((title.gender for title in ranked if title.gender), 0),
    )


def _with_genders(articles: dict[str, Article]) -> dict[str, Article]:
    """Where nothing tells a person's gender, the other bearers of the given name do."""
    people = {
        title: a.gender or gender_of(a.description) for title, a in articles.items() if a.person
    }
    bearers = Counter((title.split()[0], gender) for title, gender in people.items())
    for title, gender in people.items():
        women, men = (bearers[title.split()[0], trait] for trait in (Trait.FEMALE, Trait.MALE))
        if not gender and max(women, men) > _CLEAR_GENDER * (women + men):
            gender = Trait.FEMALE if women > men else Trait.MALE
        articles[title] = articles[title]._replace(gender=gender)
    return articles


def _anchors(evidence: Evidence, resolved: dict[str, str]) -> Iterator[tuple[str, str, int]]:
    """The counted links, and the estimated ones as far as they exceed those."""
    counted: Counter[tuple[str, str | None]] = Counter()
    for (name, target), count in evidence.anchors.items():
        counted[name, resolved.get(target)] += count
        yield name, target, count
    for (name, target), count in evidence.estimated_anchors.items():
        if (more := count - counted[name, resolved.get(target)]) > 0:
            counted[name, resolved.get(target)] += more
            yield name, target, more


def _names_from_redirects(
    evidence: Evidence, resolved: dict[str, str]
) -> Iterator[tuple[str, str]]:
    """Redirects whose case is lost. They become names, so none can replace an article."""
    by_lower: dict[str, str] = {}
    for name in sorted(resolved, key=lambda name: evidence.titles[name].links):
        by_lower[name.lower()] = resolved[name]
    for name, target in evidence.lower_redirects.items():
        if name not in by_lower and target in by_lower:
            title = evidence.titles[by_lower[target]]
            if (
                title.links > 1
                or title.up_to_date
                or title.is_former
                or by_lower[target].lower() != target
            ):
                yield name, by_lower[target]


def _other_titles(evidence: Evidence, names: set[str]) -> list[str]:
    """A text capitalises a name, so leave out those whose last word titles do not capitalise."""
    lower: Counter[str] = Counter()
    for title in evidence.titles:
        _, space, last = title.rpartition(" ")
        if space and last.isalpha():
            lower[last.lower()] += 1 if last.islower() else -_LOWER_PER_CAPITALISED
    return sorted(
        name
        for name in names
        if _is_other_title(name, evidence) and not (" " in name and lower[name.split()[-1]] > 0)
    )


def _is_other_title(name: str, evidence: Evidence) -> bool:
    """Whether the list of lower-cased titles has this plain name, and not as a redirect."""
    return (
        name in evidence.lower_titles
        and name not in evidence.lower_redirects
        and is_plain_name(name)
        and not names_no_entity(name.capitalize())
    )
