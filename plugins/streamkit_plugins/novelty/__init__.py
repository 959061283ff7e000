"""Anomaly detection in time series, by the distance from remembered patterns."""

from streamkit_plugins.novelty.detector import Novelty

__all__ = ["Novelty"]
