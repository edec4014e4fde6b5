import numpy as np

from mirkinstat.results.dendrogram import build_dendrogram
from mirkinstat.results.tree import Tree


def test_figure_data_has_a_row_per_node():
    tree = Tree(np.array([0, 1]), np.array([4.0, 3, 1, 2, 1]))
    nodes = build_dendrogram(tree, np.array([0.5, 0.2]), ["a", "b", "c"]).data
    assert nodes["parent"].tolist() == [0, 0, 0, 1, 1]
    assert nodes["share"].tolist() == [0.5, 0.2, 0, 0, 0]
    assert nodes["position"].tolist() == [1.25, 0.5, 2, 0, 1]
    assert nodes["label"].tolist() == ["", "", "c", "a", "b"]
