"""Users' files, frames and pairs, as streams."""

lazy from streamkit.streams.file import FileStream as FileStream
lazy from streamkit.streams.table import FeatureStream as FeatureStream
lazy from streamkit.streams.table import TableStream as TableStream

__all__ = [name for name in dir() if not name.startswith("_")]
