"""Usage: call_module.py MODULE. Calls the module's main(x, y) on four numbers through tvm_ffi, and prints y."""

import ctypes
import sys

import numpy as np
import tvm_ffi


def view(tensor: tvm_ffi.Tensor) -> np.ndarray:
    """A callee's tensors are borrowed pointers, on which np.from_dlpack crashes tvm_ffi."""
    return np.ctypeslib.as_array(ctypes.cast(tensor.data_ptr(), ctypes.POINTER(ctypes.c_float)), tuple(tensor.shape))


@tvm_ffi.register_global_func("demo.double")
def double(x: tvm_ffi.Tensor, y: tvm_ffi.Tensor) -> None:
    view(y)[...] = 2 * view(x)


x = np.array([1, 2, 3, 4], np.float32)
y = np.empty_like(x)
tvm_ffi.load_module(sys.argv[1]).main(x, y)
print(y)
