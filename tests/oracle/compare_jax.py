"""Compares tenon with JAX on the functions of jax_functions.py: values, gradients, and what depends on what."""

import argparse
import re
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
from jax._src.interpreters import partial_eval
from jax_functions import CASES, Indices

TOLERANCE = 1e-3


class Mismatch(Exception):
    pass


def draw(generator, argument):
    if isinstance(argument, Indices):
        return np.asarray(generator.integers(argument.low, argument.high, argument.shape), np.int32)
    return np.asarray(generator.uniform(-1, 1, argument), np.float32)


def with_loss(function):
    """Puts before the outputs a sum of the first, with weights that tell its elements apart."""

    def model(*arguments):
        outputs = jax.tree.leaves(function(*arguments))
        weights = jax.numpy.cos(jax.lax.iota(np.float32, outputs[0].size))
        return (outputs[0].ravel() * weights).sum(), outputs

    return model


def one_of(position, count):
    return [i == position for i in range(count)]


def positions(mask):
    return [i for i, is_set in enumerate(mask) if is_set]


class Comparison:
    """Making one asks JAX for everything; `check` then needs only tenon, so it can run in another thread."""

    def __init__(self, name, options):
        self.name, self.options = name, options
        case = CASES[name]
        generator = np.random.default_rng([options.seed, zlib.crc32(name.encode())])
        self.arguments = [draw(generator, argument) for argument in case.arguments]
        self.floats = positions(case.has_gradient and argument.dtype == np.float32 for argument in self.arguments)
        model = with_loss(case.function)
        self.traced = jax.make_jaxpr(model)(*self.arguments)

        quickly = {"xla_backend_optimization_level": 0}
        if self.floats:
            both = jax.jit(jax.value_and_grad(model, self.floats, has_aux=True), compiler_options=quickly)
            values, self.gradients = both(*self.arguments)
        else:
            values = jax.jit(model, compiler_options=quickly)(*self.arguments)
        self.values = jax.tree.leaves(values)

        inputs, outputs = len(self.arguments), len(self.values)
        self.unknown_outputs = [
            positions(partial_eval.partial_eval_jaxpr_nounits(self.traced, one_of(i, inputs), False)[2])
            for i in range(inputs)
        ]
        self.used_inputs = [
            positions(partial_eval.dce_jaxpr(self.traced.jaxpr, one_of(i, outputs))[1][-inputs:])
            for i in range(outputs)
        ]

    def tenon(self, *words):
        done = subprocess.run([self.options.tenon, *map(str, words)], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise Mismatch(f"tenon {words[0]} exits with {done.returncode}: {done.stderr}")
        return done.stdout

    def check_run(self, what, words, expected):
        folder = self.folder / what
        engine = ["--interpret"] if self.options.interpret else ["--target", self.options.target]
        self.tenon("run", *self.model, *self.inputs, *words, *engine, "-o", folder)
        if len(list(folder.iterdir())) != len(expected):
            raise Mismatch(f"{what}: there are not {len(expected)} outputs")
        for k, wanted in enumerate(map(np.asarray, expected)):
            actual = np.load(folder / f"output_{k}.npy")
            tolerance = TOLERANCE if wanted.dtype.kind == "f" else 0
            is_alike = (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
            if not is_alike or not np.allclose(actual, wanted, tolerance, tolerance, equal_nan=True):
                raise Mismatch(f"{what}, output {k}:\n{actual!r}\nbut JAX gives\n{wanted!r}")

    def check_analysis(self, text, name, question, answer, expected):
        for position, wanted in enumerate(expected):
            path = self.folder / "question.tn"
            path.write_text(
                re.sub(r"(?m)^(@properties.*\n)?fn main\(", f'@properties({question} = "{position}")\nfn main(', text)
            )
            found = re.search(rf'{answer} = "([\d,]*)"', self.tenon("opt", path, "--passes", name))
            if not found or found[1] != ",".join(map(str, wanted)):
                raise Mismatch(f"for {question} {position}, {answer} are {found and found[1]}, but JAX finds {wanted}")

    def write_files(self):
        path = self.folder / "model.jaxpr"
        path.write_text(str(self.traced))
        self.model, self.inputs = [path], []
        names = re.findall(r"(\w+):", re.search(r"(?m)^\{ lambda ([^;]*);", str(self.traced))[1])
        for name, constant in zip(names, self.traced.consts, strict=True):
            np.save(self.folder / f"{name}.npy", constant)
            self.model += ["--bind", f"{name}={self.folder / name}.npy"]
        for k, argument in enumerate(self.arguments):
            np.save(self.folder / f"input_{k}.npy", argument)
            self.inputs += ["-i", self.folder / f"input_{k}.npy"]

    def check(self):
        """What differs, or None."""
        with tempfile.TemporaryDirectory() as scratch:
            self.folder = Path(self.options.keep or scratch) / self.name
            self.folder.mkdir(parents=True)
            self.write_files()
            try:
                self.check_run("values", [], self.values)
                text = self.tenon("opt", *self.model)
                self.check_analysis(text, "SplitFunction", "unknown_inputs", "unknown_outputs", self.unknown_outputs)
                self.check_analysis(text, "PruneFunction", "used_outputs", "used_inputs", self.used_inputs)
                if self.floats:
                    listed = ",".join(map(str, self.floats))
                    self.check_run("gradients", ["--grad", listed], [self.values[0], *self.gradients])
            except Mismatch as mismatch:
                return f"{self.name}: {mismatch}"
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES), help="the functions to compare; all by default")
    parser.add_argument("--tenon", required=True)
    parser.add_argument("--target", default="c")
    parser.add_argument("--interpret", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", metavar="DIR", help="leave each function's files in a new folder here")
    options = parser.parse_args()
    with ThreadPoolExecutor(2) as pool:
        checks = [pool.submit(Comparison(name, options).check) for name in options.names]
    failures = [check.result() for check in checks if check.result()]
    print(
        *failures,
        f"{len(checks) - len(failures)} of {len(checks)} functions agree with JAX {jax.__version__}",
        sep="\n",
    )
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
