"""Writes the fuzzers' first inputs to FOLDER/FORMAT/. All come from this project's own tests and examples."""

import hashlib
import io
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/oracle"))

import jax  # noqa: E402
import numpy as np  # noqa: E402
import run_cases  # noqa: E402
import run_tflite  # noqa: E402
import sweep_dense  # noqa: E402
import sweep_graphs  # noqa: E402
import tflite_state  # noqa: E402
from compare_jax import draw  # noqa: E402
from edges import edge_cases  # noqa: E402
from jax_functions import CASES  # noqa: E402
from onnx import helper, numpy_helper  # noqa: E402
from tflite_model import serialize  # noqa: E402

LARGEST_SEED = 8192
ONNX_ROUNDS = 6
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def arrays():
    for dtype in DTYPES:
        for shape in [(), (0,), (3,), (2, 1, 3)]:
            yield np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def tn_seeds():
    for folder in "examples", "tests":
        for path in sorted((ROOT / folder).rglob("*.tn")):
            yield path.read_bytes()


def onnx_seeds():
    single = [*edge_cases(), *sweep_dense.single_cases(), *sweep_graphs.single_cases()]
    for case in [*single, *run_cases.swept_cases(0, ONNX_ROUNDS)]:
        yield case.model.SerializeToString()


def tflite_seeds():
    for case in run_tflite.draw_cases(0, 1, ""):
        yield serialize(case.graph)
    for _, model in tflite_state.seeded_models(0):
        yield model
    generator = np.random.default_rng(0)
    for dtype in np.int8, np.int16, np.float32:
        yield serialize(tflite_state.lstm(generator, dtype))
    for dtypes in (np.int8, np.int16), (np.float32, np.float32):
        yield serialize(tflite_state.svdf(generator, *dtypes))


def jaxpr_seeds():
    generator = np.random.default_rng(0)
    for case in CASES.values():
        yield str(jax.make_jaxpr(case.function)(*(draw(generator, argument) for argument in case.arguments))).encode()


def npy_seeds():
    for array in arrays():
        swapped = array.astype(array.dtype.newbyteorder())
        for version, variant in ((1, 0), array), ((2, 0), swapped), ((3, 0), array.T):
            stream = io.BytesIO()
            np.lib.format.write_array(stream, variant, version)
            yield stream.getvalue()


def pb_seeds():
    for array in arrays():
        yield numpy_helper.from_array(array).SerializeToString()
        listed = helper.make_tensor("x", helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array.ravel())
        yield listed.SerializeToString()


def main():
    for seeds in tn_seeds, onnx_seeds, tflite_seeds, jaxpr_seeds, npy_seeds, pb_seeds:
        folder = Path(sys.argv[1]) / seeds.__name__.removesuffix("_seeds")
        folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds():
            if len(seed) <= LARGEST_SEED:
                (folder / hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)


if __name__ == "__main__":
    main()
