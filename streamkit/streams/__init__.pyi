from .file import FileStream as FileStream
from .table import FeatureStream as FeatureStream
from .table import TableStream as TableStream
