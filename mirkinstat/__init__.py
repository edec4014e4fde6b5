"""Boris Mirkin's Iterative Extraction methods: data = model + residual."""

lazy from mirkinstat import datasets, r
lazy from mirkinstat.core.decomposition import Decomposition
lazy from mirkinstat.data.io.read_table import read_table
lazy from mirkinstat.data.io.write_table import write_table
lazy from mirkinstat.errors import DataError, DataWarning, MirkinstatError
lazy from mirkinstat.methods.boxes.box_clusters import box_clusters
lazy from mirkinstat.methods.boxes.contingency_boxes import contingency_boxes
lazy from mirkinstat.methods.boxes.plaid import plaid
lazy from mirkinstat.methods.boxes.result import BoxResult
lazy from mirkinstat.methods.compare.compare import centroid_distance, compare
lazy from mirkinstat.methods.compare.result import ComparisonResult
lazy from mirkinstat.methods.contingency.aggregate import aggregate
lazy from mirkinstat.methods.contingency.aggregation_result import AggregationResult
lazy from mirkinstat.methods.contingency.correspondence import correspondence
lazy from mirkinstat.methods.contingency.correspondence_result import CorrespondenceResult
lazy from mirkinstat.methods.divisive.divisive import divisive
lazy from mirkinstat.methods.divisive.result import DivisiveResult
lazy from mirkinstat.methods.extract.extract import extract
lazy from mirkinstat.methods.extract.result import PatternResult
lazy from mirkinstat.methods.partition.anomalous_clusters import anomalous_clusters
lazy from mirkinstat.methods.partition.choose_k import choose_k
lazy from mirkinstat.methods.partition.cluster import cluster
lazy from mirkinstat.methods.partition.cohort.result import CohortResult
lazy from mirkinstat.methods.partition.explain import explain
lazy from mirkinstat.methods.partition.explore.result import ExplorationResult
lazy from mirkinstat.methods.partition.explore_clusters import explore_clusters
lazy from mirkinstat.methods.partition.fit_mixture import fit_mixture
lazy from mirkinstat.methods.partition.ikmeans import ikmeans
lazy from mirkinstat.methods.partition.k_rules.result import ChoiceResult
lazy from mirkinstat.methods.partition.kmeans import kmeans
lazy from mirkinstat.methods.partition.outcome.result import OutcomeResult
lazy from mirkinstat.methods.partition.result import PartitionResult
lazy from mirkinstat.methods.partition.short_form.result import ShortFormResult
lazy from mirkinstat.methods.pca.pca import pca
lazy from mirkinstat.methods.pca.result import PrincipalResult
lazy from mirkinstat.methods.similarity.additive_clusters import additive_clusters
lazy from mirkinstat.methods.similarity.hierarchy_result import SimilarityHierarchyResult
lazy from mirkinstat.methods.similarity.overlap_result import OverlapResult
lazy from mirkinstat.methods.similarity.similarity_hierarchy import similarity_hierarchy
lazy from mirkinstat.methods.similarity.spectral_clusters import spectral_clusters
lazy from mirkinstat.methods.spatial.result import SpatialResult
lazy from mirkinstat.methods.spatial.spatial_hierarchy import spatial_hierarchy
lazy from mirkinstat.results.base import ITEXResult
lazy from mirkinstat.results.component import ComponentResult
lazy from mirkinstat.results.hierarchy import HierarchyResult
lazy from mirkinstat.results.serialization import load

__version__ = "0.1.0"
__all__ = [
    "AggregationResult",
    "BoxResult",
    "ChoiceResult",
    "CohortResult",
    "ComparisonResult",
    "ComponentResult",
    "CorrespondenceResult",
    "DataError",
    "DataWarning",
    "Decomposition",
    "DivisiveResult",
    "ExplorationResult",
    "HierarchyResult",
    "ITEXResult",
    "MirkinstatError",
    "OutcomeResult",
    "OverlapResult",
    "PartitionResult",
    "PatternResult",
    "PrincipalResult",
    "ShortFormResult",
    "SimilarityHierarchyResult",
    "SpatialResult",
    "additive_clusters",
    "aggregate",
    "anomalous_clusters",
    "box_clusters",
    "centroid_distance",
    "choose_k",
    "cluster",
    "compare",
    "contingency_boxes",
    "correspondence",
    "datasets",
    "divisive",
    "explain",
    "explore_clusters",
    "extract",
    "fit_mixture",
    "ikmeans",
    "kmeans",
    "load",
    "pca",
    "plaid",
    "r",
    "read_table",
    "similarity_hierarchy",
    "spatial_hierarchy",
    "spectral_clusters",
    "write_table",
]
