"""Encircling, spiral and search, in forms that do not depend on the origin.

Each takes the pod's positions in the unit box, best first, and returns one new position.
"""

import math

import numpy as np

from firedamp.sampler._space import Array


def encircle(pod: Array, radius: Array, rng: np.random.Generator) -> Array:
    """Equation 3, ``prey - A·D``: close in on the pod's centre, weighted towards the leader."""
    weights = np.log((len(pod) + 1) / np.arange(1, len(pod) + 1))
    prey = weights @ pod / weights.sum()
    return np.asarray(prey - _across(pod, rng) - rng.uniform(-1, 1, len(prey)) * radius)


def spiral(pod: Array, rng: np.random.Generator) -> Array:
    """Equation 4 and its sine: wind round the leader, in a plane through another whale."""
    leader, whale = pod[0], pod[rng.integers(1, len(pod))]
    ell = rng.uniform(-1, 1)
    angle = 2 * math.pi * ell
    turn = math.cos(angle) * (whale - leader) + math.sin(angle) * _across(pod, rng)
    return np.asarray(leader + 0.8 * math.exp(ell) * turn)


def search(pod: Array, reach: Array, rng: np.random.Generator) -> Array:
    """Equation 5: leave a random whale along about two axes, however close the pod has drawn."""
    dimensions = pod.shape[1]
    chosen = rng.random(dimensions) < 1 / dimensions
    chosen[rng.integers(dimensions)] = True
    A = rng.uniform(-1, 1, dimensions) * rng.random()
    return np.asarray(pod[rng.integers(len(pod))] - chosen * A * reach)


def _across(pod: Array, rng: np.random.Generator) -> Array:
    """Sum ``A·D`` over all whales. It has the pod's shape, so it follows a slanting valley."""
    A = rng.uniform(-1.2, 1.2, len(pod))
    return np.asarray(A @ (pod - pod.mean(axis=0)) / math.sqrt(len(pod)))
