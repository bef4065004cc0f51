"""A numba type that holds `WIDTH` rows' numbers in the processor's vector registers.

Kernels written with it read like scalar code, yet always vectorise, and add up in an order
that the source fixes. Arithmetic works between lanes, and between lanes and numbers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Lanes = Any  # the Python-side name, for annotations
intrinsic: Callable[[Any], Any] = extending.intrinsic  # callers omit the typing context


def _has_avx512() -> bool:
    """Ask of what numba compiles for: this processor, unless its settings choose another."""
    settings = vars(config)
    if settings["CPU_FEATURES"] is not None:
        return "+avx512f" in settings["CPU_FEATURES"].split(",")
    try:
        return bool(settings["ENABLE_AVX"] and binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot list the features of some ARM processors
        return False


# Two registers' worth, which keeps both arithmetic pipes busy.
WIDTH = 16 if _has_avx512() else 8

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_FRACTION_BITS = 52
_CACHE_LINE, _READ_INTO_L2 = 64, (0, 2, 1)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _on_lanes(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make a code generator from `emit(builder, *vectors)`; numbers are spread over lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return generate


def _define_operator(operations: tuple[Any, ...], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return _lanes if _lanes in (left, right) else None

    # "contract" lets a product and a sum fuse, and permits nothing else.
    generate = _on_lanes(lambda b, x, y: getattr(b, instruction)(x, y, flags=["contract"]))
    for operation in operations:
        type_callable(operation)(lambda context: result_type)
        for kinds in (_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes):
            lower_builtin(operation, *kinds)(generate)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, kind, array, values[3 - kind.ndim : 3])
    return builder.bitcast(pointer, _DOUBLES.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Read ``array[row, column:column + WIDTH]``; a vector has only the row 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8, typ=_DOUBLES)

    return _lanes(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write ``array[row, column:column + WIDTH]``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _as_lanes(context, builder, lanes, values[3])
        builder.store(vector, _address(context, builder, signature, values), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def prefetch(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Ask the cache for what `load` would read. Past the array's end, it does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [first.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for byte in range(0, 8 * WIDTH, _CACHE_LINE):
            address = builder.gep(first, [cgutils.int32_t(byte)])
            builder.call(function, [address, *map(cgutils.int32_t, _READ_INTO_L2)])
        return context.get_dummy_value()

    return types.void(array, types.intp, types.intp), generate


@intrinsic
def element(typing: Any, array: Any, position: Any) -> Any:
    """Read ``array[position]`` into every lane, with no test for a negative position."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        pointer = cgutils.get_item_pointer(context, builder, array, view, values[1:])
        return _as_lanes(context, builder, array.dtype, builder.load(pointer))

    return _lanes(array, types.intp), generate


@intrinsic
def filled(typing: Any, number: Any) -> Any:
    """Put one number in every lane."""
    return _lanes(number), _on_lanes(lambda builder, vector: vector)


@intrinsic
def if_less(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Choose ``then if left < right else otherwise`` in each lane."""

    def emit(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return _lanes(left, right, then, otherwise), _on_lanes(emit)


def _folded(builder: Any, vectors: list[Any]) -> list[Any]:
    """Return each vector's sum. Adding halves of two vectors at once fills the registers."""
    count, run = len(vectors), WIDTH  # `run` neighbouring lanes belong to one sum
    while run > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True) if vectors[1:] else [vectors * 2]
        lanes, run = vectors[0].type.count * min(len(vectors), 2), run // 2
        halves = [[k for k in range(lanes) if k // run % 2 == half] for half in (0, 1)]
        picks = [ir.VectorType(ir.IntType(32), len(half))(half) for half in halves]
        vectors = [
            builder.fadd(*(builder.shuffle_vector(*pair, pick) for pick in picks)) for pair in pairs
        ]
    return [builder.extract_element(vectors[0], ir.IntType(32)(k)) for k in range(count)]


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """Add the lanes up."""
    return types.float64(lanes), _on_lanes(lambda builder, vector: _folded(builder, [vector])[0])


@intrinsic
def totals(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Return the `total` of each of four, in little more time than one takes."""

    def emit(builder: Any, *vectors: Any) -> Any:
        return cgutils.pack_array(builder, _folded(builder, list(vectors)))

    return types.UniTuple(types.float64, 4)(a, b, c, d), _on_lanes(emit)


@intrinsic
def low_bits_to_exponent(typing: Any, lanes: Any) -> Any:
    """Shift each number's lowest bits into its exponent field."""

    def emit(builder: Any, vector: Any) -> Any:
        bits = builder.shl(builder.bitcast(vector, _BITS), _BITS([_FRACTION_BITS] * WIDTH))
        return builder.bitcast(bits, _DOUBLES)

    return _lanes(lanes), _on_lanes(emit)


@intrinsic
def exponent_field(typing: Any, lanes: Any) -> Any:
    """Return the biased exponent of positive numbers: 1023 for those in [1, 2)."""

    def emit(builder: Any, vector: Any) -> Any:
        bits = builder.lshr(builder.bitcast(vector, _BITS), _BITS([_FRACTION_BITS] * WIDTH))
        return builder.sitofp(builder.trunc(bits, ir.VectorType(ir.IntType(32), WIDTH)), _DOUBLES)

    return _lanes(lanes), _on_lanes(emit)
