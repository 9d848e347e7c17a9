import numpy as np

DIMENSION = 18


def curved_vectors(count: int, width: int) -> np.ndarray:
    """A bent sheet of 18 dimensions with some noise, so that k = 90 as in the paper."""
    generator = np.random.default_rng(0)
    hidden = generator.normal(size=(count, DIMENSION))
    hidden /= np.linalg.norm(hidden, axis=1, keepdims=True) ** 0.5
    vectors = np.tanh(hidden @ generator.normal(size=(DIMENSION, width))).astype(np.float32)
    return vectors + 0.02 * generator.standard_normal(vectors.shape, dtype=np.float32)
