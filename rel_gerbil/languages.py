"""Refuses text in a language that the annotator's pack does not have.

An English linker gives confident nonsense on German prose, so linking it would be worse than
an error.
"""

import re
from collections.abc import Collection

from rel_gerbil.errors import InputError

# Shorter texts, such as queries and tweets, are too often taken for another language.
MIN_WORDS = 30
# Shares of a text's bytes. The detector leaves some unassigned, so one bound would not do.
MIN_FOREIGN_PERCENT = 40
MAX_KNOWN_PERCENT = 20
# A list of Polish names in an English article is detected as Polish, but it is not prose.
MIN_ORDINARY_WORD_SHARE = 1 / 3

# These tags say that the language is unknown, mixed, absent or private.
_NO_LANGUAGE = {"", "und", "mul", "zxx", "x"}
# The detector's codes, where they are not Wikipedia's.
_DETECTOR_CODES = {"he": "iw", "jv": "jw", "nb": "no"}
_UNKNOWN = "un"
# Some scripts put no spaces between words, so a word's usual length stands in for one.
_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]{1,2}"  # Japanese and Chinese
    r"|[\u0e00-\u109f\u1780-\u17ff]{1,5}"  # Thai, Lao, Tibetan, Burmese and Khmer
    r"|[^\s\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+"
)
_FIRST_LETTERS = re.compile(r"\W{0,2}([^\W\d_]{1,2})")


class LanguageError(InputError):
    """A text is in a language that the annotator's packs do not have."""


def check_language(
    text: str, known: Collection[str], *, declared: str | None = None, how_to_declare: str
) -> None:
    """Raise LanguageError unless a pack in one of the `known` languages may link the text.

    A `declared` language tag is believed. Without one, only prose that is plainly in another
    language is refused. With no `known` language, as for a remote annotator, every text passes.
    `how_to_declare` goes into the message, and `{}` in it stands for a known language's code.
    """
    if not known:
        return
    codes = sorted({_primary_subtag(tag) for tag in known})
    language = _primary_subtag(declared or "")
    if language in codes:
        return
    if language not in _NO_LANGUAGE:
        cause = f"The text is declared to be in the language {language[:40]!r}"
    elif name := _foreign_language(text, codes):
        cause = f"The text's language is {name}"
    else:
        return
    raise LanguageError(
        f"{cause}, but the annotator's pack has {', '.join(codes)}. Use a pack in that language. "
        f"To link the text all the same, {how_to_declare.format(codes[0])}."
    )


def _primary_subtag(tag: str) -> str:
    return tag.strip().lower().replace("_", "-").partition("-")[0]


def _foreign_language(text: str, known: list[str]) -> str | None:
    """The language of prose that is plainly in none of the known ones, as in "German ('de')"."""
    if len(text) < 2 * MIN_WORDS - 1:
        return None
    import pycld2

    expected = [_DETECTOR_CODES.get(code, code) for code in known]
    try:
        # The hint settles close relatives, such as Malay and Indonesian, in the pack's favour.
        *_, details = pycld2.detect(
            _printable(text), isPlainText=True, bestEffort=True, hintLanguage=expected[0]
        )
    except pycld2.error:  # It has never heard of the pack's language.
        return None
    percents = {code: percent for _, code, percent, _ in details if code != _UNKNOWN}
    known_percent = sum(percents[code] for code in percents if _primary_subtag(code) in expected)
    if max(percents.values(), default=0) < MIN_FOREIGN_PERCENT or known_percent > MAX_KNOWN_PERCENT:
        return None
    # A pack's language that the detector cannot recognise would always be taken for another one.
    detectable = {code for name, code in pycld2.LANGUAGES if name in pycld2.DETECTED_LANGUAGES}
    if not detectable.issuperset(expected) or not _is_prose(text):
        return None
    name, code, *_ = max(details, key=lambda detail: percents.get(detail[1], 0))
    # The detector's name for Chinese in traditional characters is "ChineseT".
    return f"{name.replace('ChineseT', 'Chinese').replace('_', ' ').title()} ({code!r})"


def _printable(text: str) -> str:
    """The detector refuses control characters, surrogates and non-characters."""
    words = text.split()
    joined = " ".join(words)
    return joined if joined.isprintable() else " ".join(filter(str.isprintable, words))


def _is_prose(text: str) -> bool:
    """Whether the text has enough words, and enough that are neither names nor numbers."""
    words = _WORD.findall(text)
    beginnings = filter(None, map(_FIRST_LETTERS.match, words))
    ordinary = sum(not beginning[1].istitle() for beginning in beginnings)
    return len(words) >= MIN_WORDS and ordinary >= MIN_ORDINARY_WORD_SHARE * len(words)
