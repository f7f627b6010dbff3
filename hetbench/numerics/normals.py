"""The numbers of `Generator.standard_normal`, to rounding, several times as fast.

Both use the ziggurat of Marsaglia and Tsang (2000). numpy calls out for each word of random bits
and branches on each sign; here the state of SFC64 stays in registers.
"""

import math

import numpy as np
from numpy import ndarray, uint64
from numpy.random import Generator as Rng

from hetbench.numerics.jit import jit, kernel

State = tuple[uint64, uint64, uint64, uint64]
_LAYERS = 256
_TAIL = 3.6541528853610088  # where the lowest layer ends


def _layers() -> tuple[ndarray, ndarray, ndarray]:
    """Layers of equal area under exp(−x² / 2): each one's width, the part of it that lies wholly
    under the curve, and the curve's height at its end. Layer 0 is the base, and 1 the top."""
    width, height = np.full(_LAYERS, _TAIL), np.full(_LAYERS, math.exp(-(_TAIL**2) / 2))
    area = _TAIL * height[0] + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    for layer in range(_LAYERS - 2, 0, -1):
        height[layer] = height[layer + 1] + area / width[layer + 1]
        width[layer] = math.sqrt(-2 * math.log(height[layer]))
    width[0], height[0] = area / height[0], 1
    return width, np.array([_TAIL, 0, *width[1:-1]]), height


_WIDTH, _SAFE, _HEIGHT = _layers()
_SIGNS = np.array([1.0, -1.0])


def standard_normal(rng: Rng, shape: tuple[int, ...]) -> ndarray:
    """`rng` moves on as it would have by itself."""
    if not isinstance(rng.bit_generator, np.random.SFC64):
        return rng.standard_normal(shape)
    state, values = rng.bit_generator.state, np.empty(shape)
    _fill(state["state"]["state"], values.reshape(-1))
    rng.bit_generator.state = state
    return values


@kernel
def _next_bits(state: State) -> tuple[uint64, State]:
    a, b, c, counter = state
    bits, rotated = a + b + counter, (c << uint64(24)) | (c >> uint64(40))
    return bits, (b ^ (b >> uint64(11)), c + (c << uint64(3)), rotated + bits, counter + uint64(1))


@kernel
def _next_uniform(state: State) -> tuple[float, State]:
    bits, state = _next_bits(state)
    return float(np.int64(bits >> uint64(11))) * 2.0**-53, state


@kernel
def _next_in_tail(state: State) -> tuple[float, State]:
    while True:
        first, state = _next_uniform(state)
        second, state = _next_uniform(state)
        excess = -math.log1p(-first) / _TAIL
        if -2 * math.log1p(-second) > excess**2:
            return _TAIL + excess, state


@jit
def _fill(words: ndarray, values: ndarray) -> None:
    """Of each word, 8 bits choose the layer, 1 the sign, and 52 the place within the layer."""
    state, filled = (words[0], words[1], words[2], words[3]), uint64(0)
    while filled < uint64(len(values)):
        bits, state = _next_bits(state)
        layer, sign = bits & uint64(_LAYERS - 1), (bits >> uint64(8)) & uint64(1)
        place = (bits >> uint64(9)) & uint64(2**52 - 1)
        size = np.int64(place) * 2.0**-52 * _WIDTH[layer]
        if size >= _SAFE[layer]:
            if layer == 0:
                size, state = _next_in_tail(state)
                sign = (place >> uint64(8)) & uint64(1)
            else:
                share, state = _next_uniform(state)
                low, high = _HEIGHT[layer], _HEIGHT[layer - uint64(1)]
                if low + share * (high - low) >= math.exp(-size * size / 2):
                    continue
        values[filled] = _SIGNS[sign] * size
        filled += uint64(1)
    words[0], words[1], words[2], words[3] = state
