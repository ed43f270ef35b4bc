"""The bound on one cell, literally as docs/derivations/proof.md gives it, with no allowances.

It shares no code with the package. A cell is its maximum v, its tokens with None at each free
position, and how many tokens have left its pool. With repeats, None marks each open position, and
the cell also lists its loose tokens.
"""

import math
from typing import NamedTuple


class Margin(NamedTuple):
    l_j: float
    c_j: float
    h_j: float
    theta0: float
    theta1: float


def margin(circuits, v, tokens, taken_out, j):
    EQKE, EQKP, EVOU, PVOU, EU, PU = (matrix.tolist() for matrix in circuits.matrices.values())
    k = len(tokens)
    t = tokens[-1]
    fixed = [(i, p) for p, i in enumerate(tokens) if i is not None]
    free = [p for p, i in enumerate(tokens) if i is None]
    pool = sorted((i for i in range(v) if i != t), key=lambda i: -EQKE[t][i])[taken_out:]
    r = len(free)
    L = len(pool)
    a = [math.exp(score) for score in EQKE[t]]
    b = [math.exp(score) for score in EQKP[t]]
    x = [row[j] - row[v] for row in EVOU]
    y = [row[j] - row[v] for row in PVOU]

    # 1. Fixed positions
    W = sum(a[i] * b[p] for i, p in fixed)
    m = sum(a[i] * b[p] * (x[i] + y[p]) for i, p in fixed) / W
    e = EU[t][j] - EU[t][v] + PU[-1][j] - PU[-1][v]
    if r == 0:
        return Margin(e + m, e + m, e + m, 1, 1)

    # 2. Pool
    pool_a = [a[i] for i in pool]
    mean_x = sum(a[i] * x[i] for i in pool) / sum(pool_a)

    # 3. Free positions
    free_b = [b[p] for p in free]
    mean_y = sum(b[p] * y[p] for p in free) / sum(free_b)

    # 4. Share
    F0 = r * min(pool_a) * min(free_b)
    F1 = sum(sorted(pool_a)[-r:]) * max(free_b)
    EF = sum(pool_a) / L * sum(free_b)

    def s(F):
        return F / (W + F)

    # 5. Lower end
    min_x = min(x[:v])
    min_y = min(y[: k - 1])
    l_j = min(e + m + s(F) * (min_x + min_y - m) for F in (F0, F1))

    # 6. Upper end
    R = max(x[:v]) - min_x
    X = max(free_b) * sum(a[i] * (x[i] - min_x) for i in pool)
    g = min_x + max(y[: k - 1]) - m
    F2 = min(X / R, F1) if R > 0 else F1
    h_j = e + m + max(s(F0) * (R + g), s(F2) * (R + g), s(F1) * (R * F2 / F1 + g))

    # 7. Mean
    c_j = e + m + s(EF) * (mean_x + mean_y - m)

    # 8. Tilt
    return Margin(l_j, c_j, h_j, theta0=(W + EF) / (W + F1), theta1=(W + EF) / (W + F0))


def margin_with_repeats(circuits, v, tokens, loose, taken_out, j):
    EQKE, EQKP, EVOU, PVOU, EU, PU = (matrix.tolist() for matrix in circuits.matrices.values())
    k = len(tokens)
    t = tokens[-1]
    fixed = [(i, p) for p, i in enumerate(tokens) if i is not None]
    opened = [p for p, i in enumerate(tokens) if i is None]
    pool = [v, *sorted(range(v), key=lambda i: -EQKE[t][i])][taken_out:]
    r = len(opened) - len(loose)
    L = len(pool)
    a = [math.exp(score) for score in EQKE[t]]
    b = [math.exp(score) for score in EQKP[t]]
    x = [row[j] - row[v] for row in EVOU]
    y = [row[j] - row[v] for row in PVOU]

    # 1. Fixed positions
    W = sum(a[i] * b[p] for i, p in fixed)
    m = sum(a[i] * b[p] * (x[i] + y[p]) for i, p in fixed) / W
    e = EU[t][j] - EU[t][v] + PU[-1][j] - PU[-1][v]
    if not opened:
        return Margin(e + m, e + m, e + m, 1, 1)

    # 2. Open positions
    open_b = [b[p] for p in opened]
    mean_b = sum(open_b) / len(opened)
    mean_y = sum(b[p] * y[p] for p in opened) / sum(open_b)
    gamma = max(open_b) / min(open_b)

    # 3. Loose tokens
    A = sum(a[i] for i in loose)
    mean_x = sum(a[i] * x[i] / A for i in loose)
    strongest = max(loose, key=lambda i: a[i], default=None)
    q = sum(a[i] / A for i in loose if i != strongest)
    tau = (gamma - 1) * q / (1 + (gamma - 1) * q)
    R = max(x[: v + 1]) - min(x[: v + 1])

    # 4. Draws
    first, *rest = pool

    # 5. Weights
    G0 = A * min(open_b)
    G1 = A * max(open_b)
    F_first = r * a[first] * max(open_b)
    F_rest = r * max((a[i] for i in rest), default=0) * max(open_b)

    # 6. Ends
    def end(outermost, loose_x):
        end_y = outermost(y[: k - 1])
        known = outermost(m + G / (W + G) * (loose_x + end_y - m) for G in (G0, G1))
        by_first = F_first / (W + G0 + F_first) * (x[first] + end_y - known)
        by_rest = F_rest / (W + G0 + F_rest) * (outermost(x[: v + 1]) + end_y - known)
        return e + known + outermost(0, by_first, by_rest)

    l_j = end(min, mean_x - tau * R)
    h_j = end(max, mean_x + tau * R)

    # 7. Mean
    c = loose.count(first)
    ways = [math.comb(r + c, c + i) * (L - 1) ** (r - i) for i in range(r + 1)]
    mu = sum(i * count for i, count in enumerate(ways)) / sum(ways)
    copies = [(i, 1) for i in loose] + [(first, mu)] + [(i, (r - mu) / (L - 1)) for i in rest]
    mean_total = W + sum(count * a[i] * mean_b for i, count in copies)
    from_open = sum(count * a[i] * mean_b * (x[i] + mean_y) for i, count in copies)
    c_j = e + (W * m + from_open) / mean_total

    # 8. Tilt
    theta0 = mean_total / (W + G1 + max(F_first, F_rest))
    return Margin(l_j, c_j, h_j, theta0, theta1=mean_total / (W + G0))


def sigma(z):
    return 1 / (1 + math.exp(-z))


def z(margins):
    return math.log(sum(math.exp(d_j) for d_j in margins))


def chord_of_exp(l_j, c_j, h_j):
    if h_j <= l_j:
        return math.exp(c_j)
    return math.exp(l_j) + (math.exp(h_j) - math.exp(l_j)) * (c_j - l_j) / (h_j - l_j)


def slope_of_sigma(start, end):
    if end - start < 1e-9:
        return sigma(start) * (1 - sigma(start))
    return (sigma(end) - sigma(start)) / (end - start)


def least_of_sigma_less_line(kappa, start, end):
    """The least is at an end, or where σ' = σ·(1 - σ) = κ."""
    candidates = [start, end]
    if 0 < kappa < 1 / 4:
        sigma_there = 2 * kappa / (1 + math.sqrt(1 - 4 * kappa))
        candidates.append(math.log(sigma_there / (1 - sigma_there)))
    return min(sigma(point) - kappa * point for point in candidates if start <= point <= end)


def soft(margins):
    """9. Gives λ0, λ1, and the bounds on E_Q[loss]."""
    z_l = z(d.l_j for d in margins)
    z_c = z(d.c_j for d in margins)
    z_h = z(d.h_j for d in margins)
    S = sum(chord_of_exp(d.l_j, d.c_j, d.h_j) for d in margins)
    slopes = min(slope_of_sigma(z_c, z_c), slope_of_sigma(z_c, z_h)), slope_of_sigma(z_l, z_h)
    below = max(kappa * z_c + least_of_sigma_less_line(kappa, z_l, z_h) for kappa in slopes)
    return sigma(z_l), sigma(z_h), below, S / (1 + S)


def argmax(margins):
    """10. Gives λ0, λ1, and the bounds on E_Q[loss]."""
    if any(d.l_j > 0 for d in margins):
        return 1, 1, 1, 1
    if all(d.h_j < 0 for d in margins):
        return 0, 0, 0, 0
    below = max(d.c_j for d in margins) / max(d.h_j for d in margins)
    above = 0
    for d in margins:
        if d.l_j >= 0:
            above += 1
        elif d.h_j >= 0:
            above += min(1, (d.c_j - d.l_j) / -d.l_j)
    return 0, 1, below, min(above, 1)


def loss_bounds(margins, metric):
    """From the margins of every wrong answer: bounds on each input's loss, and on the mean loss."""
    lambda0, lambda1, below, above = {"soft": soft, "argmax": argmax}[metric](margins)

    # 11. Undoing the tilt
    low = lambda0 + margins[0].theta0 * (below - lambda0)
    high = lambda0 + margins[0].theta1 * (above - lambda0)
    return (lambda0, lambda1), (max(low, lambda0), min(high, lambda1))
