"""Usage: call_module.py MODULE. Calls the module's main(x, y) on four numbers through tvm_ffi, and prints y."""

import sys

import numpy as np
import tvm_ffi


@tvm_ffi.register_global_func("demo.double")
def double(x: tvm_ffi.Tensor, y: tvm_ffi.Tensor) -> None:
    np.from_dlpack(y)[...] = 2 * np.from_dlpack(x)


x = np.array([1, 2, 3, 4], np.float32)
y = np.empty_like(x)
tvm_ffi.load_module(sys.argv[1]).main(x, y)
print(y)
