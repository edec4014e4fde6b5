import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from mirkinstat import DataError, datasets, read_table
from mirkinstat.data.matrices.labelled_matrix import read_labelled_matrix
from mirkinstat.methods.similarity.input import read_similarity


def parse_csv(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("name", ["occupational_status", "smoke"])
@pytest.mark.parametrize("reader", [pd.read_csv, read_table])
def test_unnamed_column_becomes_index(name, reader):
    frame, _ = read_labelled_matrix(reader(datasets.path(name)))
    expected = datasets.load(name)
    assert list(map(str, frame.index)) == list(map(str, expected.index))
    np.testing.assert_array_equal(frame, expected)


def test_label_column_detection():
    assert read_labelled_matrix(parse_csv("who,a\nx,1\ny,\n"))[0].index.tolist() == ["x", "y"]
    years = pd.DataFrame({"year": range(2001, 2011), "a": 1.5})
    assert read_labelled_matrix(years)[0].index.tolist() == list(range(2001, 2011))
    assert read_labelled_matrix(pd.DataFrame({"a": [1, 2, 3], "b": [5, 1, 2]}))[0].shape == (3, 2)
    assert read_labelled_matrix(np.arange(20).reshape(2, 10).T)[0].shape == (10, 2)


def test_na_label_is_preserved():
    assert read_labelled_matrix(parse_csv(",MA,NA\nMA,1,2\nNA,2,1\n"))[0].index.tolist() == [
        "MA",
        "NA",
    ]


def test_missing_values_and_notes_are_preserved():
    data = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": [2.0, 3.0]})
    data.attrs["notes"] = ("Read with care.",)
    frame, notes = read_labelled_matrix(data)
    np.testing.assert_array_equal(frame, [[1, 2], [np.nan, 3]])
    assert notes == ["Read with care."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\nx,1,oops\ny,2,3\n", "row 'x', column 'b' holds 'oops'"),
        ("a,b\n1,1\n2,2\noops,3\n", "row '2', column 'a' holds 'oops'"),
        (",a,b\nx,1,2\ny,inf,3\n", "row 'y', column 'a' is inf"),
        (",a,b\nx,1,2\nx,2,3\n", "Rows 1 and 2 are both labelled 'x'"),
    ],
)
def test_invalid_cell_error_gives_location(text, message):
    with pytest.raises(DataError, match=message):
        read_labelled_matrix(parse_csv(text))


@pytest.mark.parametrize("oversized", [np.broadcast_to(1.0, (10**6, 10**6)), sparse.eye(10**6)])
def test_oversized_matrix_raises(oversized):
    with pytest.raises(DataError, match="limit is 100,000,000 cells"):
        read_labelled_matrix(oversized)


@pytest.fixture
def square():
    cells = np.random.default_rng(0).random((6, 6))
    return pd.DataFrame(cells + cells.T, list("abcdef"), list("abcdef"))


def read_ordered_similarity(matrix, distances=None):
    similarity = read_similarity(matrix, distances)
    inverse_order = np.argsort(similarity.order)
    return similarity.values[np.ix_(inverse_order, inverse_order)], " ".join(similarity.notes)


def test_similarity_is_aligned_and_symmetrised(square):
    skewed = square + np.triu(np.ones((6, 6)), 1) - np.tril(np.ones((6, 6)), -1)
    values, notes = read_ordered_similarity(skewed[list("cafbed")])
    np.testing.assert_allclose(values, square)
    assert "by label" in notes
    assert "symmetrised" in notes


@pytest.mark.parametrize("blank", [np.nan, 0.0])
def test_triangular_input_is_mirrored(square, blank):
    np.testing.assert_array_equal(
        read_ordered_similarity(square.where(np.tri(6, dtype=bool), blank))[0], square
    )


def test_strictly_triangular_input_is_mirrored(square):
    values, _ = read_ordered_similarity(square.where(np.tri(6, k=-1, dtype=bool)).iloc[1:, :-1])
    np.testing.assert_array_equal(values, square.mask(np.eye(6, dtype=bool)))


def test_r_mangled_headers_match_rows(square):
    renamed = square.set_axis([f"{i} x" for i in range(6)])
    renamed.columns = [f"X{i}.x" for i in range(6)]
    np.testing.assert_array_equal(read_ordered_similarity(renamed.iloc[:, ::-1])[0], square)


def test_mismatched_labels_raise(square):
    with pytest.raises(DataError, match="Row 'f' has no column"):
        read_ordered_similarity(square.rename(columns={"f": "z"}))
    with pytest.raises(DataError, match="6 × 5"):
        read_ordered_similarity(square.iloc[:, 1:])


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("step", [1, 15])
def test_distance_matrix_requires_flag(iris, power, step):
    points = iris.select_dtypes("number").to_numpy()[::step]
    distances = np.linalg.norm(points[:, None] - points, axis=2) ** power
    with pytest.raises(DataError, match="distances=True"):
        read_ordered_similarity(distances)
    np.testing.assert_allclose(
        read_ordered_similarity(distances, True)[0], distances.max() - distances
    )
    np.testing.assert_array_equal(read_ordered_similarity(distances, False)[0], distances)
    similarities = (2 * distances.max() - distances) * (1 - np.eye(len(points)))
    np.testing.assert_array_equal(read_ordered_similarity(similarities)[0], similarities)
