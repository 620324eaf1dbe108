"""Attention, Einsum, losses, transforms and sampling, on random shapes and attributes."""

import numpy as np
from cases import giving, ints, one_node, onnx_reference
from draws import Draw
from onnx import TensorProto, helper

BFLOAT16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)


def attention(draw):
    batch, groups, sharing, queries, keys, past, features, value_features = draw.sizes(8, 1, 3)
    past *= draw.flag()
    heads, total = groups * sharing, past + keys
    shapes = [[heads, queries, features], [groups, keys, features], [groups, keys, value_features]]
    operands = [draw.reals([batch, *shape]) for shape in shapes]
    caches = [draw.reals([batch, groups, past, size]) if past else None for size in (features, value_features)]
    attributes = {"is_causal": draw.flag(), "softcap": draw.maybe(1.5), "scale": draw.maybe(0.3)}
    if draw.flag():
        operands = [x.transpose(0, 2, 1, 3).reshape(batch, x.shape[2], -1) for x in operands]
        attributes |= {"q_num_heads": heads, "kv_num_heads": groups}
    mask = draw.maybe(draw.reals([*draw.stretchable([batch, heads]), queries, total]))
    attributes["qk_matmul_output_mode"] = draw.choice([0, 1, 3])
    return one_node("Attention", 24, *operands, mask, *caches, outputs=4, oracle=onnx_reference, **attributes)


def einsum(draw):
    sizes = dict(zip("aBcde", draw.sizes(5, 1, 3), strict=True))
    stack = draw.maybe(draw.shape(0, 2))
    terms = ["".join(draw.choices("aBcde", k=draw.randint(0, 3))) for _ in range(draw.randint(1, 3))]
    shapes = [(draw.stretchable(stack) if stack else []) + [sizes[label] for label in term] for term in terms]
    dots, used = "..." if stack else "", sorted(set("".join(terms)))
    equation = ", ".join(dots + term for term in terms)
    if draw.flag():
        equation += " -> " + dots + "".join(draw.sample(used, draw.randint(0, len(used))))
    dtype = draw.choice([np.float32, np.int32])
    operands = [draw.integers(shape, -5, 5, dtype) for shape in shapes]
    expected = np.einsum(equation, *operands).astype(dtype)
    return one_node("Einsum", 12, *operands, equation=equation or "->", oracle=giving(expected))


def as_parts(x):
    return np.stack([x.real, x.imag], -1).astype(np.float32)


def fourier_case(draw, shape, axis, length, kind):
    x = draw.reals([*shape, 1 if kind == "rfft" else 2])
    signal = x[..., 0].astype(np.float64) + (0 if kind == "rfft" else 1j * x[..., 1])
    expected = as_parts(getattr(np.fft, kind)(signal, length, axis))[..., : 1 if kind == "irfft" else 2]
    attributes = {"inverse": int(kind[0] == "i"), "onesided": int("r" in kind)}
    return one_node("DFT", 20, x, ints(length), ints(axis), oracle=giving(expected), **attributes)


def dft(draw):
    shape = draw.shape(1, 3)
    axis = draw.randrange(len(shape))
    shape[axis] = draw.randint(2, 150)
    return fourier_case(draw, shape, axis, draw.randint(1, 150), draw.choice(["fft", "ifft", "rfft", "irfft"]))


def stft_case(draw, length, step, samples):
    x, window = draw.reals([2, samples, 1]), draw.reals([length])
    frames = np.lib.stride_tricks.sliding_window_view(x[..., 0].astype(np.float64), length, 1)[:, ::step]
    return one_node("STFT", 17, x, ints(step), window, oracle=giving(as_parts(np.fft.rfft(frames * window))))


def determinant(draw):
    x = draw.reals([*draw.shape(0, 2), *[draw.randint(1, 6)] * 2])
    x[..., 0, 0] *= draw.flag()
    return one_node("Det", 11, x, oracle=giving(np.linalg.det(x)))


def grid_sample(draw):
    count = draw.choice([2, 2, 3])
    x, grid = draw.reals([2, 2, *draw.sizes(count, 2, 5)]), draw.reals([2, *draw.sizes(count), count], -3, 3)
    attributes = {
        "mode": draw.choice(["linear", "nearest", "cubic"][: 5 - count]),
        "padding_mode": draw.choice(["zeros", "border", "reflection"]),
    }
    return one_node("GridSample", 20, x, grid, align_corners=draw.flag(), **attributes)


def deform_conv(draw, groups, offset_groups):
    """The only oracle is slow, so this is not a sweep."""
    kernel, strides, dilations = np.array([2, 3]), np.array([2, 1]), np.array([1, 2])
    image, pads = [3, 5], np.array([1, 0, 0, 1])
    places = (image + pads[:2] + pads[2:] - (kernel - 1) * dilations - 1) // strides + 1
    taps = offset_groups * kernel.prod()
    x, weights = draw.reals([2, 4, *image]), draw.reals([2, 4 // groups, *kernel])
    others = draw.reals([2, 2 * taps, *places]), draw.reals([2]), draw.reals([2, taps, *places])
    window = {"strides": strides.tolist(), "dilations": dilations.tolist(), "pads": pads.tolist()}
    attributes = {"group": groups, "offset_group": offset_groups, **window}
    return one_node("DeformConv", 19, x, weights, *others, oracle=onnx_reference, **attributes)


def regions(draw, pools=False):
    x, images = draw.reals([2, 3, *draw.sizes(2, 4, 9)]), draw.integers([3], 0, 1)
    corners = draw.reals([3, 2], -3, 8)
    boxes = np.concatenate([corners, corners + draw.reals([3, 2], 0, 9)], 1)
    (height, width), scale = draw.sizes(2, 1, 3), draw.maybe(0.5)
    if pools:
        rows = np.concatenate([images[:, None].astype(np.float32), boxes], 1)
        return one_node("MaxRoiPool", 1, x, rows, pooled_shape=[height, width], spatial_scale=scale)
    attributes = {"mode": draw.choice(["avg", "max"]), "sampling_ratio": draw.randint(0, 2), "spatial_scale": scale}
    opset = draw.choice([10, 16])
    return one_node("RoiAlign", opset, x, boxes, images, output_height=height, output_width=width, **attributes)


def pooled_regions(draw):
    return regions(draw, pools=True)


def ngrams(draw):
    shortest = draw.randint(1, 3)
    attributes = {
        "pool_int64s": [2, 0, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 0],
        "ngram_counts": [0, 2, 8],
        "ngram_indexes": draw.sample(range(7), 7),
        "weights": draw.maybe(draw.reals([7]).tolist()),
        "mode": draw.choice(["TF", "IDF", "TFIDF"]),
        "min_gram_length": shortest,
        "max_gram_length": draw.randint(shortest, 3),
        "max_skip_count": draw.randint(0, 3),
    }
    texts = draw.integers([*draw.shape(0, 1), draw.randint(1, 12)], 0, 2, np.int32)
    return one_node("TfIdfVectorizer", 9, texts, **attributes)


def retired_operators(x):
    bias = np.array([1, 2, 3], np.float32)
    yield one_node("Affine", 1, x, alpha=2.0, beta=0.5, oracle=giving(2 * x + 0.5))
    yield one_node("Scale", 1, x, scale=3.0, oracle=giving(3 * x))
    yield one_node("ScaledTanh", 1, x, alpha=2.0, beta=0.5, oracle=giving(2 * np.tanh(x / 2)))
    yield one_node("ImageScaler", 1, x, scale=0.5, bias=bias.tolist(), oracle=giving(x / 2 + bias[:, None, None]))
    yield one_node("Crop", 1, x, border=[1, 0, 2, 1], oracle=giving(x[..., :-1, 1:-2]))
    yield one_node("Crop", 1, x, border=[1, 0, 0, 0], scale=[2, 3], oracle=giving(x[..., :2, 1:4]))


def other_types(x):
    whole = (x * 9).astype(np.int32)
    yield one_node("Shrink", 9, whole, bias=1.5, lambd=2.5)
    middle = np.zeros([2, 1, 1, 2], np.float32)
    yield one_node(
        "GridSample", 20, whole, middle, oracle=giving(whole[..., 1:3, 2:3].mean(2, keepdims=True).astype("i"))
    )
    yield one_node("Attention", 23, x, x, x.astype(np.float64), oracle=onnx_reference)
    rounded = x.astype(BFLOAT16)
    yield one_node("Exp", 13, rounded, oracle=giving(np.exp(rounded.astype(np.float32)).astype(BFLOAT16)))
    halves, scale = (x * 99).astype(np.float16), np.float16(0.3)
    steps = (np.rint(halves / scale).astype(np.int32) + 30001).astype(np.uint16)
    yield one_node("QuantizeLinear", 21, halves, scale, np.uint16(30001), oracle=giving(steps))
    large = np.array([65535, 3], np.uint16)
    yield one_node("DequantizeLinear", 21, large, scale, oracle=giving((large * np.float32(scale)).astype(np.float16)))


def refusals(x):
    matrix, outside = x[0, 0], "out of range|refused the values"
    yield one_node("RandomNormalLike", 1, x, refusal="random numbers are not supported")
    yield one_node("Einsum", 12, matrix, equation="ijk", refusal="does not suit input 0")
    yield one_node("Einsum", 12, matrix, equation="ij->k", refusal="is in no input")
    yield one_node("Einsum", 12, matrix, equation="ii", refusal="differ in size")
    yield one_node("Det", 11, matrix, refusal="must be square")
    yield one_node("DFT", 20, x, refusal="size 1 or 2")
    yield one_node("DFT", 20, x[..., :2], ints(4099), refusal="prime factor 4099")
    yield one_node("Attention", 23, x, x[:, :2], x[:, :2], refusal="3 is not a multiple of 2")
    yield one_node("NegativeLogLikelihoodLoss", 13, matrix, np.array([5, 0, 0, 0]), refusal=outside)
    yield one_node("RoiAlign", 16, x, abs(matrix[:1, :4]), np.array([2]), sampling_ratio=1, refusal=outside)


def single_cases():
    draw = Draw("dense")
    x = draw.reals([2, 3, 4, 5])
    transforms = [fourier_case(draw, [2048], 0, 2048, "rfft"), stft_case(draw, 400, 160, 800), stft_case(draw, 1, 2, 5)]
    singular = one_node("Det", 11, np.ones([3, 3], np.float32), oracle=giving(np.float32(0)))
    cases = [*transforms, singular, deform_conv(draw, 2, 1), deform_conv(draw, 1, 2)]
    for number, case in enumerate([*cases, *retired_operators(x), *other_types(x), *refusals(x)]):
        case.name = f"dense_{number}_{case.name}"
        yield case


SWEEPS = [attention, einsum, dft, determinant, grid_sample, regions, pooled_regions, ngrams]
