"""Usage: both_runtimes.py MODULE FOLDER. Runs one module on tvm-ffi and on libtenon_rt, against a folder's outputs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import tvm_ffi


def read_tensor(stem):
    if stem.with_suffix(".npy").exists():
        return np.load(stem.with_suffix(".npy"))
    import onnx

    return onnx.numpy_helper.to_array(onnx.load_tensor(stem.with_suffix(".pb"))).copy()


def on_libtenon_rt(path, x, y):
    for name, tensor in [("x.bin", x), ("y.bin", y)]:
        Path(name).write_bytes(np.array([tensor.ndim, *tensor.shape], np.int64).tobytes() + tensor.tobytes())
    return subprocess.run(["./run_model", path, "x.bin", "y.bin"], check=True, stdout=subprocess.PIPE).stdout


def refusal(kind, function, *arguments):
    try:
        function(*arguments)
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind.__name__}")


def main(path, folder):
    module = tvm_ffi.load_module(path)
    data_sets = sorted(Path(folder).glob("test_data_set_*"))
    assert data_sets
    for data in data_sets:
        x, expected = read_tensor(data / "input_0"), read_tensor(data / "output_0")
        y = np.full_like(expected, np.nan)
        ours = on_libtenon_rt(path, x, y)
        module.main(x, y)
        np.testing.assert_allclose(y, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
        assert ours == y.tobytes()

    assert "expected 2 arguments, but got 1" in refusal(TypeError, module.main, x)
    assert "float32, but got float64" in refusal(TypeError, module.main, x.astype(np.float64), y)
    assert f"expected rank {x.ndim}, but got 1" in refusal(ValueError, module.main, x.ravel(), y)
    assert "compact strides" in refusal(ValueError, module.main, x.swapaxes(-1, -2), y)


if __name__ == "__main__":
    main(*sys.argv[1:])
