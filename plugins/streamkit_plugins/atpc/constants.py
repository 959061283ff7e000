"""ATPC's tuned constants. `python -m benchmarks atpc_constants` halves and doubles each."""

KEPT_ROWS = 8_192
"""The size of the sample that reviews work on."""
ANCHORS = 64
"""The rows that are kept of each cluster, however long it pauses."""
COPIES = 64
"""The most copies of one row that count as evidence."""
BLUR = 0.02
"""Copies are scattered by this share of the data's extent."""

MICRO_PER_ROOT = 5.5
"""n rows get this many times the square root of n micro-clusters."""
MICRO_PER_CLUSTER = 5
"""There are at least this many for each known cluster."""
EVEN_SEEDS = 0.1
"""This share of them starts at random rows, and the rest far from those."""

VIGILANCE = 16.0
"""The widest vigilance radius, squared, in units of a micro-cluster's usual squared distance."""
EVEN_NOISE = 0.25
"""There is noise if the emptiest corners are this full, compared with the emptier half."""
NOISE_LEVEL = 3.0
"""A cluster is this many times as dense as the noise."""
WIDEST = 100.0
"""A micro-cluster with this many times its group's usual spread holds outliers."""
LEAST_ROWS = 5
"""A cluster has at least this many rows."""

NEAREST = 12
"""A row links this many micro-clusters."""
LINK_REACH = 12.0
"""It links none beyond this many times the usual squared distance, or more in few dimensions."""
DETAIL = 2.0
"""Groups are one if their rows are within this many excess micro-cluster radii of the border."""
VALLEY_RATIO = 0.75
"""In a valley, the density is below this share of the peak."""
VALLEY_WIDTH = 0.6
"""The widest valley, in mean distances of a row from the border."""
SIGNIFICANCE = 4.2
"""A valley must be this many standard deviations deep."""
LINK_PENALTY = 1.5
"""That bar rises by this many times the share of links that cross the valley."""
SIZE_EXPONENT = 0.1
"""It rises with this power of the groups' size."""
HYSTERESIS = 0.4
"""It falls by this share between clusters that were apart before."""
BALANCE = 2.0
"""With `n_clusters`, small groups are joined first, by this power of their size."""

CHANGE = 12.0
"""A cluster has moved or spread if the squared z-score of the change is above this."""
DRIFT = 0.35
"""Rows are forgotten once the clusters have moved this many RMS radii from them."""
LEAST_ROWS_KEPT = 1_000
"""Drift leaves at least this many rows."""
LEAD = 400
"""The vigilance grows by the drift of this many rows."""
JUMP = 0.3
"""A step of this many RMS radii in one batch may be another cluster, and not drift."""
STEADY = 0.2
"""Clusters are followed while under this share of the rows goes to others than usual."""
CLOSENESS = 0.5
"""Two clusters have met if their centres are within this share of the sum of their RMS radii."""
CREDIT = 3
"""Until they meet, drifting clusters stay apart for this many reviews without a valley."""

GROWTH = 0.2
"""A young stream is reviewed whenever it has grown by this share."""
QUIET = 64
"""An old one is reviewed after at most this many times the rows kept."""
PATIENCE = 0.016
"""Misfits call a review once they number this share of the rows reviewed lately."""
