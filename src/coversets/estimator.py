"""`find` as a scikit-learn clusterer. Only this module needs scikit-learn."""

from typing import Any, Self

from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from coversets.api.find import find


class CoverSetClusterer(ClusterMixin, BaseEstimator):
    """Cluster embeddings into cover sets, or with `metric="precomputed"` a matrix of distances.

    `method` and `metric` are as for `find`, and `parameters` are the method's, such as `{"min_probability": 0.9}`.
    After `fit`, `labels_` has an integer per song, a lone song having its own, and `result_` is the whole `Result`.
    """

    def __init__(self, *, method: str = "auto", metric: str = "auto", parameters: dict[str, Any] | None = None) -> None:
        self.method, self.metric, self.parameters = method, metric, parameters

    def fit(self, X: Any, y: object = None) -> Self:
        is_matrix = self.metric == "precomputed"
        values = validate_data(self, X, ensure_min_samples=2, ensure_all_finite=not is_matrix)
        reading: dict[str, Any] = {"kind": "distance"} if is_matrix else {"kind": "embeddings", "metric": self.metric}
        self.result_ = find(values, method=self.method, **reading, **(self.parameters or {}))
        self.labels_ = self.result_.labels
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A result holds its open library, which cannot be pickled."""
        return {name: value for name, value in super().__getstate__().items() if name != "result_"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.allow_nan = self.metric == "precomputed"
        return tags
