"""Elementary functions of SIMD lanes, to float32's precision.

LLVM would call the C library for each lane, which is many times slower than these series.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from taglore.kernels import simd
from taglore.kernels.compiling import inlined
from taglore.kernels.simd import FLOATS, INTS, LANES, lanes, where_at_most

_MANTISSA_BITS, _BIAS = 23, 127  # of a float32
_LARGEST_POWER = 80  # of e, so that thousands of them still add up in a float32
_LN2_HIGH = 355 / 512  # so short that its whole multiples are exact
_LN2_LOW = math.log(2) - _LN2_HIGH

# Taylor coefficients, the highest first.
_OF_EXP = tuple(1 / math.factorial(n) for n in range(7, -1, -1))
_OF_ARTANH = tuple(1 / n for n in range(9, 0, -2))
_OF_SIN = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(11, 0, -2))


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(FLOATS, [FLOATS])
        name = f"llvm.sqrt.v{LANES}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, name), args
        )

    return lanes(lanes), build


@intrinsic
def trunc(_: Any, vector: Any) -> Any:
    """Round towards zero, below 2**31."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(builder.fptosi(args[0], INTS), FLOATS)

    return lanes(lanes), build


@inlined
def minimum(left: Any, right: Any) -> Any:
    return where_at_most(left, right, left, right)


@inlined
def maximum(left: Any, right: Any) -> Any:
    return where_at_most(left, right, right, left)


@inlined
def absolute(x: Any) -> Any:
    return maximum(x, 0 - x)


@inlined
def exp(x: Any) -> Any:
    """Of `x` clipped to ±80."""
    x = minimum(maximum(x, simd.splat(-_LARGEST_POWER)), simd.splat(_LARGEST_POWER))
    twos = trunc(x * (1 / math.log(2)) + 128.5) - 128  # the nearest whole number
    return _polynomial(_OF_EXP, x - twos * _LN2_HIGH - twos * _LN2_LOW) * _power_of_two(twos)


@inlined
def log(x: Any) -> Any:
    twos = _binary_exponent(x * math.sqrt(2))
    near_one = x * _power_of_two(0 - twos)
    y = (near_one - 1) / (near_one + 1)
    return twos * math.log(2) + 2 * y * _polynomial(_OF_ARTANH, y * y)


@inlined
def normals(key: np.uint64, counter: int) -> Any:
    """Standard normal draws by Box and Muller's method, from `2 * LANES` numbers of a stream."""
    radius = sqrt(-2 * log(1 - simd.uniforms(key, counter)))
    angle = math.pi * (simd.uniforms(key, counter + LANES) - 0.5)
    return radius * angle * _polynomial(_OF_SIN, angle * angle)


@inlined
def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    value = simd.splat(coefficients[0])
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


@intrinsic
def _binary_exponent(_: Any, vector: Any) -> Any:
    """`floor(log2(vector))`, of positive lanes."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.lshr(builder.bitcast(args[0], INTS), INTS(_MANTISSA_BITS))
        return builder.sitofp(builder.sub(biased, INTS(_BIAS)), FLOATS)

    return lanes(lanes), build


@intrinsic
def _power_of_two(_: Any, exponents: Any) -> Any:
    """`2 ** exponents`, which are whole, and from -126 to 127."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        biased = builder.add(builder.fptosi(args[0], INTS), INTS(_BIAS))
        return builder.bitcast(builder.shl(biased, INTS(_MANTISSA_BITS)), FLOATS)

    return lanes(lanes), build
