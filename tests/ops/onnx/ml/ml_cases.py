import numpy as np
from onnx import numpy_helper

from tests.ops.onnx.case import NAN, Case, f32, i64, uniform


def ml(op, *inputs, **options):
    return Case(f"ai.onnx.ml.{op}", *inputs, **options)


def logistic(x):
    return 1 / (1 + np.exp(-f32(x)))


ROWS = f32([[1, 5], [2, 3], [4, NAN], [4, 0]])
# Tree 7 asks x0 <= 2, and if not, x1 > 1, which a NaN passes. Tree 3 is one leaf. The rows reach 7's leaves 1, 1, 3, 4.
NODES = {
    "nodes_treeids": [7, 7, 7, 7, 7, 3],
    "nodes_nodeids": [0, 1, 2, 3, 4, 0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "BRANCH_GT", "LEAF", "LEAF", "LEAF"],
    "nodes_featureids": [0, 0, 1, 0, 0, 0],
    "nodes_values": [2.0, 0, 1, 0, 0, 0],
    "nodes_truenodeids": [1, 0, 3, 0, 0, 0],
    "nodes_falsenodeids": [2, 0, 4, 0, 0, 0],
    "nodes_missing_value_tracks_true": [0, 0, 1, 0, 0, 0],
}


def trees(op, kind, ids, weights, x=ROWS, **options):
    votes = {"treeids": [7, 7, 7, 3], "nodeids": [4, 1, 3, 0], "ids": ids, "weights": [float(w) for w in weights]}
    return ml(op, x, **{"opset": 3} | NODES | {f"{kind}_{key}": value for key, value in votes.items()} | options)


def regressor(**options):
    return trees("TreeEnsembleRegressor", "target", [0, 0, 1, 0], [4, 1, 3, 2], **{"n_targets": 2} | options)


def classifier(ids, weights, labels=(10, 20), **options):
    return trees("TreeEnsembleClassifier", "class", ids, weights, outputs=2, classlabels_int64s=labels, **options)


def ensemble(mode, **options):
    """Gives 1 where the test of x against 2, or against the members, holds."""
    attributes = {
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_modes": numpy_helper.from_array(np.uint8([mode])),
        "nodes_splits": numpy_helper.from_array(np.float64([2])),
        "nodes_featureids": [0],
        "nodes_truenodeids": [1],
        "nodes_trueleafs": [1],
        "nodes_falsenodeids": [0],
        "nodes_falseleafs": [1],
        "leaf_targetids": [0, 0],
        "leaf_weights": numpy_helper.from_array(np.float64([0, 1])),
    }
    return ml("TreeEnsemble", np.float64([[1], [2], [3], [NAN]]), opset=5, **attributes | options)


def column(*values):
    return np.float64(values)[:, None]


MANY = uniform(300, 2, low=0, high=4)
MARGINS = [1.5, 1.5, 3.5, -3.5]
LINES = {"coefficients": [1.0, 2, -1, 0, 0, 1], "intercepts": [0.0, 9, 1]}

CASES = [
    regressor(base_values=[10.0, 20], expect=f32([[13, 20], [13, 20], [12, 23], [16, 20]])),
    regressor(aggregate_function="AVERAGE", expect=f32([[1.5, 0], [1.5, 0], [1, 1.5], [3, 0]])),
    regressor(aggregate_function="MIN", expect=f32([[1, 0], [1, 0], [2, 3], [2, 0]])),
    regressor(aggregate_function="MAX", x=i64([4, 0]), expect=f32([[4, 0]])),
    regressor(x=MANY, expect=f32([[3, 0] if a <= 2 else [2, 3] if b > 1 else [6, 0] for a, b in MANY])),
    regressor(x=f32([[1]]), error="the trees read feature 1, but the input has only 1"),
    regressor(nodes_featureids=[-1, 0, 0, 0, 0, 0], error="no feature -1"),
    regressor(nodes_truenodeids=[1, 0, 0, 0, 0, 0], error="cycle"),
    regressor(nodes_truenodeids=[9, 0, 3, 0, 0, 0], error="tree 7 has no node 9"),
    regressor(nodes_values=[2.0], error="expected 6 nodes_values"),
    regressor(n_targets=1, error="no target 1"),
    regressor(post_transform="PROBIT", error="'PROBIT' is not supported"),
    classifier(
        [2, 0, 1, 1],
        [4, 3, 3, 2],
        (5, 6, 7),
        expect=[i64([5, 5, 6, 7]), f32([[3, 2, 0], [3, 2, 0], [0, 5, 0], [0, 2, 4]])],
    ),
    classifier(
        [0] * 4, [0.5, 0, 0.25, 0.25], expect=[i64([10, 10, 10, 20]), f32([[3, 1], [3, 1], [2, 2], [1, 3]]) / 4]
    ),
    classifier(
        [0] * 4,
        [-4, 1, 3, 0],
        base_values=[0.5],
        post_transform="LOGISTIC",
        expect=[i64([20, 20, 20, 10]), logistic([[-m, m] for m in MARGINS])],
    ),
    ensemble(0, expect=column(1, 1, 0, 0)),
    ensemble(1, nodes_missing_value_tracks_true=[1], expect=column(1, 0, 0, 1)),
    ensemble(2, expect=column(0, 1, 1, 0)),
    ensemble(3, expect=column(0, 0, 1, 0)),
    ensemble(4, expect=column(0, 1, 0, 0)),
    ensemble(5, expect=column(1, 0, 1, 0)),
    ensemble(6, membership_values=numpy_helper.from_array(np.float64([3, 1, NAN])), expect=column(1, 0, 1, 0)),
    ensemble(6, error="no set of members"),
    ensemble(0, nodes_falseleafs=[0], error="cycle"),
    ensemble(0, nodes_truenodeids=[2], error="no leaf 2"),
    ml("LinearRegressor", ROWS[:2], targets=3, expect=f32([[11, 8, 6], [8, 7, 4]]), **LINES),
    ml("LinearRegressor", ROWS, error="3 targets, not 1", **LINES),
    ml("LinearRegressor", f32([1, 2, 3]), targets=3, error="do not fit 3 features", **LINES),
    ml(
        "LinearRegressor",
        f32([[0, 1]]),
        targets=3,
        coefficients=[1.0, 0, 0, 2, 0, 2],
        post_transform="SOFTMAX_ZERO",
        expect=f32([[0, 0.5, 0.5]]),
    ),
    ml(
        "LinearClassifier",
        uniform(9, 2, low=-9, high=9),
        outputs=2,
        classlabels_ints=[4, 5, 6],
        post_transform="SOFTMAX",
        **LINES,
    ),
    ml(
        "LinearClassifier",
        uniform(9, 2),
        outputs=2,
        classlabels_ints=[4, 5],
        coefficients=[1.0, -1],
        intercepts=[0.1],
        post_transform="LOGISTIC",
    ),
    ml("LinearClassifier", ROWS, outputs=2, classlabels_ints=[4, 5], error="a label for each of 3 classes", **LINES),
    ml("Scaler", i64([[1, 2], [3, 4]]), offset=[1.0, 2], scale=[0.5], expect=f32([[0, 0], [1, 1]])),
    ml("Scaler", ROWS, offset=[1.0, 2, 3], error="one for each feature"),
    ml("Normalizer", f32([[3, -4], [0, 0]]), norm="L2", expect=f32([[0.6, -0.8], [0, 0]])),
    ml("Normalizer", f32([[1, -3]]), norm="L1", expect=f32([[0.25, -0.75]])),
    ml("Normalizer", f32([1, 4]), expect=f32([0.25, 1])),
    ml("Binarizer", i64([0, 1, 2]), threshold=0.5, expect=i64([0, 1, 1])),
    ml("Imputer", ROWS[2:], replaced_value_float=NAN, imputed_value_floats=[8.0, 9], expect=f32([[4, 9], [4, 0]])),
    ml("Imputer", i64([[-1, 2]]), replaced_value_int64=-1, imputed_value_int64s=[7], expect=i64([[7, 2]])),
    ml("ArrayFeatureExtractor", uniform(2, 3, 4), i64([3, 0])),
    ml("ArrayFeatureExtractor", f32([5, 6, 7]), i64([[2], [0]]), expect=f32([[7, 5]])),
    ml("FeatureVectorizer", i64([[1, 2, 3]]), i64([[4]]), inputdimensions=[2, 2], expect=f32([[1, 2, 4, 0]])),
    ml("OneHotEncoder", i64([[5], [9]]), cats_int64s=[3, 5], expect=f32([[[0, 1]], [[0, 0]]])),
    ml("OneHotEncoder", f32([3, 5]), cats_int64s=[3, 5], zeros=0, expect=f32([[1, 0], [0, 1]])),
    ml("OneHotEncoder", i64([5, 9]), cats_int64s=[3, 5], zeros=0, error="not among the categories"),
    ml(
        "LabelEncoder",
        f32([NAN, 2, 3]),
        opset=4,
        keys_floats=[2.0, NAN, 2],
        values_int64s=[7, 8, 9],
        expect=i64([8, 9, -1]),
    ),
    ml(
        "LabelEncoder",
        i64([1, 2]),
        opset=2,
        keys_int64s=[2],
        values_floats=[0.5],
        default_float=4.0,
        expect=f32([4, 0.5]),
    ),
    ml("LabelEncoder", i64([1]), opset=2, keys_int64s=[2, 3], values_floats=[0.5], error="a value for each of 2 keys"),
    ml(
        "CategoryMapper",
        i64([2, 9]),
        cats_int64s=[1, 2],
        cats_strings=["a", "b"],
        default_string="?",
        expect=np.array([b"b", b"?"]),
    ),
]
