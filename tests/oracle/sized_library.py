"""An ONNX model built once, and called at any sizes beside ONNX Runtime."""

import ctypes
import re
import subprocess

import numpy as np
import onnxruntime as ort

GUARD_BYTES = 4096
GUARD = 0xA5


def guarded(size):
    """Aligned bytes, and those after them, which must stay as they are."""
    block = np.full(size + GUARD_BYTES + 64, GUARD, np.uint8)
    start = -block.ctypes.data % 64
    return block[start : start + size], block[start + size :]


class SizedLibrary:
    def __init__(self, tenon, model, folder, options=()):
        for command, output in (("compile", folder), ("build", folder / "net.so")):
            subprocess.run(
                [tenon, command, model, "--name=net", "-o", output, *options], check=True, stdout=subprocess.DEVNULL
            )
        self.header = (folder / "net.h").read_text()
        self.library = ctypes.CDLL(str(folder / "net.so"))
        settings = ort.SessionOptions()
        settings.intra_op_num_threads = 1
        settings.log_severity_level = 4
        settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = ort.InferenceSession(str(model), settings)
        constant = re.search(r"#define NET_WORKSPACE_BYTES (\d+)", self.header)
        self.constant_workspace = constant and int(constant[1])

    def call(self, inputs, sizes, outputs):
        sizes = [ctypes.c_ssize_t(size) for size in sizes]
        workspace_bytes = self.constant_workspace
        if workspace_bytes is None:
            self.library.net_workspace_bytes.restype = ctypes.c_size_t
            workspace_bytes = self.library.net_workspace_bytes(*sizes)
        workspace, after = guarded(workspace_bytes)
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (*inputs, *outputs, workspace)]
        status = self.library.net_run(*pointers[: len(inputs)], *sizes, *pointers[len(inputs) :])
        assert (after == GUARD).all(), "the workspace was overrun"
        return status

    def check(self, inputs, sizes):
        """Gives the largest error, as a share of the largest expected value."""
        expected = self.session.run(
            None, {given.name: x for given, x in zip(self.session.get_inputs(), inputs, strict=True)}
        )
        blocks = [guarded(values.nbytes) for values in expected]
        assert self.call(inputs, sizes, [block for block, _ in blocks]) == 0, f"the sizes {sizes} were refused"
        worst = 0.0
        for values, (block, after) in zip(expected, blocks, strict=True):
            assert (after == GUARD).all(), f"an output was overrun at the sizes {sizes}"
            actual, wanted = block.view(values.dtype).astype(float), values.ravel().astype(float)
            error = np.abs(actual - wanted).max(initial=0) / np.abs(wanted).max(initial=1e-30)
            assert error <= 1e-4, f"at the sizes {sizes} the error is {error:.2g}"
            worst = max(worst, error)
        return worst

    def check_refused(self, inputs, sizes):
        outputs = [guarded(1 << 22)[0] for _ in self.session.get_outputs()]
        assert self.call(inputs, sizes, outputs) == 1, f"the sizes {sizes} were not refused"
