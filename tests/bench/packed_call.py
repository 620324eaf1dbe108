"""Times a cached packed call on libtenon_rt and on libtvm_ffi, taking turns on one core."""

import ctypes
import importlib.metadata
import importlib.util
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from bench import COMPILER, Call, Failed, argument_parser, build_library, run_tenon, time_in_turns, use_cores

CALLS = 20_000
HERE = Path(__file__).resolve().parent
RUNTIME = HERE.parents[1] / "runtime_c"


def relay_call(scratch: Path, runtime_folder: Path, runtime: str) -> Call:
    """Each runtime is a shared library that only its own copy of the module sees, so both fit in one process."""
    arguments = ["-DRELAY_SYSTEM_LIB", f"-I{RUNTIME}/include", HERE / "packed_call.c", scratch / "relay.c"]
    arguments += [f"-L{runtime_folder}", f"-l{runtime}", f"-Wl,-rpath,{runtime_folder}"]
    library = build_library(arguments, scratch / f"on_{runtime}.so")
    library.call_relay.restype = ctypes.c_int64
    call = partial(library.call_relay, ctypes.c_int64(CALLS))
    if library.open_relay() != 0 or call() != CALLS:
        raise Failed(f"the calls fail on lib{runtime}")
    return call


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    use_cores(1)

    # Importing the package would make its symbols global, and so take the place of ours.
    package = Path(importlib.util.find_spec("tvm_ffi").origin).parent
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run_tenon(arguments.tenon, "compile", HERE / "relay.tn", "--api", "packed", "-o", scratch)
        # With no machine flags, as libtvm_ffi is built.
        compiler = [word for word in COMPILER if word != "-march=native"]
        sources = sorted(RUNTIME.glob("*.c"))
        library = scratch / "libtenon_rt.so"
        subprocess.run([*compiler, "-shared", "-fPIC", *sources, "-pthread", "-ldl", "-o", library], check=True)
        calls = [relay_call(scratch, scratch, "tenon_rt"), relay_call(scratch, package / "lib", "tvm_ffi")]
        ours, theirs = (1e9 * seconds / CALLS for seconds in time_in_turns(calls, arguments.rounds))
    print(
        f"A packed call into a module and out through its cached lookup: {ours:.1f} ns on libtenon_rt, {theirs:.1f} ns"
        f" on tvm-ffi {importlib.metadata.version('apache-tvm-ffi')}; ratio {ours / theirs:.2f}"
    )


if __name__ == "__main__":
    main()
