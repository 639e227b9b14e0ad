"""Binomial and normal tails, kl and the bounds built on them, in mpmath and from their definitions."""

from functools import lru_cache

from mpmath import mp, mpf

from tests.oracles.expressions import _snapped


def bennett_h(u):
    with mp.workdps(2 * mp.dps):
        return mp.inf if u < -1 else mpf(1) if u == -1 else (1 + u) * mp.log1p(u) - u


def kl(q, p):
    q = 0 if abs(q) < mp.eps * 1e6 * p else 1 if mp.almosteq(q, 1, mp.eps * 1e6) else q
    if q == p:
        return mpf(0)
    if not (0 <= q <= 1 and 0 < p < 1):
        return mp.inf
    with mp.workdps(2 * mp.dps):
        return sum(a * mp.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)


def _newton(value, slope, x):
    """The root of a convex increasing function, from above it."""
    while abs(step := value(x) / slope(x)) > x * mp.sqrt(mp.eps):
        x -= step
    return x - step


def bennett_h_inverse(y):
    return _newton(lambda u: bennett_h(u) - y, mp.log1p, mp.sqrt(2 * y) + y) if y else mpf(0)


def kl_gap_inverse(q, c):
    if q == 1 or c == 0 or c == mp.inf:
        return 1 - q if c else mpf(0)
    with mp.workdps(mp.dps + max(0, int(-mp.log10(c)))):

        def gap(y):  # y = ln((1 - q)/(1 - p)) keeps 1 - p resolved however small it is
            return (q - 1) * mp.expm1(-y)

        def excess(y):
            return (1 - q) * y - (q * mp.log1p(gap(y) / q) if q else 0) - c

        level = c / (1 - q)
        return gap(_newton(excess, lambda y: gap(y) / (q + gap(y)), 2 * level + mp.sqrt(2 * level)))


def normal_tail(z):
    return mp.erfc(z / mp.sqrt(2)) / 2 if z < 1e30 else mpf(0)


def normal_quantile(delta):
    if 2 * delta >= 1:
        return -normal_quantile(1 - delta) if 2 * delta > 1 else mpf(0)
    return mp.findroot(lambda z: mp.log(normal_tail(z) / delta), mp.sqrt(-2 * mp.log(2 * delta)))


def _mass(n, k, p):
    with mp.workdps(mp.dps + len(str(n))):
        ways = mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)
        return mp.exp(ways + k * mp.log(p) + (n - k) * mp.log1p(-p))


@lru_cache(maxsize=4096)
def _tail(n, k, p, digits):
    if k <= 0 or k > n or p in (0, 1):
        return mpf(k <= 0 or (k <= n and p == 1))
    if k < n * p:
        return 1 - _tail(n, n - k + 1, 1 - p, digits)
    odds = p / (1 - p)
    if n * p * (1 - p) < 1e5 or (n - k) * odds < 0.9 * k:
        scale = 2**mp.prec  # the terms in fixed point, since mpmath's own arithmetic is slow
        ratio, term, total = int(odds * scale), scale, 0
        for j in range(k, n + 1):
            total, term = total + term, term * ratio * (n - j) // ((j + 1) * scale)
            if not term:
                break
        return _mass(n, k, p) * total / scale
    # The beta integral, in units of the width of its integrand.
    unit = 1 / (mp.sqrt(k * (1 + odds)) + (k - n * p) / (1 - p) / 8)
    with mp.workdps(2 * len(str(n)) + 34):

        def height(x):
            return mp.exp((k - 1) * mp.log(1 - unit * x) + (n - k) * mp.log(1 + odds * unit * x))

        nodes = _legendre(mp.prec)
        area = sum(weight * height(x) for x, weight in nodes)
    return _mass(n, k, p) * k * unit * area


@lru_cache
def _legendre(bits):
    from mpmath.calculus.quadrature import GaussLegendre

    return GaussLegendre(mp).get_nodes(0, 20, 6, bits)


def binomial_tail(n, k, p):
    return _tail(int(n), int(mp.ceil(_snapped(k))), p, mp.dps)


def binomial_cdf(n, k, p):
    with mp.workdps(2 * mp.dps):
        rest = 1 - p
    return binomial_tail(n, n - mp.floor(_snapped(k)), rest)


def hinge_bound(n, eps, p, power=1):
    """E (1 + x (B - t))_+^power is convex in x = 1/(t - h): follow its slope from cell to cell."""
    n, top = int(n), _snapped(n * (p + eps))
    if top >= n:
        return binomial_tail(n, top, p)
    mean, spread = n * p, n * p * (1 - p)

    def cell(k):
        """The least over k - 1 <= h <= k, and how far the slope says that h should move."""
        tail, pull = binomial_tail(n, k, p), k * (1 - p) * _mass(n, k, p)
        first = pull - (top - mean) * tail  # E(B - t; B >= k)
        second = spread * tail + pull * (k - mean - p) - 2 * (top - mean) * pull + (top - mean) ** 2 * tail
        least = max(k - 1, mean)
        if power == 1:
            h = least if first >= 0 else k
            return tail + first / (top - h), -first / tail
        free = top + second / first if first < 0 else least
        x = 1 / (top - min(max(free, least), k))
        above = first + (top - k) * tail
        return tail + 2 * x * first + x * x * second, -(
            second + (top - k) * first
        ) / above if above > 0 and k < n else -1

    low, high = int(mp.floor(mean)), int(mp.ceil(top))
    k, before, values = int(top - power * spread / (top - mean + mp.sqrt(spread))), None, []
    while high - low > 1:
        k = min(max(k, low + 1), high - 1)
        value, move = cell(k)
        values.append(value)
        low, high = (k, high) if move > 0 else (low, k)
        rate = (k - before[0]) / (before[1] - move) if before and before[1] != move else 1
        before, k = (k, move), k + int(mp.ceil(move * rate))
    return min(mpf(1), cell(high)[0], *values)


def corrected_normal_tail(n, eps, variance, bend):
    level = eps * mp.sqrt(n)

    def bernstein(s):
        return mp.exp(-(level**2) / (2 * s**2 + 2 * eps / 3))

    def normal(s, least):
        return normal_tail(level / s) + mpf("0.3328") * (1 / least - bend * least + mpf("0.429")) / mp.sqrt(n)

    largest = mp.sqrt(variance)
    convex_to = min(largest, level / mp.sqrt(2))
    at_largest = normal(largest, convex_to)
    if at_largest >= bernstein(largest) or bernstein(convex_to) <= normal(convex_to, convex_to):
        return min(at_largest, bernstein(largest))
    ends = mp.log(mpf("0.1") / mp.sqrt(n)), mp.log(convex_to)

    def excess(t):
        return mp.log(
            mp.log(bernstein(mp.exp(t))) / mp.log(min(normal(mp.exp(t), mp.exp(t)), 1 - mpf(10) ** -9))
        )

    crossing = mp.findroot(excess, ends, solver="pegasus", maxsteps=400, verify=False)
    return max(at_largest, bernstein(mp.exp(crossing)))


ORACLES = {
    "bennett_h": bennett_h,
    "bennett_h_inverse": bennett_h_inverse,
    "coin_proxy": lambda p: mpf(1) / 4 if 2 * p == 1 else (1 - 2 * p) / (2 * mp.log((1 - p) / p)),
    "collision": lambda n, v: -mp.expm1(mp.fsum(mp.log1p(-taken / v) for taken in range(int(n)))),
    "kl": kl,
    "kl_gap_inverse": kl_gap_inverse,
    "kl_inverse": lambda q, c: q + kl_gap_inverse(q, c),
    "normal_tail": normal_tail,
    "normal_shortfall_inverse": lambda s: normal_tail(
        mp.findroot(lambda z: mp.npdf(z) / normal_tail(z) - s, s - 1 / (s + 1))
    ),
    "normal_quantile": normal_quantile,
    "normal_shortfall": lambda delta: mp.npdf(normal_quantile(delta)) / delta,
    "zeta": mp.zeta,
    "binomial_tail": binomial_tail,
    "binomial_cdf": binomial_cdf,
    "hinge_bound": hinge_bound,
    "squared_hinge_bound": lambda n, eps, p: hinge_bound(n, eps, p, power=2),
    "corrected_normal_tail": corrected_normal_tail,
}
