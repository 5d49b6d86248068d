"""What processors can do and Numba has no word for: 32 bytes at a time, and fetching ahead.

For compiled code only. LLVM finds the instructions of each machine, and nothing checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

__all__ = ["BLOCK", "bytes_between", "copy_block", "prefetch", "trailing_zeros"]

BLOCK = 32
_BLOCK = ir.VectorType(ir.IntType(8), BLOCK)


@intrinsic  # type: ignore[untyped-decorator]
def bytes_between(_: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    """A bit for each byte of the block that starts at `at`: whether low <= byte <= high."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def repeated(byte: Any) -> Any:
            first = builder.insert_element(_BLOCK(None), byte, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, BLOCK)(None))

        block = builder.load(_block_at(context, builder, data, *values[:2]), align=1)
        lows, highs = map(repeated, values[2:])
        inside = builder.icmp_unsigned("<=", builder.sub(block, lows), builder.sub(highs, lows))
        return builder.zext(builder.bitcast(inside, ir.IntType(BLOCK)), ir.IntType(64))

    return types.int64(data, types.intp, types.uint8, types.uint8), write


@intrinsic  # type: ignore[untyped-decorator]
def copy_block(_: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    def write(context: Any, builder: Any, _: Any, values: Any) -> None:
        block = builder.load(_block_at(context, builder, source, *values[:2]), align=1)
        builder.store(block, _block_at(context, builder, target, *values[2:]), align=1)

    return types.void(source, types.intp, target, types.intp), write


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, table: Any, at: Any) -> Any:
    """Start to bring an entry into the second-level cache, without waiting for it."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, table, *values), cgutils.voidptr_t)
        options = [cgutils.int32_t(option) for option in (0, 2, 1)]  # to read, level, data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (address, *options)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *options])

    return types.void(table, types.intp), write


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, fields, [at])


def _block_at(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.bitcast(_address(context, builder, kind, array, at), _BLOCK.as_pointer())
