"""Generated modules on tvm-ffi, calling functions that Python registers. It runs in the folder of the modules."""

import numpy as np
import tvm_ffi
from both_runtimes import refusal

twice = tvm_ffi.load_module("./twice.so")
x, y = np.arange(5, dtype=np.float32), np.zeros(5, np.float32)
assert "demo.double" in refusal(RuntimeError, twice.main, x, y)


@tvm_ffi.register_global_func("demo.double")
def double(source, destination):
    if source.shape[0] == 1:
        raise KeyError("too short")
    np.from_dlpack(destination)[...] = 2 * np.from_dlpack(source)


twice.main(x, y)
assert y.tolist() == [0, 2, 4, 6, 8]
assert "too short" in refusal(KeyError, twice.main, x[:1], y[:1])

tvm_ffi.register_global_func("test.last", lambda value: value + 1)
echo = tvm_ffi.load_module("./echo_u8.so")
assert echo.main(7) == 8 and echo.echo_u8(True) == 2
assert "test.last: result: expected a value from 0 to 255, but got 256" in refusal(ValueError, echo.main, 255)

fourth_power = tvm_ffi.load_module("./fourth_power.so")
fourth_power.import_module(tvm_ffi.load_module("./square.so"))
fourth_power.main(x, y)
assert y.tolist() == [0, 1, 16, 81, 256]
