"""Surfaces whose dimension and geodesics are known."""

import numpy as np


def embedded(points, width=40, noise=0.0, seed=0):
    """Turned into more dimensions, with some noise."""
    generator = np.random.default_rng(seed)
    axes = np.linalg.qr(generator.normal(size=(width, points.shape[1])))[0]
    return points @ axes.T + generator.normal(size=(len(points), width)) * noise


def plane(count, dimension=2):
    return np.random.default_rng(1).uniform(size=(count, dimension))


def sphere(count, dimension=2):
    points = np.random.default_rng(2).normal(size=(count, dimension + 1))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


TURNS = np.linspace(1.5 * np.pi, 4.5 * np.pi, 5000)
ARC = (TURNS * np.hypot(1, TURNS) + np.arcsinh(TURNS)) / 2


def swiss_roll(count):
    """Its points, and where they lie when it is unrolled."""
    flat = np.random.default_rng(3).uniform([ARC[0], 0], [ARC[-1], 20], size=(count, 2))
    turn = np.interp(flat[:, 0], ARC, TURNS)
    return np.column_stack([turn * np.cos(turn), flat[:, 1], turn * np.sin(turn)]), flat


def off_the_roll(points):
    spiral = np.column_stack([TURNS * np.cos(TURNS), TURNS * np.sin(TURNS)])
    return np.linalg.norm(points[:, None, [0, 2]] - spiral, axis=2).min(1)
