"""Random attributes for convolutions, pools and resizing. Each function draws one case."""

import numpy as np
from cases import Known, floats, giving, ints, one_node, onnx_reference, onnx_runtime

AUTO_PADS = ["VALID", "SAME_UPPER", "SAME_LOWER"]


def spans(kernel, dilations):
    return [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]


def same_pads(auto_pad, space, span, strides):
    total = np.maximum((-(-space // strides) - 1) * strides + span - space, 0)
    less, more = (total // 2).tolist(), (total - total // 2).tolist()
    return less + more if auto_pad == "SAME_UPPER" else more + less


def conv(draw):
    rank, groups = draw.randint(1, 3), draw.choice([1, 1, 2, 3])
    kernel, dilations = draw.sizes(rank, 1, 3), draw.sizes(rank, 1, 2)
    in_group, out_group = draw.sizes(2, 1, 3)
    space = [span + draw.randint(0, 4) for span in spans(kernel, dilations)]
    x = draw.reals([draw.randint(1, 2), groups * in_group, *space])
    weights = Known(draw.reals([groups * out_group, in_group, *kernel]))
    bias = draw.maybe(Known(draw.reals([groups * out_group])))
    strides, opset = draw.sizes(rank, 1, 3), draw.choice([7, 11, 22])
    window = {"strides": strides, "dilations": dilations, "kernel_shape": draw.maybe(kernel), "group": groups}
    if draw.flag():
        return one_node("Conv", opset, x, weights, bias, pads=draw.sizes(2 * rank, 0, 3), **window)

    auto_pad, oracle = draw.choice(AUTO_PADS), onnx_runtime
    if auto_pad != "VALID" and max(dilations) > 1:  # ONNX Runtime needs the padding spelled out.
        pads = same_pads(auto_pad, np.array(space), spans(kernel, dilations), strides)
        oracle = giving(*one_node("Conv", opset, x, weights, bias, pads=pads, **window).outputs)
    return one_node("Conv", opset, x, weights, bias, auto_pad=auto_pad, oracle=oracle, **window)


def conv_transpose(draw):
    rank, groups = draw.randint(1, 3), draw.choice([1, 1, 2, 3])
    kernel, dilations, strides = draw.sizes(rank, 1, 4), draw.sizes(rank, 1, 2), draw.sizes(rank, 1, 3)
    in_group, out_group = draw.sizes(2, 1, 2)
    space = draw.sizes(rank, 1, 4)
    x = draw.reals([draw.randint(1, 2), groups * in_group, *space])
    weights = Known(draw.reals([groups * in_group, out_group, *kernel]))
    bias = draw.maybe(Known(draw.reals([groups * out_group])))
    span = np.array(spans(kernel, dilations))
    full = ((np.array(space) - 1) * strides + span).tolist()
    cuts = [draw.randint(0, size - 1) for size in full]
    low = [draw.randint(0, cut) for cut in cuts]
    extra = [draw.randint(0, stride - 1) for stride in strides]
    paddings = [
        {"pads": low + (np.array(cuts) - low).tolist(), "output_padding": extra},
        {"output_shape": [size - min(cut, 1) for size, cut in zip(full, cuts, strict=True)]},
        {"auto_pad": draw.choice(AUTO_PADS if (span >= strides).all() else ["VALID"])},
    ]
    window = {"strides": strides, "dilations": dilations, **draw.choice(paddings)}
    return one_node("ConvTranspose", draw.choice([11, 22]), x, weights, bias, group=groups, **window)


def pool_window(draw):
    """The shape of an input, and the attributes of a pool over it."""
    rank = draw.randint(1, 3)
    kernel = draw.sizes(rank, 1, 4)
    if draw.randint(0, 3) == 0:
        strides = [draw.randint(1, size) for size in kernel]
        window, span = {"auto_pad": draw.choice(AUTO_PADS), "strides": strides}, kernel
    else:
        dilations = draw.sizes(rank, 1, 2)
        pads = [draw.randint(0, size - 1) for size in kernel * 2]
        window = {"pads": pads, "dilations": dilations, "strides": draw.sizes(rank, 1, 3), "ceil_mode": draw.flag()}
        span = spans(kernel, dilations)
    return [*draw.sizes(2, 1, 2), *(size + draw.randint(0, 4) for size in span)], {"kernel_shape": kernel, **window}


def average_pool(draw):
    shape, window = pool_window(draw)
    x, opset = draw.reals(shape), draw.choice([19, 22])
    case = one_node("AveragePool", opset, x, **window)
    if draw.flag():
        return case
    if "auto_pad" in window:
        return one_node("AveragePool", 11, x, count_include_pad=1, **window)

    # From opset 19, ONNX Runtime miscounts uneven padding, so it is given an input that is padded already.
    padded = np.pad(x, [(0, 0), (0, 0), *np.reshape(window["pads"], [2, -1]).T])
    averages = one_node("AveragePool", opset, padded, **{**window, "pads": None}).outputs[0]
    expected = averages[tuple(slice(size) for size in case.outputs[0].shape)]
    return one_node("AveragePool", opset, x, count_include_pad=1, oracle=giving(expected), **window)


def max_pool(draw):
    shape, window = pool_window(draw)
    x = draw.integers(shape, -9, 9, draw.choice([np.float32, np.int8]))  # with ties, for the indices
    return one_node(
        "MaxPool", draw.choice([12, 22]), x, outputs=draw.randint(1, 2), storage_order=draw.flag(), **window
    )


def lp_pool(draw):
    shape, window = pool_window(draw)
    return one_node("LpPool", 18, draw.reals(shape), p=draw.randint(1, 3), **window)


def global_pool(draw):
    operator = draw.choice(["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
    p = draw.randint(1, 3) if operator == "GlobalLpPool" else None
    return one_node(operator, 13, draw.reals(draw.shape(3, 5)), p=p)


def lrn(draw):
    # ONNX Runtime takes only odd sizes, so this follows the specification's formula.
    x, size = draw.reals([2, draw.randint(1, 7), *draw.shape(0, 2)]), draw.randint(1, 5)
    windows = [x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(x.shape[1])]
    sums = np.stack([np.square(window).sum(axis=1) for window in windows], axis=1)
    return one_node("LRN", 13, x, size=size, alpha=0.5, bias=2.0, oracle=giving(x / (2 + 0.5 / size * sums) ** 0.75))


def resize_target(draw, shape, exact):
    """The scales and the sizes, of which one is None. `exact` scales give whole sizes."""
    if draw.flag():
        return None, ints(shape[:2] + draw.sizes(2, 2, 11))
    return floats([1, 1, *(draw.choice([2, 3] if exact else [0.5, 0.6, 1.5, 1.7, 2, 3]) for _ in range(2))]), None


def resize(draw):
    shape = draw.sizes(2, 1, 2) + draw.sizes(2, 4, 7)
    mode = draw.choice(["nearest", "nearest", "linear", "cubic"])
    mapping = draw.choice(["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"])
    attributes = {"mode": mode, "coordinate_transformation_mode": mapping}
    if mode == "nearest":
        attributes["nearest_mode"] = draw.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
    if mode == "cubic":
        attributes |= {"exclude_outside": draw.flag(), "cubic_coeff_a": draw.maybe(-0.5)}
    # ONNX Runtime aligns corners to the rounded size, where the backend cases have the unrounded one.
    target = resize_target(draw, shape, exact=mapping == "align_corners")
    return one_node("Resize", 19, draw.reals(shape), None, *target, **attributes)


def resize_with_antialias(draw):
    x, axes = draw.reals([2, *draw.sizes(2, 4, 9)]), draw.choice([[1, 2], [2, 1]])
    attributes = {
        "mode": draw.choice(["linear", "cubic"]),
        "exclude_outside": draw.flag(),
        "axes": axes,
    }
    sizes = ints(draw.sizes(2, 2, 11))
    return one_node("Resize", 19, x, None, None, sizes, antialias=1, oracle=onnx_reference, **attributes)


def crop_and_resize(draw):
    x, sizes = draw.reals([1, 2, *draw.sizes(2, 4, 7)]), ints([1, 2, *draw.sizes(2, 8, 11)])
    region = floats([0, 0, *draw.reals([2], -0.3, 0.4), 1, 1, *draw.reals([2], 0.6, 1.3)])
    attributes = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    return one_node("Resize", 13, x, region, None, sizes, mode=draw.choice(["nearest", "linear"]), **attributes)


def old_resize(draw):
    x, mode = draw.reals([1, 2, *draw.sizes(2, 3, 6)]), draw.choice(["nearest", "linear"])
    opset = draw.choice([7, 9, 10, 11])
    scales = [1.0, 1.0, *(draw.choice([1.0, 1.5, 2.0, 3.0] + [0.6] * 2 * (opset >= 10)) for _ in range(2))]
    if opset == 7:
        return one_node("Upsample", 7, x, scales=scales, mode=mode)
    if opset == 11:
        mapping = "tf_half_pixel_for_nn" if mode == "nearest" else None
        return one_node("Resize", 11, x, floats([]), floats(scales), mode=mode, coordinate_transformation_mode=mapping)
    return one_node("Upsample" if opset == 9 else "Resize", opset, x, floats(scales), mode=mode)


SWEEPS = [
    *[conv, conv_transpose, average_pool, max_pool, resize] * 3,
    *[lp_pool, global_pool, lrn, resize_with_antialias, crop_and_resize, old_resize],
]
