"""Stream clustering and anomaly detection in the manner of MOA, inside river."""

lazy from streamkit import testing as testing
lazy from streamkit.arrays import NOISE as NOISE
lazy from streamkit.arrays import Bools as Bools
lazy from streamkit.arrays import Floats as Floats
lazy from streamkit.arrays import Ints as Ints
lazy from streamkit.compiled import inner_kernel as inner_kernel
lazy from streamkit.compiled import kernel as kernel
lazy from streamkit.contracts.alerts import FalseAlarmRate as FalseAlarmRate
lazy from streamkit.contracts.clusterer import Clusterer as Clusterer
lazy from streamkit.contracts.clustering import Clustering as Clustering
lazy from streamkit.contracts.clustering import Partition as Partition
lazy from streamkit.contracts.detector import Detector as Detector
lazy from streamkit.contracts.detector import Scorer as Scorer
lazy from streamkit.contracts.event import Event as Event
lazy from streamkit.contracts.event import EventKind as EventKind
lazy from streamkit.contracts.learner import Learner as Learner
lazy from streamkit.contracts.measure import Measure as Measure
lazy from streamkit.contracts.measure import Window as Window
lazy from streamkit.contracts.series import SeriesDetector as SeriesDetector
lazy from streamkit.contracts.series import SeriesScorer as SeriesScorer
lazy from streamkit.contracts.sketch import Sketch as Sketch
lazy from streamkit.contracts.stream import Stream as Stream
lazy from streamkit.errors import InputError as InputError
lazy from streamkit.errors import ParameterError as ParameterError
lazy from streamkit.errors import StreamkitError as StreamkitError
lazy from streamkit.evaluation.elbow import elbow as elbow
lazy from streamkit.evaluation.grid import evaluate as evaluate
lazy from streamkit.evaluation.result import Result as Result
lazy from streamkit.fitting.fit import fit as fit
lazy from streamkit.incidents.incident import Incident as Incident
lazy from streamkit.incidents.tracker import Incidents as Incidents
lazy from streamkit.preprocessing.preprocessor import Preprocessor as Preprocessor
lazy from streamkit.registry import make_learner as make_learner
lazy from streamkit.registry import make_measure as make_measure
lazy from streamkit.registry import make_stream as make_stream
lazy from streamkit.river_bridge.cluster_features import ClusterFeatures as ClusterFeatures
lazy from streamkit.river_bridge.rolling_measure import RollingMeasure as RollingMeasure
lazy from streamkit.rows.chunk import Chunk as Chunk
lazy from streamkit.rows.frames import table_like as table_like
lazy from streamkit.rows.whole import whole_array as whole_array
lazy from streamkit.saving import load as load
lazy from streamkit.saving import save as save
lazy from streamkit.state.feature_map import FeatureMap as FeatureMap
lazy from streamkit.state.form import Index as Index
lazy from streamkit.state.form import Shape as Shape
lazy from streamkit.state.form import Sizes as Sizes
lazy from streamkit.state.parameters import BatchSize as BatchSize
lazy from streamkit.state.parameters import ClusterCount as ClusterCount
lazy from streamkit.state.parameters import Count as Count
lazy from streamkit.state.parameters import Horizon as Horizon
lazy from streamkit.state.parameters import Range as Range
lazy from streamkit.state.parameters import Seed as Seed
lazy from streamkit.state.state import State as State

__all__ = [name for name in dir() if not name.startswith("_")]
__version__ = "0.1.0"
