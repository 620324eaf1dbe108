"""Sweeps of the TFLite operators that move elements, and of those that work on shapes."""

import numpy as np
from tflite_cases import F32, I8, I16, I32, crossed, int32s, sweep
from tflite_model import Tensor, constant

TYPES = (F32, I8)


@sweep(*TYPES)
def reshapes(case, dtype):
    x = case.input(dtype, case.shape(1))
    axis = case.axis(len(x.shape) + 1)
    x = case.step("EXPAND_DIMS", [x, int32s([axis])], x.like(np.expand_dims(x.sample, axis).shape))
    axes = case.choice([[axis], []])
    squeezed = np.zeros(x.shape).squeeze(tuple(axes) or None)
    x = case.step("SQUEEZE", [x], x.like(squeezed.shape), "SqueezeOptions", squeeze_dims=axes)
    case.graph.outputs.append(x)
    case.finish("RESHAPE", [x, int32s([-1, 1])], x.like([squeezed.size, 1]))


@sweep(*TYPES)
def shape_chain(case, dtype):
    """As converters write a reshape that keeps the batch."""
    x = case.input(dtype, case.shape(2))
    shape = case.step("SHAPE", [x], Tensor(I32, [len(x.shape)]), "ShapeOptions", out_type=2)
    bounds = [int32s([0]), int32s([1]), int32s([1])]
    batch = case.step("STRIDED_SLICE", [shape, *bounds], Tensor(I32, []), "StridedSliceOptions", shrink_axis_mask=1)
    sizes = case.step("PACK", [batch, int32s(-1)], Tensor(I32, [2]), "PackOptions", values_count=2)
    case.finish("RESHAPE", [x, sizes], x.like([x.shape[0], x.sample[0].size]))


@sweep(F32, I32)
def create(case, dtype):
    x = case.input(dtype, case.shape(1, 3))
    shape = [case.randint(1, 3), *x.shape]
    case.finish("FILL", [int32s(shape), case.input(dtype, [])], x.like(shape))
    case.finish("ZEROS_LIKE", [x], x.like())
    case.finish("BROADCAST_TO", [x, int32s(shape)], x.like(shape))
    case.finish("BROADCAST_ARGS", [int32s(shape), int32s(case.stretchable(shape) or [1])], Tensor(I32, [len(shape)]))


@sweep(F32, I32)
def create_in_litert(case, dtype):
    case.only_in_litert()
    x, counts = case.input(dtype, case.sizes(2)), case.sizes(2, 1, 3)
    case.finish("TILE", [x, int32s(counts)], x.like(np.multiply(x.shape, counts)))
    case.finish("RANK", [x], Tensor(I32, []))
    bounds = case.choice([[1, 12, 3], [7, -2, -2], [0, 5, 1]])
    case.finish("RANGE", [constant(bound, dtype) for bound in bounds], x.like(np.arange(*bounds).shape))
    indices, axis = case.graph.input(case.integers([2, 3], -1, 5, I32)), case.choice([-1, 0, 1])
    inputs = [indices, int32s(5), constant(4, dtype), constant(-1, dtype)]
    case.finish("ONE_HOT", inputs, x.like(np.insert([2, 3], axis % 3, 5)), "OneHotOptions", axis=axis)


@sweep(*TYPES, I16)
def concatenate(case, dtype):
    x = case.input(dtype, case.shape(1))
    axis = case.axis(len(x.shape))
    parts = [x] + [case.input_like(x, np.take(x.sample, [0] * size, axis).shape) for size in case.shape(0, 3)]
    y = x.like(np.concatenate([part.sample for part in parts], axis).shape)
    case.finish("CONCATENATION", parts, y, "ConcatenationOptions", axis=axis)


@sweep(*TYPES)
def pack_and_unpack(case, dtype):
    x, count = case.input(dtype, case.shape(0, 3)), case.randint(1, 4)
    parts, axis = [x] + [case.input_like(x, x.shape) for _ in range(count - 1)], case.axis(len(x.shape) + 1)
    y = x.like(np.stack([part.sample for part in parts], axis).shape)
    case.finish("PACK", parts, y, "PackOptions", values_count=count, axis=axis)
    axis = case.axis(len(y.shape))
    layers = [y.like(np.delete(y.shape, axis)) for _ in range(y.shape[axis])]
    case.finish("UNPACK", [y], layers, "UnpackOptions", num=len(layers), axis=axis)


@sweep(*crossed("SPLIT SPLIT_V", *TYPES))
def split(case, name, dtype):
    shape, sizes = case.shape(1), case.shape(1) if name == "SPLIT_V" else case.sizes(1) * case.randint(1, 4)
    axis = case.axis(len(shape))
    shape[axis] = sum(sizes)
    x = case.input(dtype, shape)
    parts = [x.like(part.shape) for part in np.split(x.sample, np.cumsum(sizes[:-1], dtype=int), axis)]
    if name == "SPLIT":
        case.finish(name, [int32s(axis), x], parts, "SplitOptions", num_splits=len(parts))
        return
    if case.flag():
        sizes[case.axis(len(sizes))] = -1
    case.finish(name, [x, int32s(sizes), int32s(axis)], parts, "SplitVOptions", num_splits=len(parts))


@sweep(*TYPES)
def slices(case, dtype):
    x = case.input(dtype, case.sizes(case.randint(1, 4), 1, 6))
    starts = [case.randrange(size) for size in x.shape]
    counts = [case.randint(1, size - start) for size, start in zip(x.shape, starts, strict=True)]
    ends = np.add(starts, counts)
    case.finish("SLICE", [x, int32s(starts), int32s(np.where(ends == x.shape, -1, counts))], x.like(counts))
    case.finish("SLICE", [x, case.graph.input(np.int32(starts)), int32s(counts)], x.like(counts))


def draw_index(case, size):
    """One that takes at least an element."""
    if case.random() < 0.2:
        return case.randint(-size, size - 1)
    while True:
        index = slice(
            *[case.maybe(case.randint(-size - 1, size + 1)) for _ in range(2)], case.choice([1, 1, 2, 3, -1, -2])
        )
        if range(size)[index]:
            return index


@sweep(*TYPES, "with new axes")
def strided_slice(case, kind):
    has_new_axes = isinstance(kind, str)
    x = case.input(I8 if has_new_axes else kind, case.sizes(case.randint(1, 4), 1, 6))
    indices = [draw_index(case, size) for size in x.shape]
    if has_new_axes:
        case.only_in_litert()
        first = case.randint(0, len(indices) - 1)
        indices[first : case.randint(first + 1, len(indices))] = [...]
        indices.insert(case.randint(0, len(indices)), None)

    def mask(holds):
        return sum(holds(index) << position for position, index in enumerate(indices))

    options = {
        "begin_mask": mask(lambda index: isinstance(index, slice) and index.start is None),
        "end_mask": mask(lambda index: isinstance(index, slice) and index.stop is None),
        "ellipsis_mask": mask(lambda index: index is ...),
        "new_axis_mask": mask(lambda index: index is None),
        "shrink_axis_mask": mask(lambda index: isinstance(index, int)),
    }
    ranges = [
        slice(i, i + 1, 1) if isinstance(i, int) else i if isinstance(i, slice) else slice(0, 0, 1) for i in indices
    ]
    lists = [int32s([getattr(each, part) or 0 for each in ranges]) for part in ("start", "stop", "step")]
    y = x.like(x.sample[tuple(indices)].shape)
    case.finish("STRIDED_SLICE", [x, *lists], y, "StridedSliceOptions", **options)


@sweep(*TYPES)
def dynamic_update_slice(case, dtype):
    x = case.input(dtype, case.sizes(case.randint(1, 3), 1, 6))
    update = case.input_like(x, [case.randint(1, size) for size in x.shape])
    starts = case.graph.input(case.integers([len(x.shape)], -1, 6, I32))
    case.finish("DYNAMIC_UPDATE_SLICE", [x, update, starts], x.like())


@sweep(*TYPES)
def reorder(case, dtype):
    x = case.input(dtype, case.shape(1))
    order = case.sample(range(len(x.shape)), len(x.shape))
    case.finish("TRANSPOSE", [x, int32s(order)], x.like(np.take(x.shape, order)))
    case.finish("REVERSE_V2", [x, int32s([case.randrange(len(x.shape))])], x.like())


def indices_below(case, shape, size):
    values = case.integers(shape, 0, np.subtract(size, 1), I32)
    return case.graph.input(values) if case.flag() else constant(values)


@sweep(*TYPES)
def gather(case, dtype):
    x = case.input(dtype, case.shape(1))
    axis = case.axis(len(x.shape))
    before, after = x.shape[: axis % len(x.shape)], x.shape[axis % len(x.shape) + 1 :]
    batch_rank, picked = case.randint(0, len(before)), case.shape(1, 2)
    indices = indices_below(case, [*before[:batch_rank], *picked], x.shape[axis])
    case.finish(
        "GATHER", [x, indices], x.like([*before, *picked, *after]), "GatherOptions", axis=axis, batch_dims=batch_rank
    )


@sweep(*TYPES)
def gather_nd(case, dtype):
    x, picked = case.input(dtype, case.shape(1)), case.shape(0, 2)
    depth = case.randint(1, len(x.shape))
    case.finish(
        "GATHER_ND", [x, indices_below(case, [*picked, depth], x.shape[:depth])], x.like([*picked, *x.shape[depth:]])
    )


@sweep((F32, F32), (I8, I8), (I8, F32))
def embedding_lookup(case, dtype, result_type):
    table = constant(case.values(dtype, case.sizes(2, 2, 9)), scale=case.scale(0.1) if dtype == I8 else None)
    indices = case.graph.input(case.integers([4], 0, table.shape[0] - 1, I32))
    y = Tensor(result_type, [4, table.shape[1]], table.scale if result_type == I8 else None)
    case.finish("EMBEDDING_LOOKUP", [indices, table], y)


@sweep(*crossed("PAD PADV2 MIRROR_PAD", *TYPES), ("PAD", I16))
def pad(case, name, dtype):
    x, repeats_edge = case.input(dtype, case.shape(1)), case.flag()
    margins = [case.sizes(2, 0, size - 1 + repeats_edge if name == "MIRROR_PAD" else 2) for size in x.shape]
    y = x.like(np.pad(x.sample, margins).shape)
    if name == "MIRROR_PAD":
        case.finish(name, [x, int32s(margins)], y, "MirrorPadOptions", mode=repeats_edge)
    else:
        filling = constant(case.values(dtype, [1]), scale=x.scale, zero_point=x.zero_point)
        case.finish(name, [x, int32s(margins), filling][: 2 + (name == "PADV2")], y)


@sweep(*TYPES)
def space_and_depth(case, dtype):
    block, (batch, height, width, depth) = case.randint(1, 3), case.sizes(4)
    wide, deep = [batch, height * block, width * block, depth], [batch, height, width, depth * block * block]
    x = case.input(dtype, wide)
    case.finish("SPACE_TO_DEPTH", [x], x.like(deep), "SpaceToDepthOptions", block_size=block)
    case.finish("DEPTH_TO_SPACE", [case.input_like(x, deep)], x.like(wide), "DepthToSpaceOptions", block_size=block)


@sweep(*TYPES)
def space_and_batch(case, dtype):
    block = case.sizes(case.randint(1, 2), 1, 3)
    (batch, depth), blocks = case.sizes(2), case.sizes(len(block), 3, 5)
    margins = [case.sizes(2, 0, 1) for _ in block]
    wide = [batch, *(np.multiply(blocks, block) - np.sum(margins, 1)), depth]
    batched = [batch * np.prod(block), *blocks, depth]
    x = case.input(dtype, wide)
    case.only_in_litert(dtype == I8)  # TFLite Micro pads with a value that it never sets.
    case.finish("SPACE_TO_BATCH_ND", [x, int32s(block), int32s(margins)], x.like(batched))
    case.finish("BATCH_TO_SPACE_ND", [case.input_like(x, batched), int32s(block), int32s(margins)], x.like(wide))


@sweep(*crossed("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", *TYPES, I16))
def resize(case, name, dtype):
    x = case.input(dtype, [case.randint(1, 2), *case.sizes(2, 1, 9), case.randint(1, 9)])
    size = case.choice([np.multiply(x.shape[1:3], 2), case.sizes(2, 1, 14)])
    options = case.choice([{}, {"align_corners": True}, {"half_pixel_centers": True}])
    case.only_in_litert((name, dtype) == ("RESIZE_BILINEAR", I16))
    table = "ResizeBilinearOptions" if name == "RESIZE_BILINEAR" else "ResizeNearestNeighborOptions"
    case.finish(name, [x, int32s(size)], x.like([x.shape[0], *size, x.shape[3]]), table, **options)
