"""JAX functions to compare with, each with the types of its arguments."""

from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.ad_checkpoint import checkpoint_name


@dataclass
class Indices:
    """An i32 argument, drawn from `low` up to `high`. Any other argument is the shape of an f32 one."""

    shape: tuple
    low: int
    high: int


@dataclass
class Case:
    function: Callable
    arguments: tuple
    has_gradient: bool


CASES = {}


def case(*arguments, has_gradient=True):
    def register(function):
        CASES[function.__name__] = Case(function, arguments, has_gradient)
        return function

    return register


# Networks


@case((4, 6), (6, 8), (8,), (8, 3))
def perceptron(x, w1, b1, w2):
    hidden = jax.nn.relu(x @ w1 + b1)
    return jax.nn.gelu(hidden @ w2), hidden


@case((5, 2, 4), (5, 2, 4), (5, 2, 3))
def causal_attention(q, k, v):
    scores = jnp.einsum("qhd,khd->hqk", q, k) / 2
    weights = jax.nn.softmax(jnp.where(jnp.tril(jnp.ones((5, 5), bool)), scores, -jnp.inf))
    return jnp.einsum("hqk,khd->qhd", weights, v), weights


@case((4, 6), (3,))
def rotary_embedding(x, rates):
    angles = jnp.arange(4)[:, None] * rates
    even, odd = x[:, ::2], x[:, 1::2]
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    return jnp.stack([even * cos - odd * sin, even * sin + odd * cos], -1).reshape(4, 6), angles


@case((5, 3), (4,), (3, 4), (4, 4))
def rnn(xs, h, w, u):
    return lax.scan(lambda h, x: (jnp.tanh(x @ w + h @ u), x * 2), h, xs)


@case((4, 3), (2,), (3, 6), (2, 6))
def reversed_gru(xs, h, w, u):
    def cell(h, x):
        (xr, xz, xn), (hr, hz, hn) = jnp.split(x @ w, 3), jnp.split(h @ u, 3)
        z = jax.nn.sigmoid(xz + hz)
        h = (1 - z) * jnp.tanh(xn + jax.nn.sigmoid(xr + hr) * hn) + z * h
        return h, h

    return lax.scan(cell, h, xs, reverse=True)[::-1]


@case((4, 2, 3), (5, 8), (8,))
def lstm(xs, w, b):
    def cell(state, x):
        i, f, g, o = jnp.split(jnp.concatenate([x, state[0]], 1) @ w + b, 4, axis=1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    (_, c), hs = lax.scan(cell, (jnp.zeros((2, 2)), jnp.zeros((2, 2))), xs)
    return hs, c


@case((2, 2, 7, 6), (3, 2, 3, 3))
def strided_convolution(x, w):
    return lax.conv(x, w, (2, 2), "SAME")


@case((1, 7, 7, 4), (2, 3, 2, 6))
def dilated_grouped_convolution(x, w):
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, w, (1, 2), ((1, 0), (-1, 2)), None, (2, 1), layout, feature_group_count=2)


@case((2, 4, 3), (3, 3, 2))
def transposed_convolution(x, w):
    return lax.conv_transpose(x, w, (2,), "SAME")


@case((2, 4, 6), (4, 2, 3))
def gradient_of_convolution(x, w):
    def loss(x, w):
        return jnp.sum(lax.conv_general_dilated(x, w, (2,), "SAME", feature_group_count=2) ** 2)

    return jax.grad(loss, (1, 0))(x, w)


@case((1, 6, 5, 2), (2, 6))
def pooling(x, y):
    largest = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), "SAME")
    mean = lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "SAME") / 4
    return largest + mean, lax.reduce_window(y, jnp.inf, lax.min, (1, 2), (1, 1), "VALID")


@case((3, 8), (8,), (8,))
def layer_norm(x, scale, shift):
    variance = x.var(-1, keepdims=True)
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(variance + 1e-5) * scale + shift, variance


@case((3, 2, 2, 4), (4,), (4,))
def batch_norm(x, scale, running):
    return jax.nn.standardize(x, (0, 1, 2)) * scale, 0.9 * running + 0.1 * x.mean((0, 1, 2))


@case((7, 4), Indices((2, 5), -7, 7))
def embedding(table, tokens):
    return table[tokens].mean(1), tokens + 1


@case((4, 5), Indices((4,), 0, 5))
def cross_entropy(logits, labels):
    picked = jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1)
    smooth = jax.nn.logsumexp(logits, 1) - (logits * jax.nn.one_hot(labels, 5)).sum(1)
    return smooth.mean() - picked.mean(), (logits.argmax(1) == labels).sum(), logits.argmin(0)


@case((3, 4), (4, 5))
def mixture_of_experts(x, router):
    gates, chosen = lax.top_k(x @ router, 2)
    return jax.nn.softmax(gates) * jnp.sort(x, 1)[:, :2], chosen, jnp.argsort(-x, 0)


CAPTURED = np.linspace(-1, 1, 12, dtype=np.float32).reshape(4, 3)


@case((2, 4), (3,))
def captured_weights(x, unused):
    return jax.jit(lambda x: jax.nn.silu(x))(x @ CAPTURED) + jnp.array([1.0, 2.0, 3.0])


# Indexing


@case((5, 3), Indices((8,), -3, 9))
def gather_modes(x, at):
    return jnp.take(x, at, 0, mode="fill", fill_value=2) + x.at[at].get(mode="clip") + x[at % 5, at % 3][:, None]


@case((8, 3), Indices((8,), -2, 6), (4, 3))
def segment_sums(x, segments, base):
    return jax.ops.segment_sum(x, segments, 4) * base.at[segments].add(x, mode="clip")


@case((5, 4), (4,), Indices((), 0, 5))
def assignments(x, row, at):
    return x.at[at].set(row).at[1:3, 2].set(7.0).at[:, 0].add(-x[:, 1])


@case((3, 5, 4), (3, 2), Indices((6,), -7, 7), has_gradient=False)
def scatters(x, y, at):
    rows = x[:, at % 5] + 1
    combined = x.at[:, at].max(rows) + x.at[:, at].min(-rows, mode="clip") + x.at[:, at].multiply(rows)
    each = jax.vmap(lambda x, y, i: x.at[i, 1:3].set(y).at[0, i].subtract(y[0]))(x, y, at[:3])
    return combined, each, x.at[at % 3, :, at % 4].set(9.0), x[at % 3, 1:4, at % 4], jnp.take(at, at, mode="fill")


@case(Indices((2, 5), 0, 6), Indices((2, 3), 0, 6), has_gradient=False)
def searching(edges, queries):
    def find(edges, queries):
        return jnp.searchsorted(jnp.sort(edges), queries, "right")

    return jax.vmap(find)(edges, queries), jax.vmap(find, (0, None))(edges, queries)


@case((6, 5), (2, 3), Indices((3,), -8, 9))
def moving_windows(x, patch, at):
    rows = jax.vmap(lambda start: lax.dynamic_slice(x, (start, 1), (2, 3)))(at)
    return lax.dynamic_update_slice(x, patch * rows.sum(0) + lax.dynamic_slice(x, at[:2], (2, 3)), at[1:])


@case((3, 4), ())
def rearranging(x, filling):
    padded = lax.pad(x, filling, ((1, -1, 1), (-2, 2, 2)))
    return jnp.roll(padded[::-1].T, 2, 0) * jnp.tile(x[0, :1], 5) + lax.reshape(padded, (10, 5), (1, 0))


@case((3, 5))
def running_totals(x):
    return x.cumsum(1) + lax.cumsum(x, 0, reverse=True) + jnp.cumprod(x, 0) + lax.cummax(x, 1) + lax.cumlogsumexp(x, 1)


# Elementwise


@case((12,), (12,))
def arithmetic(x, y):
    size = jnp.abs(x) + 0.5
    powers = size**y + size**-2 + x**5 + jnp.cbrt(x) + jnp.exp2(x) + jnp.square(y) + jnp.log1p(size) + jnp.expm1(y)
    steps = jnp.sign(x) + jnp.round(3 * x) + lax.round(3 * y) + jnp.floor(x) + x % size
    curves = lax.erf(x) + lax.erfc(y) + jnp.arctan2(x, y) + jnp.arcsinh(x) + lax.clamp(-0.5, x, 0.5)
    return powers + steps * y + curves + lax.stop_gradient(x) * x


@case(Indices((9,), -99, 99), Indices((9,), 1, 9), has_gradient=False)
def integers(a, b):
    bits = (a << b) ^ (a >> b) | lax.shift_right_logical(a, b) & ~b
    return bits + a // b + a % b + jnp.sign(a) * a**2, jnp.any(a > 50) & jnp.all(b > 0), a.astype(jnp.uint8).max()


@case(Indices((8,), 0, 8), has_gradient=False)
def special_values(at):
    x = jnp.array([0.0, -0.0, jnp.inf, -jnp.inf, jnp.nan, 2.5, -2.5, 6.0])[(at[0] + jnp.arange(8)) % 8]
    a, b = x[:, None], x[None]
    of_one = [jnp.sign(x), lax.round(x), jnp.isfinite(x), jax.nn.sigmoid(x), jax.nn.relu(x), jnp.log(lax.erfc(x))]
    of_two = [jnp.arctan2(a, b), jnp.logaddexp(a, b), lax.clamp(x[::-1], x, 3.0), jnp.searchsorted(jnp.sort(x), x)]
    return at, of_one, of_two, jnp.argsort(x), x.argmax(), lax.sort((at // 3, x), num_keys=2), lax.top_k(at, 4)


# Control flow


@case((4,), (4,), ())
def branches(x, y, t):
    def both(t):
        return lax.cond(t > 0, lambda: (jnp.sin(x) * t, y), lambda: (x * x, y * 2))

    return both(t)[0] + 2 * both(-t)[0], both(t)[1]


@case((3, 4), Indices((3,), -1, 4))
def switch_in_scan(xs, choices):
    def step(total, pair):
        return lax.switch(pair[1], [jnp.add, jnp.multiply, lambda a, b: jnp.cos(a - b)], total, pair[0]), None

    return lax.scan(step, jnp.ones(4), (xs, choices))[0]


@case((3,), (3,), (3,), (3,))
def rotating_carries(a, b, c, d):
    return lax.fori_loop(0, 4, lambda i, s: (s[1] * 0.5 + i, jnp.sin(s[2]), s[2], s[3] + 1), (a, b, c, d))


@case((2, 3, 4), (4,))
def nested_loops(x, w):
    return lax.map(lambda rows: lax.scan(lambda h, row: (jnp.tanh(h * w + row), h.sum()), w, rows)[1], x)


@case((4,), (), has_gradient=False)
def newton_iteration(x, other):
    target = x * x + 1

    def improve(state):
        return (state[0] + target / state[0]) / 2, state[1] + 1, state[2] / 4

    return lax.while_loop(lambda s: jnp.abs(s[0] ** 2 - target).max() > s[2] ** 2 + 1e-3, improve, (target, 0, other))


@case((4,), has_gradient=False)
def doubling_by_example(x):
    return jax.vmap(lambda x: lax.while_loop(lambda s: s[0] < 3, lambda s: (s[0] * 2, s[1] + 1), (x * x + 0.1, 0)))(x)


# Transformations


@case((2, 4), (4, 4))
def checkpointed_layers(x, w):
    def layer(x):
        return jnp.sin(checkpoint_name(x @ w, "product"))

    return jax.checkpoint(layer, policy=jax.checkpoint_policies.dots_saveable)(jax.checkpoint(layer)(x))


@case((8,))
def library_rules(x):
    """At these points, the bodies' derivatives are not those of the rules."""
    edges = x - lax.stop_gradient(x) + jnp.array([0, 6, -200, 200, 1, -1, 3, -3])
    return jax.nn.relu(edges) + 2 * jax.nn.relu6(edges) + jax.nn.softplus(edges) + jnp.logaddexp(edges, 2 * edges)


@jax.custom_jvp
def cube(x):
    return x * x * x


@jax.custom_vjp
def product(x, y):
    return x * y


cube.defjvps(lambda tangent, _, x: 3 * x * x * tangent)
product.defvjp(lambda x, y: (x * y, (x, y)), lambda saved, cotangent: (cotangent * saved[1], cotangent * saved[0]))


@case((5,), (5,))
def own_rules(x, y):
    return product(cube(x), y), cube(y)


@case((3, 4), (4, 2), Indices((3,), 0, 2))
def gradients_by_example(xs, w, labels):
    return jax.vmap(jax.grad(lambda w, x, label: jnp.tanh(x @ w)[label]), (None, 0, 0))(w, xs, labels)


@case((4,), (4, 4), (4,))
def hessian_product(x, w, v):
    return jax.jvp(jax.grad(lambda x: jnp.sum(jnp.tanh(w @ x) ** 2)), (x,), (v,))[::-1]


@case((3, 4), (4, 4))
def gradient_of_checkpointed_loop(xs, w):
    step = jax.checkpoint(lambda h, x, w: jnp.tanh(h @ w + x))
    return jax.grad(lambda w: lax.scan(lambda h, x: (step(h, x, w), None), xs[0], xs)[0].sum())(w)


@case((1, 4, 5, 2))
def gradient_of_pooling(x):
    x = x - lax.stop_gradient(x) + jnp.round(2 * x)  # so that windows have ties
    return jax.grad(
        lambda x: jnp.sum(lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), "SAME") ** 2)
    )(x)
