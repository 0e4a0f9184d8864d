"""Runs the example gaussian_process, and fits the same samples with SciPy. Few samples can have several maxima."""

import argparse
import re
import subprocess
import sys
import tempfile

import numpy as np
import scipy

TOLERANCE = 1e-6


def log_likelihood(logarithms: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    length, amplitude, noise = np.exp(logarithms)
    covariance = amplitude**2 * np.exp(-(((x[:, None] - x) / length) ** 2) / 2) + noise**2 * np.eye(len(x))
    return scipy.stats.multivariate_normal(cov=covariance).logpdf(y)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the example, and any options for it")
    with tempfile.TemporaryDirectory() as scratch:
        files = ["--samples", f"{scratch}/samples.csv", "--picture", f"{scratch}/picture.png"]
        output = subprocess.check_output([*parser.parse_args().command, *files], text=True)
        x, y = np.loadtxt(files[1], delimiter=",", unpack=True)
    last, first, *fitted = map(float, re.findall(r"-?\d+\.\d+", output))
    best = scipy.optimize.minimize(lambda p: -log_likelihood(p, x, y), np.zeros(3), method="Nelder-Mead", tol=1e-10)
    pairs = {
        "at the start": (first, log_likelihood(np.zeros(3), x, y)),
        "at the example's fit": (last, log_likelihood(np.log(fitted), x, y)),
        "at each one's own fit": (last, -best.fun),
    }
    for name, (own, expected) in pairs.items():
        print(f"{name}: {own:.8f}, and in SciPy {scipy.__version__} {expected:.8f}")
    return 0 if all(abs(own - expected) <= TOLERANCE for own, expected in pairs.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
