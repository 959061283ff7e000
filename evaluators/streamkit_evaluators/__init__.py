"""The built-in measures."""

lazy from streamkit_evaluators.agreement import ARI as ARI
lazy from streamkit_evaluators.agreement import NMI as NMI
lazy from streamkit_evaluators.agreement import Accuracy as Accuracy
lazy from streamkit_evaluators.cmm import CMM as CMM
lazy from streamkit_evaluators.cmm import CMMMisplaced as CMMMisplaced
lazy from streamkit_evaluators.cmm import CMMMissed as CMMMissed
lazy from streamkit_evaluators.cmm import CMMNoise as CMMNoise
lazy from streamkit_evaluators.cmm import MoaCMM as MoaCMM
lazy from streamkit_evaluators.compactness import SSQ as SSQ
lazy from streamkit_evaluators.compactness import DaviesBouldin as DaviesBouldin
lazy from streamkit_evaluators.purity import MoaPurity as MoaPurity
lazy from streamkit_evaluators.purity import Purity as Purity
lazy from streamkit_evaluators.silhouette import MoaSilhouette as MoaSilhouette
lazy from streamkit_evaluators.silhouette import Silhouette as Silhouette

__all__ = [name for name in dir() if not name.startswith("_")]
