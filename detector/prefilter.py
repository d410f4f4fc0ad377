"""The learnt prefilter: a linear model over hashed runs of one to three characters.

It scores every short phrase, and a window by its best one, so that a single disclosure is not
outweighed by pages about something else.
"""

import numpy as np

from detector.vocabulary import Floats, Integers, Tokens
from detector.windows import Windows

HASH_BITS = 18
LONGEST_RUN = 3
PHRASE_TOKENS = 32
_MULTIPLIER = np.uint32(2_654_435_761)


def buckets(tokens: Tokens) -> Integers:
    """By length and token, the bucket of the run that starts there. One past its text's end has bucket 0."""
    ids = np.append(tokens.ids, [0] * LONGEST_RUN).astype(np.uint32)
    count = len(tokens.ids)
    found = np.empty((LONGEST_RUN, count), np.int64)
    hashes = np.zeros(count, np.uint32)
    for extra in range(LONGEST_RUN):
        hashes = ((hashes >> 7) ^ hashes ^ ids[extra : extra + count]) * _MULTIPLIER
        found[extra] = hashes >> (32 - HASH_BITS)
    for extra in range(1, LONGEST_RUN):
        found[extra:, tokens.bounds[tokens.bounds >= extra] - extra] = 0
    return found


def window_scores(weights: Floats, tokens: Tokens, windows: Windows) -> Floats:
    totals = np.append(0, np.cumsum(weights[buckets(tokens)].sum(axis=0), dtype=np.float64))
    scores = totals[windows.ends] - totals[windows.starts]
    long = windows.ends - windows.starts > PHRASE_TOKENS
    if long.any():
        phrases = np.append(totals[PHRASE_TOKENS:] - totals[:-PHRASE_TOKENS], 0)
        ranges = np.column_stack([windows.starts[long], windows.ends[long] - PHRASE_TOKENS + 1])
        scores[long] = np.maximum.reduceat(phrases, ranges.ravel())[::2]
    return np.asarray(scores, np.float32)
