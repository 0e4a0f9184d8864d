"""Prints the coefficients of the polynomials in backend/cpu/simd/, from the constant one up. It needs mpmath."""

from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp  # type: ignore[import-not-found]

mp.mp.dps = 80
Function = Callable[[Any], Any]


class Fit(NamedTuple):
    """A polynomial for `function` between two ends. `weight` turns its error into the relative error of the result."""

    function: Function
    weight: Function
    ends: tuple[Any, Any]
    terms: tuple[int, int]  # for float and for double; 0 where there is none


def atanh_excess(z: Any) -> Any:
    return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z


HALF_LOG2 = mp.log(2) / 2 * 1.001
EIGHTH_TURN = mp.pi / 4 * 1.01
LOG_END = (3 - 2 * mp.sqrt(2)) ** 2
FITS = {
    "exp_excess": Fit(lambda r: (mp.expm1(r) - r) / r**2, abs, (-HALF_LOG2, HALF_LOG2), (5, 10)),
    "coth_excess": Fit(
        lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z) / 2) - 2) / z, lambda z: z / 2, (0, HALF_LOG2**2), (2, 5)
    ),
    "tabulated_tanh": Fit(lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z, lambda z: z, (0, 0.297**2), (2, 0)),
    "log": Fit(atanh_excess, lambda z: z / 2, (0, LOG_END), (3, 7)),
    "precise_log": Fit(lambda z: (atanh_excess(z) - mp.mpf(2) / 3) / z, lambda z: z * z / 2, (0, LOG_END), (3, 8)),
    "sine": Fit(lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z, lambda z: z, (0, EIGHTH_TURN**2), (3, 6)),
    "cosine": Fit(lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z, (0, EIGHTH_TURN**2), (4, 7)),
    "erf, float": Fit(lambda x: mp.log(mp.erfc(x)) / x + 1, lambda x: x * mp.erfc(x) / mp.erf(x), (0, 4), (9, 0)),
    "erf, double": Fit(lambda x: mp.log(mp.erfc(x)) / x + 1, lambda x: x * mp.erfc(x) / mp.erf(x), (0, 6), (0, 24)),
    "lgamma": Fit(lambda t: mp.loggamma(t + 1.5) / (t * t - 0.25), lambda _: 2, (-0.5, 0.5), (0, 21)),
    "stirling": Fit(
        lambda z: (mp.loggamma(z**-0.5) + (z**-0.5 - 0.5) * mp.log(z) / 2 + z**-0.5 - mp.log(2 * mp.pi) / 2) / z**0.5,
        lambda z: z**0.5 / 8,
        (0, 1 / 64),
        (0, 6),
    ),
}


def solve(fit: Fit, terms: int, bits: int) -> tuple[list[float], float]:
    """Least squares at Chebyshev's nodes. Each coefficient is rounded in turn, and the higher ones make up for that."""
    low, high = fit.ends
    nodes = [low + (high - low) * (1 + mp.cospi((i + 0.5) / 100)) / 2 for i in range(100)]
    powers = mp.matrix([[fit.weight(x) * x**k for k in range(terms)] for x in nodes])
    errors = mp.matrix([fit.weight(x) * fit.function(x) for x in nodes])
    gram = powers.T * powers
    coefficients = []
    for k in range(terms):
        best = mp.lu_solve(gram[k:, k:], powers[:, k:].T * errors)[0]
        with mp.workprec(bits):
            coefficients.append(float(+best))
        errors -= powers[:, k] * coefficients[-1]
    return coefficients, float(mp.norm(errors, mp.inf) * 2**bits)


for name, fit in FITS.items():
    for terms, bits, digits in zip(fit.terms, (24, 53), (".9g", ""), strict=True):
        if terms > 0:
            coefficients, error = solve(fit, terms, bits)
            print(f"{name}, {bits} bits, within {error:.3f} ulp:", ", ".join(format(c, digits) for c in coefficients))
