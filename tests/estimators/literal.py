"""The note's estimator, slowly and literally, on lists. It shares no code with the package."""

import math


def rebin(weighted, b):
    """Greedily fill b bins from (value, weight) pairs, splitting a weight at each boundary."""
    total = sum(weight for _, weight in weighted)
    means = [0.0]
    room = 1 / b  # the weight that the open bin still takes
    for value, weight in sorted(weighted):
        weight /= total
        while weight > room and len(means) < b:
            means[-1] += value * room * b
            weight -= room
            means.append(0.0)
            room = 1 / b
        means[-1] += value * weight * b
        room -= weight
    return means


def uniform(values, b):
    return rebin([(value, 1) for value in values], b)


def pair(f, xs, ys):
    b = len(xs)
    points = sorted(f(x, y) for x in xs for y in ys)
    return [sum(points[i * b : (i + 1) * b]) / b for i in range(b)]


def add(xs, ys):
    return pair(lambda x, y: x + y, xs, ys)


def times(xs, ys):
    return pair(lambda x, y: x * y, xs, ys)


def share(xs, ys):
    return pair(lambda x, y: x / (x + y), xs, ys)


def mix(parts):
    return rebin([(x, weight) for xs, weight in parts for x in xs], len(parts[0][0]))


def copies(xs, count):
    total = [0.0] * len(xs)
    while count:
        if count % 2:
            total = add(total, xs)
        xs = add(xs, xs)
        count //= 2
    return total


def prefix(values, b):
    built = [values[0]] * b
    for i, value in enumerate(values[1:], 1):
        built = mix([(built, i), ([value] * b, 1)])
    return built


def tie_chance(model, v):
    """q, from the expected number of copies of v."""
    if model.input_kind == "distinct":
        return 0
    k = model.k
    ways = {count: math.comb(k, count) * v ** (k - count) for count in range(1, k + 1)}
    expected = sum(count * ways[count] for count in ways) / sum(ways.values())
    return (expected - 1) / (k - 1)


def token(values, v, chance_of_v, b):
    """The value of a token that is v with this chance, and otherwise uniform below v."""
    if v == 0:
        return [values[0]] * b
    return mix([(prefix(values[:v], b), 1 - chance_of_v), ([values[v]] * b, chance_of_v)])


def accuracy_given(model, v, b, scale):
    n, k = model.n, model.k
    q = tie_chance(model, v)
    last_is_v = 1 / k + q * (k - 1) / k
    E, P, Q, K, V, O, U = model.weights.values()  # noqa: E741
    EQKE, EQKP = (scale * (E + P[-1]) @ Q @ K.T @ keys.T for keys in (E, P))
    EVOU, PVOU, EU, PU = E @ V @ O @ U, P @ V @ O @ U, E @ U, P @ U

    on_max, on_other = [], []
    for last in range(v + 1):
        front = EQKP[last, :-1]
        if last == v:
            chance = last_is_v
            max_at = [EQKP[last, -1]] * b
            other_at = uniform(front, b)
        else:
            chance = (1 - last_is_v) / v
            max_at = uniform(front, b)
            other_at = rebin([(s, (k - 2) / (k - 1)) for s in front] + [(EQKP[last, -1], 1)], b)
        X = [math.exp(EQKE[last, v] + s) for s in max_at]
        Y = [math.exp(s) for s in add(token(EQKE[last], v, q, b), other_at)]
        on_max.append((share(X, copies(Y, k - 1)), chance))
        on_other.append((share(Y, add(X, copies(Y, k - 2))), chance))
    on_max, on_other = mix(on_max), mix(on_other)

    weights = []
    for logit in range(n):
        position = uniform(PVOU[:, logit], b)
        first = times(on_max, [EVOU[v, logit] + p for p in position])
        second = copies(times(on_other, add(token(EVOU[:, logit], v, q, b), position)), k - 1)
        third = token(EU[:, logit], v, last_is_v, b)
        weights.append([math.exp(z + PU[-1, logit]) for z in add(add(first, second), third)])
    rest = [0.0] * b
    for wrong in weights[:v] + weights[v + 1 :]:
        rest = add(rest, wrong)
    return sum(share(weights[v], rest)) / b
