"""Eight float32 lanes as a Numba value, with `+`, `-`, `*` and `/`.

LLVM does not vectorise a running sum or a categorical draw by itself, so the samplers spell them
out with these operations. They are plain LLVM vector instructions, which compile on any CPU.
Offsets count elements of a C-contiguous array, whatever its shape, and are not checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

LANES = 8

_CACHE_LINE = 64
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTS = ir.VectorType(_INT32, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


lanes = _LanesType()
_offsets = types.UniTuple(types.intp, LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, *offsets: Any) -> Any:
    address = context.make_array(array_type)(context, builder, array).data
    for offset in offsets:
        address = builder.gep(address, [offset])
    return address


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
    address = builder.bitcast(_address(context, builder, array, *args), stored.as_pointer())
    return _as_floats(builder, builder.load(address, align=1), array.dtype)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    address = _address(context, builder, signature.args[0], *args[:-1])
    builder.store(args[-1], builder.bitcast(address, FLOATS.as_pointer()), align=4)


def _broadcast(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, LANES)(None)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, INTS(None))


def _vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    return [
        value
        if kind == lanes
        else _broadcast(builder, context.cast(builder, value, kind, types.float32))
        for value, kind in zip(args, signature.args, strict=True)
    ]


def _as_floats(builder: Any, vector: Any, dtype: Any) -> Any:
    if dtype == types.float32:
        return vector
    # Counts stay below 2**31, and a signed conversion is a single instruction.
    return builder.sitofp(builder.zext(vector, INTS), FLOATS)


def _prefetch(builder: Any, address: Any) -> None:
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
    for_reading, keep_close, is_data = _INT32(0), _INT32(3), _INT32(1)
    builder.call(
        function, [builder.bitcast(address, cgutils.voidptr_t), for_reading, keep_close, is_data]
    )


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[0])

    return lanes(types.float32), build


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """`array[offset : offset + LANES]`, from float32 or unsigned counts."""
    return lanes(array, types.intp), _load


@intrinsic
def load_in_row(_: Any, array: Any, row: Any, offset: Any) -> Any:
    """`load(array, row + offset)`, such that a loop along the row finds its address only once."""
    return lanes(array, types.intp, types.intp), _load


@intrinsic
def row_totals(_: Any, array: Any, offset: Any) -> Any:
    """The sums of `LANES` consecutive vectors, each rounded exactly as `cumulative` would."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = [
            _load(context, builder, signature, [*args, _INT64(LANES * row)]) for row in range(LANES)
        ]
        in_halves = [0, 2, 8, 10, 4, 6, 12, 14]  # which one instruction can shuffle
        for firsts, apart in (in_halves, 1), (in_halves, 1), ([0, 1, 2, 3, 8, 9, 10, 11], 4):
            masks = INTS(firsts), INTS([first + apart for first in firsts])
            rows = [
                builder.fadd(*(builder.shuffle_vector(*pair, mask) for mask in masks))
                for pair in zip(rows[::2], rows[1::2], strict=True)
            ]
        return rows[0]

    return lanes(array, types.intp), build


@intrinsic
def row_starts(_: Any, rows: Any, first: Any, width: Any) -> Any:
    """`rows[first : first + LANES] * width`, as offsets for `gather`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, rows, args[0], args[1])
        values = [builder.load(builder.gep(address, [_INT32(i)])) for i in range(LANES)]
        starts = [builder.mul(builder.zext(value, _INT64), args[2]) for value in values]
        return context.make_tuple(builder, _offsets, starts)

    return _offsets(rows, types.intp, types.intp), build


@intrinsic
def as_integers(_: Any, vector: Any) -> Any:
    """Lanes that hold whole numbers, as a tuple."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.fptosi(args[0], INTS)
        values = [builder.extract_element(whole, _INT32(i)) for i in range(LANES)]
        return context.make_tuple(builder, _offsets, [builder.zext(v, _INT64) for v in values])

    return _offsets(lanes), build


@intrinsic
def gather(_: Any, array: Any, offsets: Any, shift: Any) -> Any:
    """`array[offsets + shift]`, for a tuple of `LANES` offsets."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(array.dtype), LANES)(None)
        for i, offset in enumerate(cgutils.unpack_tuple(builder, args[1])):
            row = _address(context, builder, array, args[0], offset)
            cell = builder.load(builder.gep(row, [args[2]]))
            vector = builder.insert_element(vector, cell, _INT32(i))
        return _as_floats(builder, vector, array.dtype)

    return lanes(array, _offsets, types.intp), build


@intrinsic
def lane_numbers(_: Any) -> Any:
    """`arange(LANES)`."""
    return lanes(), lambda *_: FLOATS([float(i) for i in range(LANES)])


@intrinsic
def uniforms(_: Any, key: Any, counter: Any) -> Any:
    """Numbers `counter` to `counter + LANES` of the stream in [0, 1) that a 64-bit key names.

    Each is a keyed hash of its position (MurmurHash3's finaliser, once for each half of the key),
    so a token's draw does not depend on which thread makes it, or when.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def constant(value: int) -> Any:
            return INTS([value] * LANES)

        def low_half(value: Any) -> Any:
            return _broadcast(builder, builder.trunc(value, _INT32))

        def fold(bits: Any, shift: int) -> Any:
            return builder.xor(bits, builder.lshr(bits, constant(shift)))

        bits = builder.add(low_half(args[1]), INTS(list(range(LANES))))
        for half in (args[0], builder.lshr(args[0], _INT64(32))):
            bits = builder.mul(fold(builder.xor(bits, low_half(half)), 16), constant(0x85EBCA6B))
            bits = fold(builder.mul(fold(bits, 13), constant(0xC2B2AE35)), 16)
        top_bits = builder.sitofp(builder.lshr(bits, constant(8)), FLOATS)
        return builder.fmul(top_bits, FLOATS([2.0**-24] * LANES))

    return lanes(types.uint64, types.intp), build


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """`array[offset : offset + LANES] = vector`, for a float32 array."""
    return types.void(array, types.intp, lanes), _store


@intrinsic
def store_in_row(_: Any, array: Any, row: Any, offset: Any, vector: Any) -> Any:
    return types.void(array, types.intp, types.intp, lanes), _store


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start fetching `array[offset]` into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _prefetch(builder, _address(context, builder, array, *args))

    return types.void(array, types.intp), build


@intrinsic
def prefetch_each(_: Any, array: Any, offsets: Any, shift: Any) -> Any:
    """Start fetching what `gather` would read."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for offset in cgutils.unpack_tuple(builder, args[1]):
            row = _address(context, builder, array, args[0], offset)
            _prefetch(builder, builder.gep(row, [args[2]]))

    return types.void(array, _offsets, types.intp), build


@intrinsic
def opaque(_: Any, value: Any) -> Any:
    """`value`, hidden from the optimiser.

    On a loop counter this stops LLVM from unrolling the loop. A row takes so few iterations that
    an unrolled loop's set-up would cost more than the loop.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.asm(ir.FunctionType(_INT64, [_INT64]), "", "=r,0", args, side_effect=False)

    return types.intp(types.intp), build


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    """`vector[index]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float32(lanes, types.intp), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """`vector.sum()`, by halves."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for half in (4, 2, 1):
            swapped = INTS([i ^ half for i in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, swapped))
        return builder.extract_element(sums, _INT32(0))

    return types.float32(lanes), build


@intrinsic
def cumulative(_: Any, vector: Any) -> Any:
    """`vector.cumsum()`: within pairs, then within fours, and then over all eight."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, zeros = args[0], FLOATS([0.0] * LANES)
        for size in (1, 2, 4):
            before = INTS([i // size * size - 1 if i & size else LANES for i in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, zeros, before))
        return sums

    return lanes(lanes), build


@intrinsic
def count_at_most(_: Any, vector: Any, limit: Any) -> Any:
    """`(vector <= limit).sum()`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(LANES))
        return builder.ctpop(builder.zext(bits, _INT64))

    return types.intp(lanes, lanes), build


@intrinsic
def differing(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit i is set where lane i differs."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        differs = builder.fcmp_unordered("!=", *args)
        return builder.zext(builder.bitcast(differs, ir.IntType(LANES)), _INT64)

    return types.intp(lanes, lanes), build


@intrinsic
def below(_: Any, vector: Any, limit: Any) -> Any:
    """An integer whose bit i is set where lane i is below the limit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_below = builder.fcmp_ordered("<", *args)
        return builder.zext(builder.bitcast(is_below, ir.IntType(LANES)), _INT64)

    return types.intp(lanes, lanes), build


@intrinsic
def where_at_most(_: Any, vector: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`where(vector <= limit, then, otherwise)`, of lanes or numbers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _vectors(context, builder, signature, args)
        return builder.select(builder.fcmp_ordered("<=", *vectors[:2]), *vectors[2:])

    return lanes(vector, limit, then, otherwise), build


@intrinsic
def one_where_equal(_: Any, left: Any, right: Any) -> Any:
    """`where(left == right, 1, 0)`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.uitofp(builder.fcmp_ordered("==", *args), FLOATS)

    return lanes(lanes, lanes), build


def _define_operator(python_operator: Any, instruction: str) -> None:
    """Either operand may be a number, which stands for itself in every lane."""

    @type_callable(python_operator)
    def result_type(_: Any) -> Any:
        return lambda left, right: lanes if lanes in (left, right) else None

    @lower_builtin(python_operator, _LanesType, _LanesType)
    @lower_builtin(python_operator, _LanesType, types.Number)
    @lower_builtin(python_operator, types.Number, _LanesType)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = _vectors(context, builder, signature, args)
        return getattr(builder, instruction)(*operands, flags=["contract"])


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros on cache lines of their own, so that no vector straddles two and no thread shares."""
    n_bytes = size * np.dtype(dtype).itemsize
    buffer = np.zeros(n_bytes + 2 * _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    return buffer[start : start + n_bytes].view(dtype)
