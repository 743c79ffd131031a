"""Questions as numbers. Words are hashed, so that there is no vocabulary to store."""

import re
from functools import lru_cache
from zlib import crc32

import numpy as np

from gap_env.arrays import Ints

WORDS, VOCABULARY = 24, 4096


@lru_cache(maxsize=4096)
def word_ids(question: str) -> Ints:
    """The first `WORDS` words, each from 1 to `VOCABULARY` − 1, then zeros."""
    words = re.findall(r"\w+", question.casefold())[:WORDS]
    ids = np.zeros(WORDS, np.int64)
    ids[: len(words)] = [1 + crc32(word.encode()) % (VOCABULARY - 1) for word in words]
    return ids
