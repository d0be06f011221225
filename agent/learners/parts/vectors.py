"""Small arithmetic that kernels share. Each runs in the precision of its arrays."""

import math
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from agent.kernels import part
from agent.state import CACHE_LINE

f32 = np.float32
ZERO, HALF, ONE = f32(0), f32(0.5), f32(1)
SPAN = 30.0  # Nats. Products of smaller probabilities are subnormal in float32, and slow.


@numba.extending.intrinsic
def local(typing: Any, size: Any, dtype: Any) -> Any:
    """`local(size, dtype)` is an unset vector on the stack, until its caller returns.

    It gives kernels named buffers with no allocation. Call it outside loops, for small sizes.
    """
    vector = numba.types.Array(dtype.instance_type, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = context.cast(builder, arguments[0], signature.args[0], numba.intp)
        item = context.get_data_type(vector.dtype)
        data, step = builder.alloca(item, size=count), cgutils.intp_t(context.get_abi_sizeof(item))
        data.align, array = CACHE_LINE, context.make_array(vector)(context, builder)
        return populate_array(array, data, [count], [step], step, None)._getvalue()

    return vector(size, dtype), generate


@part
def dot(a: np.ndarray, b: np.ndarray, total: Any = ZERO) -> Any:
    """total + a . b, over the length of `a`."""
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@part
def add(total: np.ndarray, factor: float, addend: np.ndarray) -> None:
    """total += factor * addend."""
    weight = total.dtype.type(factor)
    for i in range(len(total)):
        total[i] += weight * addend[i]


@part
def fill(array: np.ndarray, value: Any) -> None:
    for i in range(len(array)):
        array[i] = value


@part
def copy(array: np.ndarray, source: np.ndarray) -> None:
    """array[:] = source, as far as both reach."""
    for i in range(min(len(array), len(source))):
        array[i] = source[i]


@part
def normalise(array: np.ndarray, total: float) -> None:
    for i in range(len(array)):
        array[i] /= total


@part
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@part
def largest(values: np.ndarray) -> int:
    """The index of the first largest value."""
    best = 0
    for i in range(len(values)):
        best = i if values[i] > values[best] else best
    return best


@part
def softmax(scores: np.ndarray, span: float = SPAN) -> None:
    """Turn scores into probabilities, in place. None counts as over `span` below the highest."""
    top, total = scores[largest(scores)], 0.0
    for i in range(len(scores)):
        scores[i] = math.exp(max(scores[i] - top, -span))
        total += scores[i]
    normalise(scores, total)


@part
def sigmoid(score: np.float32) -> np.float32:
    """1 / (1 + exp(-score)), with exp(x) as (1 + x / 64)^64 so that loops over it vectorise."""
    power = ONE + min(abs(score), f32(16)) * f32(1 / 64)
    for _ in range(6):
        power *= power
    return (power if score > 0 else ONE) / (ONE + power)


@part
def logarithm(positive: np.float32) -> np.float32:
    """To six digits, by a series in (m - 1) / (m + 1) for the mantissa, so that loops vectorise."""
    bits = np.int32(f32(positive).view(np.int32) - np.int32(0x3F3504F3))  # Less the root of a half.
    mantissa = np.int32(np.int32(bits & np.int32(0x7FFFFF)) + np.int32(0x3F3504F3)).view(f32)
    ratio = (mantissa - ONE) / (mantissa + ONE)
    series = f32(2) + ratio * ratio * (f32(2 / 3) + ratio * ratio * f32(0.409))
    return f32(np.int32(bits >> np.int32(23))) * f32(math.log(2)) + ratio * series


@part
def chance(count: int, salt: int) -> float:
    """A number in [0, 1) that is a hash of its arguments (SplitMix64), so it needs no state."""
    z = np.uint64(count) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(salt) * np.uint64(0xD1B54A33)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((z ^ (z >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
