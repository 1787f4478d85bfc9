"""The pages that the word space and the encoder never learn from.

A model fits its own training text better than a user's. So the ranker learns how far to trust
these two from pages that are as new to them as a user's text will be.
"""

import zlib

from recipes.english.pages import LinkedPage

_ONE_IN = 8


def is_unseen(page: LinkedPage) -> bool:
    """It is drawn independently of the page's fold."""
    return zlib.crc32(page.id.encode()[::-1]) % _ONE_IN == 0
