"""Groups of random inputs that share their maximum v and some further facts, for the ladder.

A fact is "last", the last token; "position", the maximum's position m; or "rival", the other token
that attention scores highest. A token's *rank* is its place by score among those that another token
can be, from 0 for the lowest. Shapes use G for a number of groups, and S for all their inputs.
"""

from dataclasses import replace

import numpy as np

from maxk_core.arrays import Ints
from maxk_core.model.inputs import Distinct, Inputs

ALIKE = 32  # inputs in a group


def alike(
    rng: np.random.Generator, inputs: Inputs, maxima: Ints, token_at: Ints, facts: tuple[str, ...]
) -> Ints:
    """(G,) maxima, (G, n) tokens by rank -> (G, ALIKE, k) inputs, each group sharing `facts`."""
    sample = _distinct if isinstance(inputs, Distinct) else _with_repeats
    return sample(rng, inputs, maxima, token_at, facts).reshape(len(maxima), ALIKE, inputs.k)


def _for_each_input(by_group: Ints) -> Ints:
    """(G, ...) -> (S, ...)."""
    return np.repeat(by_group, ALIKE, axis=0)


def _with_maximum(others: Ints, v: Ints, m: Ints) -> Ints:
    """(S, k - 1) other tokens -> (S, k) inputs, with each v put in at its position m."""
    S, k = len(others), others.shape[1] + 1
    tokens = np.empty((S, k), dtype=np.int64)
    tokens[np.arange(k) != m[:, None]] = others.ravel()
    tokens[np.arange(S), m] = v
    return tokens


def _distinct(
    rng: np.random.Generator, inputs: Inputs, maxima: Ints, token_at: Ints, facts: tuple[str, ...]
) -> Ints:
    """(S, k) inputs. They are drawn as ranks, so the rival is the largest after v."""
    k = inputs.k
    original = _for_each_input(inputs.sample(rng, len(maxima), v=maxima))  # which has the facts
    v = _for_each_input(maxima)
    S = len(v)
    if "rival" in facts:
        rival = np.sort(original)[:, -2]
        others = replace(inputs, k=k - 1).sample(rng, S, v=rival)
    else:
        fresh = inputs.sample(rng, S, v=v)
        others = fresh[fresh != v[:, None]].reshape(S, k - 1)
    m = original.argmax(axis=1) if "position" in facts else rng.integers(k, size=S)
    if "last" in facts:
        last = original[:, -1]
        ends_in_v = last == v
        m = np.where(ends_in_v, k - 1, rng.integers(k - 1, size=S))
        others[~ends_in_v] = _ending_in(others[~ends_in_v], last[~ends_in_v])
    ranks = _with_maximum(others, v, m)
    return np.take_along_axis(token_at, ranks.reshape(len(maxima), -1), axis=1).reshape(S, k)


def _ending_in(tokens: Ints, last: Ints) -> Ints:
    """Each row of distinct `tokens`, made to end in its entry of `last`.

    The old ending and the new exchange names, which keeps the rest of the row uniform.
    """
    renamed = np.where(tokens == last[:, None], tokens[:, -1:], tokens)
    renamed[:, -1] = last
    return renamed


def _with_repeats(
    rng: np.random.Generator, inputs: Inputs, maxima: Ints, token_at: Ints, facts: tuple[str, ...]
) -> Ints:
    """(S, k) inputs. The maximum is a random copy of v, and the rival may be another copy."""
    k = inputs.k
    original = inputs.sample(rng, len(maxima), v=maxima)  # (G, k), which has the facts
    v = _for_each_input(maxima)
    S = len(v)
    if "last" in facts:
        last = _for_each_input(original[:, -1:])
        up_to_v = rng.integers(v[:, None] + 1, size=(S, k - 1))
        holding_v = replace(inputs, k=k - 1).sample(rng, S, v=v)
        return np.hstack([np.where(last == v[:, None], up_to_v, holding_v), last])
    if "rival" in facts:
        rank_of = token_at.argsort(axis=1)
        rival = np.take_along_axis(rank_of, _other_tokens(original), axis=1).max(axis=1)
        others = _others_given_rival(rng, inputs, maxima, token_at, rival)
    else:
        others = rng.permuted(_other_tokens(inputs.sample(rng, S, v=v)), axis=1)
    if "position" in facts:
        return _with_maximum(others, v, _for_each_input(rng.integers(k, size=len(maxima))))
    return _with_maximum(others, v, rng.integers(k, size=S))


def _other_tokens(tokens: Ints) -> Ints:
    """(S, k) inputs -> (S, k - 1): all their tokens but one copy of v, in rising order."""
    return np.sort(tokens)[:, :-1]


def _others_given_rival(
    rng: np.random.Generator, inputs: Inputs, maxima: Ints, token_at: Ints, rival: Ints
) -> Ints:
    """(S, k - 1) other tokens, with repeats, whose highest rank is their group's (G,) `rival`.

    Independent tokens would reach an input with c copies of v in c ways, since any copy can be the
    maximum. So a draw is kept one time in c, and otherwise drawn again.
    """
    shorter = replace(inputs, k=inputs.k - 1)
    group = _for_each_input(np.arange(len(maxima)))
    others = np.empty((len(group), shorter.k), dtype=np.int64)
    waiting = np.arange(len(group))
    while len(waiting):
        groups = group[waiting]
        ranks = shorter.sample(rng, len(waiting), v=rival[groups])
        others[waiting] = token_at[groups[:, None], ranks]
        copies = 1 + (others[waiting] == maxima[groups, None]).sum(axis=1)
        waiting = waiting[rng.random(len(waiting)) >= 1 / copies]
    return others
