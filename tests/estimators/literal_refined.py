"""`refined`, slowly and literally from docs/derivations/refined.md. It shares no code with ours.

The equations for distinct tokens are those for repeats with c = d = 1, but for eq. 2 and 5.
"""

from collections import Counter
from itertools import combinations, product
from math import ceil, comb, exp, isqrt, log, pi, sqrt
from types import SimpleNamespace

import numpy as np


def mean(pairs):
    """Of a distribution, which in this file is a list of (value, weight) pairs."""
    return sum(weight * value for value, weight in pairs)


def moment(pairs, power):
    centre = mean(pairs)
    return sum(weight * (value - centre) ** power for value, weight in pairs)


def points(count, m2, m3, m4=0):
    """Eq. 9, in standard deviations."""
    if count == 1 or m2 < 1e-12:
        return [(0, 1)]
    skew = m3 / m2**1.5
    constant = max(m4 / m2**2 - skew**2, 1) if count == 3 else 1
    a, b = np.roots([1, -skew, -constant])
    outer = [(a, 1 / (a * (a - b))), (b, 1 / (b * (b - a)))]
    return [*outer, (0, 1 - 1 / constant)]


def depths(L, R):
    return [i + int(max(L - R, 0) * (i / R) ** 4) for i in range(R + 1)]


def distinct_classes(n, k, v, R):
    """Eq. 2: (rank, c, d, probability)."""
    depth = depths(min(v - k + 2, ceil(9 * n / (k - 1))), R)
    for i in range(R):
        ranks = range(v - depth[i + 1] if i < R - 1 else 0, v - depth[i])
        if ways := sum(comb(r, k - 2) for r in ranks if r >= 0):
            middle = max(v - 1 - (depth[i] + depth[i + 1] - 1) // 2, k - 2)
            yield middle, 1, 1, ways / comb(v, k - 1)


def repeated_classes(k, v, R):
    """Eq. 2′: (rank, c, d, probability)."""
    L = min(v, ceil(3 * v / (k - 1)))
    several = range(2, k)
    ties = [([1], [2], 6), ([1], [3], 3), ([1], [4], 2), ([1], range(5, k), 2)]
    ties += [(several, [1], 5), (several, several, 3)]
    for cs, ds, count in [([1], [1], R), *ties]:
        starts = [depth for depth in depths(L, count) if depth < L]
        for start, stop in zip(starts, [*starts[1:], v], strict=False):
            ways = {
                (r, c, d): comb(k, c) * comb(k - c, d) * r ** (k - c - d)
                for r, c, d in product(range(v - stop, v - start), cs, ds)
                if c + d <= k
            }
            total = sum(ways.values())
            if total:
                r, c, d = (round(sum(key[i] * ways[key] for key in ways) / total) for i in range(3))
                yield r, c, min(d, k - c), total / ((v + 1) ** k - v**k)


def shares_of(score, leader, below, size, copies=1):
    """Eq. 6 and 6′: the set's score, and each member's presence, share and square share."""
    present = (size - copies) / max(len(below), 1)
    e = {j: exp(score[j] - score[leader]) for j in below}
    Z = copies + present * sum(e.values())
    presence, share, square = np.zeros((3, len(score)))
    presence[leader], share[leader], square[leader] = copies, copies / Z, copies / Z**2
    for j in e:
        presence[j], share[j], square[j] = present, present * e[j] / Z, present * (e[j] / Z) ** 2
    return SimpleNamespace(S=score[leader] + log(Z), presence=presence, share=share, square=square)


class Given:
    """Everything about one maximum, and one group of last tokens."""

    def __init__(self, model, v, lasts):
        E, P, Q, K, V, O, U = model.weights.values()  # noqa: E741
        self.n, self.k, self.v = model.n, model.k, v
        self.s, self.q = (model.attn_scale * (E + P[-1]) @ Q @ K.T @ keys.T for keys in (E, P))
        outputs = E @ V @ O @ U, P @ V @ O @ U, (E + P[-1]) @ U
        self.X, self.Y, self.D = (rows - rows[:, [v]] for rows in outputs)
        self.repeats = model.input_kind == "repeats"
        k = self.k
        copies = k * (v + 1) ** (k - 1) / ((v + 1) ** k - v**k) if self.repeats else 1
        tie = (copies - 1) / (k - 1)
        self.lasts = lasts
        law = [(t, tie if t == v else (1 - tie) / v) for t in lasts if t <= v]
        total = sum(w for _, w in law)
        self.s_bar = mean([(self.s[t], w / total) for t, w in law]) if total else self.s[v]  # eq. 1
        self.q_bar = self.q[lasts].mean(axis=0)
        self.ranked = sorted(range(v), key=lambda t: self.s_bar[t])
        self.by_place = sorted(range(k), key=lambda p: self.q_bar[p])

    def ways(self, pool, size):
        return pool**size if self.repeats else comb(pool, size)

    def crowds(self, r, size, C):
        """Eq. 5, 5′, 7 and 8, for each group of leaders."""
        groups = {}
        for i in range(r):
            led = self.ways(i + 1, size) - self.ways(i, size)
            if not led:
                continue
            copies = size * (i + 1) ** (size - 1) / led if self.repeats else 1
            crowd = shares_of(self.s_bar, self.ranked[i], self.ranked[:i], size, copies)
            group = min(int(C * sqrt(1 - self.ways(i + 1, size) / self.ways(r, size))), C - 1)
            groups.setdefault(group, []).append((crowd, led / self.ways(r, size)))
        for group in groups.values():
            chance = sum(p for _, p in group)
            S = [(crowd.S, p / chance) for crowd, p in group]
            mean_share = mean([(crowd.share, p / chance) for crowd, p in group])
            score = mean(S) + (self.s - self.s_bar) @ mean_share
            by_attention = np.array([p * exp(value) for value, p in S])
            by_attention /= by_attention.sum()
            share = by_attention @ [crowd.share for crowd, _ in group]
            square = by_attention @ [crowd.square for crowd, _ in group]
            value = share @ self.X
            gamma = max(square.sum(), 1 / self.k)
            yield chance, S, score, gamma, value, square @ (self.X - value) ** 2

    def best_positions(self, c, d):
        """Eq. 3′: P(m, the rival's best position), by listing every way to place the copies."""
        counts = Counter()
        for of_v in combinations(self.by_place, c):
            for of_u in combinations([p for p in self.by_place if p not in of_v], d):
                counts[of_v[-1], of_u[-1]] += 1
        chances = np.zeros((self.k, self.k))
        for positions, count in counts.items():
            chances[positions] = count / counts.total()
        return chances

    def placed(self, best, copies, m):
        """Eq. 3′: what the positions do for a token whose best one has the distribution `best`."""
        shares = []
        for place, p in enumerate(self.by_place):
            below = [other for other in self.by_place[:place] if other != m]
            shares.append((shares_of(self.q_bar, p, below, copies), best[p]))
        S = [(positions.S, w) for positions, w in shares]
        share = mean([(positions.share, w) for positions, w in shares])
        return SimpleNamespace(
            S=S,
            Q=mean(S) + (self.q - self.q_bar) @ share,
            Y=share @ self.Y,
            presence=mean([(positions.presence, w) for positions, w in shares]),
            share_variance=(
                mean([(positions.square, w) for positions, w in shares]) - share**2
            ).sum(),
        )

    def loss_of_v_alone(self):
        if self.v not in self.lasts:
            return 0
        attention = np.exp(self.q[self.v]) / np.exp(self.q[self.v]).sum()
        return loss(self.X[self.v] + attention @ self.Y + self.D[self.v], 0, self.v)

    def stratum_loss(self, r, c, d, m, rule):
        k, v, u, below = self.k, self.v, self.ranked[r], self.ranked[: max(r, 1)]
        J, G, C, H = rule
        size = k - c - d
        direct = self.D[[t for t in below if t in self.lasts] or below]
        tail = 2 * (np.log(np.exp(direct).mean(axis=0)) - direct.mean(axis=0))
        maximum = self.placed(np.eye(k)[m], c, m)
        best = self.best_positions(c, d)[m]
        total = 0
        for group in np.array_split([p for p in self.by_place if p != m], J):
            if not best[group].any():
                continue
            group_chance = best[group].sum() / best.sum()
            rho = best * np.isin(range(k), group) / best[group].sum()  # eq. 3, 3′
            rival = self.placed(rho, d, m)
            odds = np.array([maximum.presence, (1 - maximum.presence) * size / (k - c)])  # eq. 4′
            holds_v, holds_crowd = (1 - rival.presence) * odds / (odds.sum(axis=0) + 1e-12)
            member = self.placed(holds_crowd / (holds_crowd.sum() + 1e-12), 1, m)
            is_v, in_crowd = holds_v[-1], holds_crowd[-1]
            last = [(v, is_v), (u, 1 - is_v - in_crowd)]
            last += [(t, in_crowd / len(below)) for t in below]
            last = [(t, w) for t, w in last if t in self.lasts]  # eq. 0
            in_group = sum(w for _, w in last)
            if in_group < 1e-9:
                continue
            in_crowd *= sum(t in self.lasts for t in below) / len(below) / in_group
            last = [(t, w / in_group) for t, w in last]
            group_chance *= in_group
            max_score = self.s[:, v] + maximum.Q

            gap = self.s[:, u] + rival.Q - max_score  # eq. 10
            g = [(gap[t], w) for t, w in last]
            a, b = moment(g, 2), moment(rival.S, 2)
            fourth = moment(g, 4) + 6 * a * b + 1.5 * b**2
            zs = points(G, a + b, moment(g, 3) + moment(rival.S, 3), fourth)
            sd = sqrt(a + b + 1e-12)

            for chance, S, score, gamma, value, spread in self.crowds(len(below), max(size, 1), C):
                other = score + member.Q - max_score  # eq. 11
                h = [(other[t], w) for t, w in last]
                slope = mean([((gap[t] - mean(g)) * (other[t] - mean(h)), w) for t, w in last]) / sd
                position_m2, position_m3 = moment(member.S, 2), moment(member.S, 3)
                delta = -log(gamma + (1 - gamma) * exp(-position_m2))
                m2 = max(moment(h, 2) - slope**2, 0) + position_m2 - delta + moment(S, 2)
                m3 = position_m3 * max(1 - delta / (position_m2 + 1e-12), 0) ** 1.5 + moment(S, 3)
                for (z, z_weight), (y, y_weight) in product(zs, points(H, m2, m3)):
                    crowd_gap = mean(h) + delta / 2 + slope * z + sqrt(m2) * y
                    gaps = 0, mean(g) + sd * z, crowd_gap if size else -np.inf
                    on_v, on_u, on_c = np.exp(gaps) / np.exp(gaps).sum()  # eq. 12
                    M = (  # eq. 13, 13′
                        on_v * (self.X[v] + maximum.Y)
                        + on_u * (self.X[u] + rival.Y)
                        + on_c * (value + member.Y)
                        + mean([(self.D[t], w) for t, w in last])
                    )
                    doubt = on_v**2 * maximum.share_variance + on_u**2 * rival.share_variance
                    doubt += on_c**2 * gamma * member.share_variance
                    W = doubt * self.Y.var(axis=0) + on_c**2 * spread
                    W += in_crowd * np.maximum(direct.var(axis=0), tail)
                    total += group_chance * chance * z_weight * y_weight * loss(M, W, v)
        return total


def loss(M, W, v):
    """Eq. 14."""
    c = 8 / pi
    f = M / np.sqrt(1 + W / np.sqrt(c * c + c * M * M / (c + W)))
    return 1 - 1 / (1 + sum(exp(x) for j, x in enumerate(f) if j != v))


def groups_of_last_tokens(model):
    """Eq. 0."""
    s = Given(model, 0, [0]).s

    def outscored(row):
        return sum(
            chance * (1 - (1 - sum(row[:v] > row[v] + 1) / max(v, 1)) ** (model.k - 1))
            for v, chance in zip(model.inputs.maxima, model.inputs.chance, strict=True)
        )

    odd = [t for t in range(model.n) if outscored(s[t]) > 3 * outscored(s.mean(axis=0)) + 0.05]
    return [group for group in (odd, [t for t in range(model.n) if t not in odd]) if group]


def accuracy_given(model, v, b):
    """Eq. 15, for k of at least 3 and b of at most 20."""
    return 1 - sum(loss_in_group(model, v, b, lasts) for lasts in groups_of_last_tokens(model))


def loss_in_group(model, v, b, lasts):
    n, k = model.n, model.k
    given = Given(model, v, lasts)
    V = n if given.repeats else n - k + 1
    R = min(V, max(b + 6, 128 // k))
    classes = repeated_classes(k, v, R) if given.repeats else distinct_classes(n, k, v, R)
    strata = [  # the arguments of `stratum_loss`, and the probability
        ((r, c, d, m), p * comb(place, c - 1) / comb(k, c))
        for r, c, d, p in classes
        for place, m in enumerate(given.by_place)
        if place >= c - 1
    ]
    mass = [p for _, p in strata]
    coarse = (1, b, 1, 1) if b < 4 else (1, 2, 1, 2)
    losses = [given.stratum_loss(*stratum, coarse) for stratum, _ in strata]
    if given.repeats:
        mass.append(1 / ((v + 1) ** k - v**k))
        losses.append(given.loss_of_v_alone())
    if b >= 4:
        J = k - 1 if k - 2 <= ceil(b / 4) else ceil(b / 4)
        roots = [sqrt(given.ways(w + 1, k) - given.ways(w, k)) for w in range(n)]
        count = round(2 * b * n * min(1, ceil(b / 4) / J) * roots[v] / sum(roots))
        stake = [p * sqrt(x * (1 - x)) for p, x in zip(mass, losses, strict=True)]
        for i in np.argsort(stake)[::-1][:count]:
            if i < len(strata):  # the input of v alone is exact already
                losses[i] = given.stratum_loss(*strata[i][0], (J, 3, isqrt(b), 2))
    return np.dot(mass, losses)
