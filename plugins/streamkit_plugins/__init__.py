"""The built-in learners."""

lazy from streamkit_plugins.atpc import ATPC as ATPC
lazy from streamkit_plugins.clustream import CluStream as CluStream
lazy from streamkit_plugins.clustree import ClusTree as ClusTree
lazy from streamkit_plugins.denstream import DenStream as DenStream
lazy from streamkit_plugins.fcm import FCM as FCM
lazy from streamkit_plugins.gaussian import Gaussian as Gaussian
lazy from streamkit_plugins.jlsmkc import JLSMKC as JLSMKC
lazy from streamkit_plugins.kmeans import KMeans as KMeans
lazy from streamkit_plugins.novelty import Novelty as Novelty

__all__ = [name for name in dir() if not name.startswith("_")]
