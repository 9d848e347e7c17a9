"""Sparse autoencoders of the residual stream."""

from pipeline.sae.model import Sae
from pipeline.sae.training import SaeQuality, TrainingConfig, train_saes

__all__ = ["Sae", "SaeQuality", "TrainingConfig", "train_saes"]
