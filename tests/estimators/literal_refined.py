"""`refined`, slowly and literally from docs/refined.md. It shares no code with the package."""

from math import ceil, comb, exp, isqrt, log, pi, sqrt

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
    product = max(m4 / m2**2 - skew**2, 1) if count == 3 else 1
    a, b = np.roots([1, -skew, -product])
    outer = [(a, 1 / (a * (a - b))), (b, 1 / (b * (b - a)))]
    return [*outer, (0, 1 - 1 / product)]


def rival_classes(n, k, v, R):
    """Eq. 2: (rank, probability)."""
    reach = min(v - k + 2, ceil(9 * n / (k - 1)))
    depth = [i + int(max(reach - R, 0) * (i / R) ** 4) for i in range(R + 1)]
    for i in range(R):
        ranks = range(v - depth[i + 1] if i < R - 1 else 0, v - depth[i])
        if ways := sum(comb(r, k - 2) for r in ranks if r >= 0):
            yield max(v - 1 - (depth[i] + depth[i + 1] - 1) // 2, k - 2), ways / comb(v, k - 1)


class Given:
    """Everything about one maximum."""

    def __init__(self, model, v):
        E, P, Q, K, V, O, U = model.weights.values()  # noqa: E741
        self.n, self.k, self.v = model.n, model.k, v
        self.s, self.q = (model.attn_scale * (E + P[-1]) @ Q @ K.T @ keys.T for keys in (E, P))
        outputs = E @ V @ O @ U, P @ V @ O @ U, (E + P[-1]) @ U
        self.X, self.Y, self.D = (rows - rows[:, [v]] for rows in outputs)
        self.s_bar, self.q_bar = self.s[:v].mean(axis=0), self.q.mean(axis=0)  # eq. 1
        self.ranked = sorted(range(v), key=lambda t: self.s_bar[t])

    def led_by(self, i):
        """Eq. 6: the crowd's score, and each token's share and square share."""
        leader, present = self.ranked[i], (self.k - 3) / max(i, 1)
        e = {t: exp(self.s_bar[t] - self.s_bar[leader]) for t in self.ranked[:i]}
        Z = 1 + present * sum(e.values())
        share, square = np.zeros((2, self.n))
        share[leader], square[leader] = 1 / Z, 1 / Z**2
        for t in e:
            share[t], square[t] = present * e[t] / Z, present * (e[t] / Z) ** 2
        return self.s_bar[leader] + log(Z), share, square

    def crowds(self, r, C):
        """Eq. 5, 7 and 8, for each group of leaders."""
        k = self.k
        groups = {}
        for i in range(k - 3, r):
            group = min(int(C * sqrt(1 - comb(i + 1, k - 2) / comb(r, k - 2))), C - 1)
            groups.setdefault(group, []).append((self.led_by(i), comb(i, k - 3) / comb(r, k - 2)))
        for group in groups.values():
            chance = sum(p for _, p in group)
            S = [(score, p / chance) for (score, _, _), p in group]
            shares = [(share, p / chance) for (_, share, _), p in group]
            squares = [(square, p / chance) for (_, _, square), p in group]
            score = mean(S) + (self.s - self.s_bar) @ mean(shares)
            by_attention = np.array([p * exp(value) for value, p in S])
            by_attention /= by_attention.sum()
            share = by_attention @ [row for row, _ in shares]
            square = by_attention @ [row for row, _ in squares]
            value = share @ self.X
            yield chance, S, score, max(square.sum(), 1 / k), value, square @ (self.X - value) ** 2

    def stratum_loss(self, r, m, rule):
        k, v, u, below = self.k, self.v, self.ranked[r], self.ranked[:r]
        J, G, C, H = rule
        seats = [p for p in np.argsort(self.q_bar) if p != m]
        direct = self.D[below]
        tail = 2 * (np.log(np.exp(direct).mean(axis=0)) - direct.mean(axis=0))
        total = 0
        for group in np.array_split(seats, J):
            rho = [(p, 1 / len(group)) for p in group]  # eq. 3
            kappa = [(p, (1 - (p in group) / len(group)) / (k - 2)) for p in seats]
            is_v, is_u = float(m == k - 1), (k - 1 in group) / len(group)  # eq. 4
            in_crowd = 1 - is_v - is_u
            last = [(v, is_v), (u, is_u), *((t, in_crowd / r) for t in below)]
            max_score = self.s[:, v] + self.q[:, m]

            gap = self.s[:, u] + mean([(self.q[:, p], w) for p, w in rho]) - max_score  # eq. 10
            g = [(gap[t], w) for t, w in last]
            seat = [(self.q_bar[p], w) for p, w in rho]
            a, b = moment(g, 2), moment(seat, 2)
            fourth = moment(g, 4) + 6 * a * b + 1.5 * b**2
            zs = points(G, a + b, moment(g, 3) + moment(seat, 3), fourth)
            sd = sqrt(a + b + 1e-12)

            for chance, S, score, gamma, value, spread in self.crowds(r, C):
                other = score + mean([(self.q[:, p], w) for p, w in kappa]) - max_score  # eq. 11
                h = [(other[t], w) for t, w in last]
                seat = [(self.q_bar[p], w) for p, w in kappa]
                slope = mean([((gap[t] - mean(g)) * (other[t] - mean(h)), w) for t, w in last]) / sd
                seat_m2 = moment(seat, 2)
                delta = -log(gamma + (1 - gamma) * exp(-seat_m2))
                m2 = max(moment(h, 2) - slope**2, 0) + seat_m2 - delta + moment(S, 2)
                m3 = moment(seat, 3) * max(1 - delta / (seat_m2 + 1e-12), 0) ** 1.5 + moment(S, 3)
                for z, z_weight in zs:
                    for y, y_weight in points(H, m2, m3):
                        gaps = 0, mean(g) + sd * z, mean(h) + delta / 2 + slope * z + sqrt(m2) * y
                        on_v, on_u, on_c = np.exp(gaps) / np.exp(gaps).sum()  # eq. 12
                        M = (  # eq. 13
                            on_v * (self.X[v] + self.Y[m])
                            + on_u * (self.X[u] + mean([(self.Y[p], w) for p, w in rho]))
                            + on_c * (value + mean([(self.Y[p], w) for p, w in kappa]))
                            + mean([(self.D[t], w) for t, w in last])
                        )
                        doubt = on_u**2 * (1 - sum(w * w for _, w in rho))
                        doubt += on_c**2 * gamma * (1 - sum(w * w for _, w in kappa))
                        W = doubt * self.Y.var(axis=0) + on_c**2 * spread
                        W += in_crowd * np.maximum(direct.var(axis=0), tail)
                        weight = len(group) / (k - 1) * chance * z_weight * y_weight
                        total += weight * loss(M, W, v)
        return total


def loss(M, W, v):
    """Eq. 14."""
    c = 8 / pi
    f = M / np.sqrt(1 + W / np.sqrt(c * c + c * M * M / (c + W)))
    return 1 - 1 / (1 + sum(exp(x) for j, x in enumerate(f) if j != v))


def accuracy_given(model, v, b):
    """Eq. 15, for k of at least 3 and b of at most 20."""
    n, k = model.n, model.k
    given = Given(model, v)
    classes = rival_classes(n, k, v, min(n - k + 1, max(b + 6, 128 // k)))
    mass = {(r, m): p / k for r, p in classes for m in range(k)}
    coarse = (1, b, 1, 1) if b < 4 else (1, 2, 1, 2)
    losses = {stratum: given.stratum_loss(*stratum, coarse) for stratum in mass}
    if b >= 4:
        J = k - 1 if k - 2 <= ceil(b / 4) else ceil(b / 4)
        share = sqrt(comb(v, k - 1)) / sum(sqrt(comb(w, k - 1)) for w in range(n))
        count = round(2 * b * n * min(1, ceil(b / 4) / J) * share)
        stake = {stratum: mass[stratum] * sqrt(x * (1 - x)) for stratum, x in losses.items()}
        for stratum in sorted(stake, key=stake.get, reverse=True)[:count]:
            losses[stratum] = given.stratum_loss(*stratum, (J, 3, isqrt(b), 2))
    return 1 - sum(mass[stratum] * losses[stratum] for stratum in mass)
