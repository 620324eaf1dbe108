"""Seeded cases for the operators of ai.onnx.ml."""

from collections import defaultdict

import numpy as np
from cases import Case, giving, one_node, onnx_runtime
from onnx import TensorProto, helper

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
FEATURES = 3


def classic(operator, *operands, oracle=onnx_runtime, **attributes):
    case = one_node(operator, 17, *operands, oracle=giving(), **attributes)
    case.model.graph.node[0].domain = "ai.onnx.ml"
    case.model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    outputs = [] if case.refusal else oracle(case.model, case.inputs)
    return Case(f"ml_{operator}", case.model, case.inputs, outputs, case.refusal)


def samples(draw, missing=False):
    x = draw.integers([draw.randint(1, 9), FEATURES], -2, 2, np.float32)
    return np.where(draw.reals(x.shape) > 1.5, np.float32("nan"), x) if missing else x


def numbers(draw, count):
    return draw.reals([count]).tolist()


def forest(draw, role, targets, least_weight=-1):
    """The attributes of some full trees, with a vote for each target at each leaf."""
    lists = defaultdict(list)
    for tree in range(draw.randint(1, 4)):
        branches = draw.randint(0, 7)
        for node in range(2 * branches + 1):
            is_leaf = node >= branches
            row = {
                "treeids": tree,
                "nodeids": node,
                "modes": "LEAF" if is_leaf else draw.choice(MODES),
                "featureids": draw.randrange(FEATURES),
                "values": float(draw.randint(-2, 2)),
                "truenodeids": 0 if is_leaf else 2 * node + 1,
                "falsenodeids": 0 if is_leaf else 2 * node + 2,
                "missing_value_tracks_true": draw.flag(),
            }
            for key, value in row.items():
                lists[f"nodes_{key}"].append(value)
            for target in range(targets * is_leaf):
                vote = {"treeids": tree, "nodeids": node, "ids": target, "weights": draw.uniform(least_weight, 0.5)}
                for key, value in vote.items():
                    lists[f"{role}_{key}"].append(value)
    return lists


def tree_regressor(draw):
    targets = draw.randint(1, 3)
    return classic(
        "TreeEnsembleRegressor",
        samples(draw, missing=True),
        n_targets=targets,
        aggregate_function=draw.choice(["SUM", "AVERAGE", "MIN", "MAX"]),
        base_values=draw.maybe(numbers(draw, targets)),
        **forest(draw, "target", targets),
    )


def tree_classifier(draw):
    classes = draw.randint(3, 4)
    return classic(
        "TreeEnsembleClassifier",
        samples(draw, missing=True),
        outputs=2,
        classlabels_int64s=draw.sample(range(20), classes),
        post_transform=draw.choice(["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]),
        base_values=draw.maybe(numbers(draw, classes)),
        **forest(draw, "class", classes),
    )


def two_class_trees(draw):
    """As a random forest is exported, or else as boosted trees are."""
    settings = forest(draw, "class", 1, least_weight=0)
    if draw.flag():
        settings["class_weights"][0] = -1.0
        settings.update(post_transform="LOGISTIC", base_values=[draw.uniform(-1, 0)])
    return classic("TreeEnsembleClassifier", samples(draw), outputs=2, classlabels_int64s=[0, 1], **settings)


def linear(draw):
    count = draw.randint(2, 4)
    settings = {"coefficients": numbers(draw, count * FEATURES), "intercepts": numbers(draw, count)}
    if draw.flag():
        return classic("LinearRegressor", samples(draw), targets=count, **settings)
    settings.update(post_transform=draw.choice(["NONE", "SOFTMAX", "LOGISTIC"]))
    labels = draw.sample(range(20), count)
    return classic("LinearClassifier", samples(draw), outputs=2, classlabels_ints=labels, **settings)


def scaler(draw):
    count = draw.choice([1, FEATURES])
    return classic("Scaler", samples(draw), offset=numbers(draw, count), scale=numbers(draw, count))


def normalizer(draw):
    return classic("Normalizer", samples(draw), norm=draw.choice(["MAX", "L1", "L2"]))


def imputer(draw):
    values, replaced = numbers(draw, draw.choice([1, FEATURES])), draw.choice([1.0, float("nan")])
    x = samples(draw, missing=replaced != 1)
    return classic("Imputer", x, imputed_value_floats=values, replaced_value_float=replaced)


def label_encoder(draw):
    keys, x = draw.sample(range(-4, 5), draw.randint(1, 7)), samples(draw).astype(np.int64)
    return classic("LabelEncoder", x, keys_int64s=keys, values_floats=numbers(draw, len(keys)), default_float=9.0)


def one_hot_encoder(draw):
    x = samples(draw).astype(draw.choice([np.int64, np.float32]))
    return classic("OneHotEncoder", x, cats_int64s=draw.sample(range(-3, 4), draw.randint(1, 6)))


def zip_map(draw):
    case = classic("ZipMap", x := samples(draw), classlabels_int64s=[4, 5, 6], oracle=giving(x))
    scores = helper.make_map_type_proto(TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, []))
    case.model.graph.output[0].type.CopyFrom(helper.make_sequence_type_proto(scores))
    return case


SWEEPS = [
    tree_regressor,
    tree_classifier,
    two_class_trees,
    linear,
    scaler,
    normalizer,
    imputer,
    label_encoder,
    one_hot_encoder,
    zip_map,
]
