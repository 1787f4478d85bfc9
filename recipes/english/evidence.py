"""All that the sources say of each title, before it is known which titles are one article."""

import lzma
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(slots=True)
class Title:
    """The evidence about one link target."""

    links: float = 0  # Pages of the sample that link to it.
    newer_links: float = 0  # Those of them that come from the sample's newer sources.
    simple_links: int = 0  # Those that come from Simple English Wikipedia.
    news_links: int = 0  # Days of recent news that link to it.
    # Other measures of its popularity, each as the number of links that it would have.
    estimates: tuple[float, ...] = ()
    exists: bool = False  # It was seen where only existing pages and redirects can be.
    vital: bool = False
    # The weight of the evidence that it is an article's title today, and no redirect.
    up_to_date: float = 0
    is_former: bool = False  # A source says that it redirects today.
    is_disambiguation: bool = False
    person: bool = False
    gender: int = 0
    qid: str = ""  # As a source states it.
    inferred_qid: str = ""
    description: str = ""  # The start of the article.
    description_source: str = ""
    summary: str = ""  # A few words on what it is.


@dataclass
class Evidence:
    """All that the sources say of titles, names and links, before titles are joined."""

    titles: defaultdict[str, Title] = field(default_factory=lambda: defaultdict(Title))
    # The number of pages that link a name to a target.
    anchors: Counter[tuple[str, str]] = field(default_factory=Counter)
    # Names and targets of the gazetteer, each with the number of links that it would have.
    estimated_anchors: dict[tuple[str, str], int] = field(default_factory=dict)
    aliases: set[tuple[str, str]] = field(default_factory=set)
    # The names that mean one article unless a text says more, each with that article's title.
    default_names: dict[str, str] = field(default_factory=dict)
    # Pairs of titles that a source says are one article, or are not.
    same: list[tuple[str, str]] = field(default_factory=list)
    different: list[tuple[str, str]] = field(default_factory=list)
    # Lists whose letter case is lost.
    lower_redirects: dict[str, str] = field(default_factory=dict)
    lower_titles: set[str] = field(default_factory=set)
    # By page id: the page's own title, and then its links' targets.
    page_links: dict[str, list[str]] = field(default_factory=dict)


def table_rows(folder: Path, name: str) -> Iterator[list[str]]:
    """The rows of one of the data's tables. They have a header, tabs and no quoting."""
    with lzma.open(folder / f"{name}.xz", "rt", encoding="utf-8", newline="\n") as lines:
        next(lines)
        for line in lines:
            yield line.removesuffix("\n").split("\t")
