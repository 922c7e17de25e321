"""Cross-validation that a graph cannot leak through, and the report of its errors."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cosift.core.arrays import Array


def folds_by_component(graph: sparse.csr_array, rows: Array, folds: int, rng: np.random.Generator) -> Array:
    """The fold of every contig. Contigs that the graph connects share one, and `rows` are spread evenly over them."""
    count, component_of = connected_components(graph, directed=False)
    sizes = np.bincount(component_of[rows], minlength=count)
    fold_of = np.empty(count, np.int64)
    fold_of[np.lexsort((rng.random(count), -sizes))] = np.arange(count) % folds
    return fold_of[component_of]


def error_report(true: list[str], predicted: list[str], length: Array) -> dict[str, Any]:
    """The confusion matrix and each class's figures, by contigs and by bases."""
    classes, codes = np.unique([*true, *predicted], return_inverse=True)
    cells = codes[: len(true)] * len(classes) + codes[len(true) :]
    report = {}
    for unit, weights in (("contigs", None), ("bases", length)):
        matrix = np.bincount(cells, weights, len(classes) ** 2).reshape(len(classes), -1)
        right, actual, called = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
        report[unit] = {
            "accuracy": round(right.sum() / max(matrix.sum(), 1), 4),
            "classes": {
                str(name): {
                    "sensitivity": round(right[i] / actual[i], 4),
                    "precision": round(right[i] / called[i], 4) if called[i] else None,
                    "f1": round(2 * right[i] / (actual[i] + called[i]), 4),
                    "predicted_as": {str(classes[j]): int(matrix[i, j]) for j in np.flatnonzero(matrix[i])},
                }
                for i, name in enumerate(classes)
                if actual[i]
            },
        }
    return report
