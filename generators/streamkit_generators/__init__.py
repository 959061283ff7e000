"""The built-in streams."""

lazy from streamkit_generators.kdd import KDD as KDD
lazy from streamkit_generators.rbf import RandomRBFEvents as RandomRBFEvents
lazy from streamkit_generators.shapes import MovingShapes as MovingShapes

__all__ = [name for name in dir() if not name.startswith("_")]
