"""The peer of `cluster`: z-scores, one-hot, K-Means for each K, and the best silhouette.

As a script, it clusters a CSV file without the columns named after it.
"""

import sys

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler


def encode_features(frame):
    """Return a (rows, columns) array of dummies and mean-imputed z-scores."""
    numbers = frame.select_dtypes("number")
    parts = [pd.get_dummies(frame[name], dtype=float) for name in frame if name not in numbers]
    if numbers.shape[1]:
        scaled = StandardScaler().fit_transform(numbers.fillna(numbers.mean()))
        parts.append(pd.DataFrame(scaled, frame.index))
    return pd.concat(parts, axis=1).to_numpy()


def run_silhouette_sweep(frame, max_k=20):
    """Return the K-Means labels with the highest silhouette for K from 2 to `max_k`."""
    points = encode_features(frame)
    sample = 5000 if len(points) > 5000 else None
    fits = (KMeans(k, random_state=0).fit_predict(points) for k in range(2, max_k + 1))
    return max(
        fits,
        key=lambda labels: silhouette_score(points, labels, sample_size=sample, random_state=0),
    )


if __name__ == "__main__":
    print(
        run_silhouette_sweep(pd.read_csv(sys.argv[1]).drop(columns=sys.argv[2:])).max() + 1,
        "clusters",
    )
