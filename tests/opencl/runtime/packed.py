"""Calls the two functions of scaled.tn on tvm-ffi: from libraries of one name, and as system libraries."""

import ctypes

import numpy as np
import tvm_ffi


def check(module, factor):
    x, y = np.array([1, -2], np.float32), np.zeros(2, np.float32)
    try:
        module.main(100 * x, y)
    except RuntimeError as error:
        assert "too large" in str(error)
    else:
        raise AssertionError("the assertion held")
    module.main(x, y)
    np.testing.assert_array_equal(y, factor * x)


def main():
    twice, thrice = tvm_ffi.load_module("./twice.so"), tvm_ffi.load_module("./thrice.so")
    check(twice, 2)
    check(thrice, 3)
    check(twice, 2)

    system = ctypes.CDLL("./system.so")
    assert system.twice_register() == 0 and system.thrice_register() == 0
    check(tvm_ffi.system_lib("thrice_"), 3)
    check(tvm_ffi.system_lib("twice_"), 2)


if __name__ == "__main__":
    main()
