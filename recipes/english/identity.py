"""Decides which link targets are articles, which are the same article, and what it is called today.

No source has a whole list of redirects or disambiguation pages. Some state that two titles are one
article, and for the rest it is inferred from independent signs. Nothing joins two Vital Articles or
two stated QIDs, and no inference joins two titles that are both attested as today's.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from scipy.cluster.hierarchy import DisjointSet

from recipes.english.evidence import Evidence, Title
from rel_gerbil.kb.names import fold, has_letter, unqualified
from rel_gerbil.sources.knowledge import LIST_TITLE, NAMES_TITLE

_MALFORMED = r"^[^A-Za-z0-9]*$|[\[\]{}<>|#]|&\w+;"
_NOT_AN_ENTITY = re.compile("|".join((LIST_TITLE.pattern, NAMES_TITLE.pattern, _MALFORMED)))
_DISAMBIGUATES = re.compile(
    r"^(?:(?!\. | is | was | are ).){0,90}?"
    r"(?: (?:may|can|could|might)(?: also)? (?:refer|mean|stand for|be:)"
    r"| (?:has|have) (?:several|many|more than one|different) meanings"
    r"| is (?:an? (?:\w+ ){0,3}(?:surname|given name|family name)"
    r"|the name of (?:several|many|two|three|four|a number)))",
    re.IGNORECASE,
)
_CHECKABLE = re.compile(r"[^ ()]+( [^ ()]+){0,2}")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_WORD = re.compile(r"[^\W\d]{4,}")
_SUBJECT = re.compile(r"(?:The )?(.{4,80}?)(?: is | was | are |, | \()")
_QUALIFIED = re.compile(r"(.+?)(?: \((.+)\)|, (.+))")
_NATIONALITIES = {"UK": "British", "US": "American", "U.S.": "American"}
_COUNTRY = re.compile(r"(?<= \()(?:UK|US|U\.S\.)(?= )")

# From this weight of evidence on, a title counts as today's.
_CURRENT = 2
# A title with this many links is no slip of the pen, and needs more evidence to be merged away.
_MUCH_LINKED = 6
_STEM = 5

Pairs = Iterator[tuple[str, str]]


def resolve_titles(evidence: Evidence) -> dict[str, str]:
    """Each usable link target, and the title of its article."""
    return _Resolver(evidence).resolve()


def names_no_entity(title: str) -> bool:
    """Whether a title is that of a list or a marked disambiguation page, or is malformed."""
    return _NOT_AN_ENTITY.search(title) is not None


class _Resolver:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.titles = {n: t for n, t in evidence.titles.items() if not names_no_entity(n)}
        # Where editors sent a title's own words when they did not link to that title.
        self.piped: defaultdict[str, Counter[str]] = defaultdict(Counter)
        # The links to a title under other words. Editors take that trouble only for an article.
        self._named_otherwise: Counter[str] = Counter()
        for (mention, target), count in evidence.anchors.items():
            name = mention[:1].upper() + mention[1:]
            if name != target and name in self.titles and target in self.titles:
                self.piped[name][target] += count
            if fold(target)[:_STEM] not in fold(mention):
                self._named_otherwise[target] += count
        for name in self._disambiguation_pages():
            del self.titles[name]
        self._articles = DisjointSet(self.titles)
        self._different = defaultdict(set)
        for one, other in evidence.different:
            self._different[one].add(other)
            self._different[other].add(one)

    def resolve(self) -> dict[str, str]:
        for one, other in (*self._same_qid(), *self.evidence.same):
            if one in self.titles and other in self.titles and not self._conflict(one, other):
                self._articles.merge(one, other)
        inferences = (
            self._default_names,
            self._same_lead,
            self._lead_subjects,
            self._listed_redirects,
            self._spellings,
            self._renamed_qualifiers,
            self._needless_qualifiers,
            self._unlisted_redirects,
            self._aliases,
        )
        for rule in inferences:
            for one, other in rule():
                if not (self._conflict(one, other) or self._doubt(one, other)):
                    self._articles.merge(one, other)
        resolved = {}
        for names in self._articles.subsets():
            if any(map(self._is_real, names)):
                resolved.update(dict.fromkeys(sorted(names), max(names, key=self._claim)))
        return resolved

    def _titles_with(self, name: str) -> list[Title]:
        """The evidence on all the titles that are one article with this one, so far."""
        return [self.titles[other] for other in self._articles.subset(name)]

    def _conflict(self, one: str, other: str) -> bool:
        """Whether the tables show that these are two articles."""
        first, second = self._titles_with(one), self._titles_with(other)
        qids = {title.qid for title in first + second} - {""}
        return len(qids) > 1 or all(any(title.vital for title in side) for side in (first, second))

    def _doubt(self, one: str, other: str) -> bool:
        """Whether anything speaks against an inference that these are one article."""
        names = self._articles.subset(other)
        if any(self._different[name] & names for name in self._articles.subset(one)):
            return True
        sides = self._titles_with(one), self._titles_with(other)
        qids = [{title.qid or title.inferred_qid for title in side} - {""} for side in sides]
        if (all(qids) and qids[0].isdisjoint(qids[1])) or all(
            any(map(_is_current, s)) for s in sides
        ):
            return True
        if all(_is_described(self.titles[name]) for name in (one, other)):
            return False  # The rule itself has compared them.
        # A title of which nothing is known is no bridge between two unlike articles.
        first, second = ([title for title in side if _has_lead(title)] for side in sides)
        return (
            bool(first and second) and max(_similarity(a, b) for a in first for b in second) < 0.25
        )

    def _grouped(self, key: Callable[[str, Title], str]) -> dict[str, list[str]]:
        """Titles by a key, the best attested first."""
        groups = defaultdict(list)
        for name, title in self.titles.items():
            if value := key(name, title):
                groups[value].append(name)
        for names in groups.values():
            if len(names) > 1:
                names.sort(key=self._claim, reverse=True)
        return groups

    def _disambiguation_pages(self) -> list[str]:
        senses: defaultdict[str, list[float]] = defaultdict(list)
        for name, title in self.titles.items():
            if match := _QUALIFIED.fullmatch(name):
                senses[match[1]].append(title.links)
        found = []
        for name, title in self.titles.items():
            if title.vital or (title.qid and not title.is_disambiguation):
                continue
            if title.is_disambiguation:
                found += [name] * (not _is_current(title))
            elif _is_current(title) or title.is_former or title.inferred_qid:
                continue
            elif _DISAMBIGUATES.match(title.description):
                if title.links < 10 or self._is_avoided(name, 0.5):
                    found.append(name)
            elif senses.get(name) and not _is_described(title):
                # Wikipedia qualifies a title only if the bare one is taken.
                is_outnumbered = len(senses[name]) > 1 and sum(senses[name]) >= 2 * title.links
                if is_outnumbered and self._is_avoided(name, 1) and not title.news_links:
                    found.append(name)
        return found

    def _is_avoided(self, name: str, times: float) -> bool:
        """Editors do not link to a disambiguation page: they send its words elsewhere."""
        title = self.titles[name]
        piped = self.piped[name].total() if name in self.piped else 0
        return piped >= times * (title.links - title.simple_links)

    def _same_qid(self) -> Pairs:
        for first, *others in self._grouped(
            lambda _, title: title.qid or title.inferred_qid
        ).values():
            yield from ((other, first) for other in others)

    def _default_names(self) -> Pairs:
        """A title of which nothing else is known is a redirect to what that name usually means.

        Not so a single word: "Truss" is short for a person, and also an article of its own.
        """
        for name, title in self.titles.items():
            undotted = name.replace(".", "")
            article = self.evidence.default_names.get(undotted, "")
            is_telling = " " in name or (name.isupper() and len(undotted) > 2)
            is_unknown = not (_is_described(title) or _extends(article, name, True))
            if article in self.titles and is_telling and is_unknown:
                yield name, article

    def _same_lead(self) -> Pairs:
        """Leads were fetched by title, so a redirect has the lead of its target."""

        def lead(_: str, title: Title) -> str:
            key = fold(_BRACKETS.sub("", _BRACKETS.sub("", title.description)))[:200]
            # One source took side bars for leads.
            return key if len(key) >= 80 and title.description_source != "kirito" else ""

        for first, *others in self._grouped(lead).values():
            yield from ((other, first) for other in others if not _differ_in_numbers(other, first))

    def _lead_subjects(self) -> Pairs:
        """A lead that opens with another title is that one's, if an alias or its words agree."""
        for name, title in self.titles.items():
            match = _SUBJECT.match(title.description)
            subject = match[1] if match else ""
            another = subject in self.titles and fold(subject) not in fold(name)
            if another and (
                (name, subject) in self.evidence.aliases
                or _similarity(title, self.titles[subject]) >= 0.4
            ):
                yield name, subject

    def _listed_redirects(self) -> Pairs:
        """The list has no case, so a row may be about a namesake of the title."""
        by_lower = self._grouped(lambda name, _: name.lower())
        for lower, names in by_lower.items():
            targets = by_lower.get(self.evidence.lower_redirects.get(lower, ""))
            if not targets:
                continue
            target = self.titles[targets[0]]
            for name in names:
                title = self.titles[name]
                if _is_described(title) and _is_described(target):
                    if _has_split_off((name, targets[0]), (title, target)):
                        continue
                    confirmed = _similarity(title, target) >= 0.3 or (
                        not _is_described(title, simple=False) and self._is_called(name, targets[0])
                    )
                elif _is_described(title):
                    confirmed = self._is_called(name, targets[0])
                else:
                    # The list is old, and many of its redirects have since become articles.
                    is_article = (
                        title.newer_links >= _MUCH_LINKED or self._named_otherwise[name] > 2
                    )
                    is_minor = title.links <= 3 * target.links + 3 and not is_article
                    confirmed = is_minor or self._is_called(targets[0], name)
                if confirmed:
                    yield name, targets[0]

    def _is_called(self, name: str, other: str) -> bool:
        """Whether an alias, an anchor or the lead gives the article `name` the name `other`."""
        return (
            (other, name) in self.evidence.aliases
            or name in self.piped.get(other, ())
            or other.lower() in self.titles[name].description[:150].lower()
        )

    def _spellings(self) -> Pairs:
        """Titles that differ in case, accents or punctuation alone."""
        for key, (first, *others) in self._grouped(lambda name, _: fold(name)).items():
            for other in others if has_letter(key) else ():
                title, best = self.titles[other], self.titles[first]
                if _is_described(title) and _is_described(best):
                    if _similarity(title, best) >= 0.3:
                        yield other, first
                elif other.isupper() == first.isupper():
                    yield other, first

    def _renamed_qualifiers(self) -> Pairs:
        """Wikipedia has moved each "(UK TV series)" to "(British TV series)", and the like."""
        for name in self.titles:
            renamed = _COUNTRY.sub(lambda match: _NATIONALITIES[match[0]], name)
            if renamed != name and renamed in self.titles:
                yield name, renamed

    def _needless_qualifiers(self) -> Pairs:
        """ "Mars (planet)" is "Mars" if the lead of Mars says that it is a planet."""
        for name, title in self.titles.items():
            match = _QUALIFIED.fullmatch(name)
            base = self.titles.get(match[1]) if match else None
            if not match or not base or _is_described(title, simple=False):
                continue
            said = f" {base.summary} {base.description[:160]}".lower()
            qualifier = re.escape((match[2] or match[3]).lower())
            if qualifier == "identifier" or (
                base.links > title.links
                and (title.links < _MUCH_LINKED or match[3])
                and re.search(rf"\b{qualifier}\b", said)
                and (not title.description or _similarity(title, base) >= 0.2)
            ):
                yield name, match[1]

    def _unlisted_redirects(self) -> Pairs:
        """A title is a redirect if editors mostly send its words to one better-known article."""
        for name, targets in self.piped.items():
            title = self.titles.get(name)
            if not title or title.vital or title.qid:
                continue
            votes: Counter[str] = Counter()
            for target, count in targets.items():
                if target in self.titles and self._articles[target] != self._articles[name]:
                    votes[self._articles[target]] += count
            if not votes:
                continue
            root, count = votes.most_common(1)[0]
            target = max(targets.keys() & self._articles.subset(root), key=self._claim)
            article = self.titles[target]
            alias = (name, target) in self.evidence.aliases
            if (
                _extends(target, name, alias)
                or article.links < title.links
                or count < (0.5 if alias else 0.8) * votes.total()
            ):
                continue
            if _is_described(title):
                lead = title.description[:150].lower()
                same = alias and unqualified(target).lower() in lead
                same = same and _similarity(title, article) >= 0.3
            elif any(map(_is_described, self._titles_with(name))):
                continue
            else:
                same = alias or (count >= max(3, title.links) and _is_described(article))
            if same:
                yield name, target

    def _aliases(self) -> Pairs:
        """A title of which nothing else is known, and which is an alias of one article."""
        articles = defaultdict(list)
        for alias, name in sorted(self.evidence.aliases):
            if alias in self.titles and name in self.titles:
                articles[alias].append(name)
        for alias, (name, *others) in articles.items():
            if (
                others
                or any(map(_is_described, self._titles_with(alias)))
                or _extends(name, alias, True)
            ):
                continue
            # Wikidata's aliases can be loose, so the two must also look alike.
            initials = "".join(word[0] for word in name.split() if word[0].isupper())
            shares_a_word = set(_WORD.findall(alias.lower())) & set(_WORD.findall(name.lower()))
            article = self.titles[name]
            is_better_known = article.links >= 3 * self.titles[alias].links or (
                _is_current(article) and " " in alias
            )
            if is_better_known and (shares_a_word or fold(alias) == fold(initials)):
                yield alias, name

    def _is_real(self, name: str) -> bool:
        """Not for a red link, a misspelling or an unmarked disambiguation page."""
        title = self.titles[name]
        ambiguous = len(self.piped.get(name, ())) > 2 and self._is_avoided(name, 3)
        if ambiguous and not _is_described(title):
            return False
        if title.exists or name.lower() in self.evidence.lower_titles:
            return True
        english = title.links - title.simple_links
        checkable = name.isascii() and _CHECKABLE.fullmatch(name)
        return english >= (4 if checkable else 2) or (english > 0 and bool(title.description))

    def _claim(self, name: str) -> tuple[float, bool, float, str]:
        """A key by which today's title is the greatest of an article's titles."""
        title = self.titles[name]
        weight = title.links - 0.9 * title.simple_links + 3 * title.newer_links + 0.1
        base = fold(unqualified(name))
        if base and base in fold(title.description[: len(name) + 12]):
            weight *= 2
        if title.qid:
            weight *= 3
        if name.lower() in self.evidence.lower_redirects:
            weight /= 4
        attested = title.up_to_date + 4 * title.vital - 3 * title.is_former
        return attested, self._is_real(name), weight + 5 * title.news_links, name


def _extends(title: str, name: str, is_alias: bool) -> bool:
    """Whether a title adds to a name in the way that tells it from an article of that name."""
    return title.startswith((f"{name} (", f"{name}, ")) or (
        title.startswith(f"{name} ") and not is_alias
    )


def _is_current(title: Title) -> bool:
    return title.vital or (title.up_to_date >= _CURRENT and not title.is_former)


def _has_lead(title: Title) -> bool:
    return bool(title.description) and title.description_source != "simple"


def _is_described(title: Title, *, simple: bool = True) -> bool:
    """Simple English Wikipedia has articles under titles that are redirects in English."""
    described = bool(title.description) and (simple or title.description_source != "simple")
    return described or title.vital or bool(title.qid or title.summary)


def _similarity(one: Title, other: Title) -> float:
    """The share of the shorter description's words that the other has. A few prove little."""
    a, b = (set(_WORD.findall(f"{t.summary} {t.description[:250]}".lower())) for t in (one, other))
    return len(a & b) / max(min(len(a), len(b)), 5)


def _has_split_off(names: tuple[str, str], titles: tuple[Title, Title]) -> bool:
    """ "Xbox One" reads like "Xbox" and once led there, but each lead is about its own title."""
    short, long = sorted(map(unqualified, names), key=len)
    subjects = (_SUBJECT.match(title.description) for title in titles)
    are_own_subjects = {match[1] for match in subjects if match} == {short, long}
    english = all(_is_described(title, simple=False) for title in titles)
    return long.startswith(f"{short} ") and are_own_subjects and english


def _differ_in_numbers(one: str, other: str) -> bool:
    """Articles on the years of an event can share their whole lead."""
    a, b = re.findall(r"\d+", one), re.findall(r"\d+", other)
    return bool(a and b and a[0] != b[0])
