"""Captures and steers the residual stream of any Hugging Face causal language model."""

from pipeline.engine.capture import Captured, capture
from pipeline.engine.dialogue import converse
from pipeline.engine.generation import generate
from pipeline.engine.loading import engine_for, load_engine
from pipeline.engine.model import Engine
from pipeline.engine.rows import Reply, Row, Steer
from pipeline.engine.scoring import log_likelihoods

__all__ = [
    "Captured",
    "Engine",
    "Reply",
    "Row",
    "Steer",
    "capture",
    "converse",
    "engine_for",
    "generate",
    "load_engine",
    "log_likelihoods",
]
