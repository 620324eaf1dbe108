"""Times a step of the training example beside the same step under jax.jit, taking turns on one core."""

import ctypes
import os
import tempfile
from pathlib import Path

import numpy as np
from bench import (
    Call,
    Tensors,
    aligned,
    argument_parser,
    blank_like,
    check_outputs,
    model_call,
    run_tenon,
    time_in_turns,
    use_cores,
)

# Before JAX starts its threads, which inherit the core.
use_cores(1)
os.environ["JAX_PLATFORMS"] = "cpu"

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/train/network.tn"
BATCH = 32
SHAPES = [(3, 3, 1, 16), (16,), (3, 3, 16, 32), (32,), (1568, 64), (64,), (64, 10), (10,)]


def objective(parameters: list[jax.Array], pictures: jax.Array, labels: jax.Array) -> jax.Array:
    w1, b1, w2, b2, w3, b3, w4, b4 = parameters
    x = pictures.astype(jnp.float32) / 255
    for weights, bias in [(w1, b1), (w2, b2)]:
        x = jax.lax.conv_general_dilated(x, weights, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")) + bias
        x = jnp.maximum(jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"), 0)
    scores = jnp.maximum(x.reshape(BATCH, -1) @ w3 + b3, 0) @ w4 + b4
    return -jnp.where(jnp.arange(10) == labels[:, None], jax.nn.log_softmax(scores), 0).sum() / BATCH


@jax.jit
def step(pictures: jax.Array, labels: jax.Array, rate: jax.Array, *state: jax.Array) -> list[jax.Array]:
    parameters, velocities = list(state[: len(SHAPES)]), state[len(SHAPES) :]
    loss, gradients = jax.value_and_grad(objective)(parameters, pictures, labels)
    velocities = [0.9 * velocity + gradient for velocity, gradient in zip(velocities, gradients, strict=True)]
    return [loss, *(p - rate * velocity for p, velocity in zip(parameters, velocities, strict=True)), *velocities]


def seeded_inputs() -> list[np.ndarray]:
    random = np.random.default_rng(1)
    pictures = random.integers(0, 256, (BATCH, 28, 28, 1), np.uint8)
    labels = random.integers(0, 10, BATCH, np.uint8)
    parameters = [random.normal(0, np.sqrt(2 / np.prod(s[:-1])) if s[:-1] else 0.01, s) for s in SHAPES]
    velocities = [random.normal(0, 0.001, s) for s in SHAPES]
    return [pictures, labels, *(np.asarray(each, np.float32) for each in [0.02, *parameters, *velocities])]


def named(role: str, arrays: list) -> Tensors:
    return {f"{role} {position}": aligned(np.asarray(array)) for position, array in enumerate(arrays)}


def tenon_call(tenon: str, inputs: Tensors, outputs: Tensors, scratch: Path) -> Call:
    options = ["--entry=step", "--name=net"]
    run_tenon(tenon, "build", EXAMPLE, "-o", scratch / "net.so", *options)
    workspace_bytes = run_tenon(tenon, "inspect", EXAMPLE, *options)["workspace_bytes"]
    return model_call(ctypes.CDLL(str(scratch / "net.so")), inputs, outputs, workspace_bytes)


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    inputs = seeded_inputs()
    on_device = jax.device_put(inputs)
    expected = named("output", step(*on_device))
    outputs = blank_like(expected)
    with tempfile.TemporaryDirectory() as scratch:
        call = tenon_call(arguments.tenon, named("input", inputs), outputs, Path(scratch))
        call()
        check_outputs("tenon", outputs, expected)
        own, peer = time_in_turns([call, lambda: jax.block_until_ready(step(*on_device))], arguments.rounds)
    print(f"\nOne training step on {BATCH} pictures; JAX {jax.__version__}")
    print(f"  tenon {1e3 * own:.2f} ms, jax.jit {1e3 * peer:.2f} ms, ratio {own / peer:.2f}")


if __name__ == "__main__":
    main()
