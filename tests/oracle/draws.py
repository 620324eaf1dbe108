"""Seeded random choices for the sweeps."""

import random

import numpy as np


class Draw(random.Random):
    def sizes(self, count, least=1, most=4):
        return [self.randint(least, most) for _ in range(count)]

    def shape(self, least_rank=0, most_rank=4):
        return self.sizes(self.randint(least_rank, most_rank))

    def reals(self, shape, low=-2.0, high=2.0, dtype=np.float32):
        return np.array(np.random.default_rng(self.getrandbits(32)).uniform(low, high, shape), dtype)

    def integers(self, shape, low, high, dtype=np.int64):
        """From `low` to `high`, both included."""
        return np.array(np.random.default_rng(self.getrandbits(32)).integers(low, high + 1, shape), dtype)

    def flag(self):
        return self.randint(0, 1)

    def maybe(self, value):
        return self.choice([None, value])

    def axis(self, rank):
        return self.randint(-rank, rank - 1)

    def axes(self, rank, negative=True):
        """At least one, in any order."""
        chosen = self.sample(range(rank), self.randint(1, rank))
        return [axis - rank if negative and self.flag() else axis for axis in chosen]

    def stretchable(self, shape):
        """A shape that broadcasts to `shape`."""
        return [self.choice([1, size]) for size in shape[self.randint(0, len(shape)) :]]
