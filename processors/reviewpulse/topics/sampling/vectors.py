"""The two steps of the Gibbs sweep that are written as LLVM instructions, for speed."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 16
"""Topics weighed at once. LLVM splits the vector where the processor's own are narrower."""

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT32, LANES)
_ZEROS = _FLOATS([0.0] * LANES)
_MAY_FUSE = ("contract",)
"""Lets a multiplication and an addition become one instruction."""

intrinsic: Any = extending.intrinsic  # Its own type hints count the typing context as an argument.


class _VectorCode:
    """Writes instructions that read an intrinsic's arguments, by name, as vectors of `LANES`."""

    def __init__(self, context: Any, builder: Any, arguments: dict[str, tuple[Any, Any]]) -> None:
        """`arguments` has the numba type and the LLVM value of each."""
        self._context, self._builder, self._arguments = context, builder, arguments

    def scalar(self, name: str, wanted: Any) -> Any:
        kind, value = self._arguments[name]
        return self._context.cast(self._builder, value, kind, wanted)

    def repeated(self, name: str, wanted: Any, vector: Any) -> Any:
        """A scalar argument, in every lane."""
        single = self._builder.insert_element(
            vector(ir.Undefined), self.scalar(name, wanted), _INT32(0)
        )
        return self._builder.shuffle_vector(single, single, _INTS([0] * LANES))

    def vectors_in_a_row(self, name: str) -> Any:
        columns = self._builder.extract_value(self._array(name).shape, 1)
        return self._builder.udiv(columns, _INT64(LANES))

    def address(self, name: str, index: Any) -> Any:
        """Of an array's vector number `index`, with its rows laid end to end."""
        vectors = self._builder.bitcast(self._array(name).data, _FLOATS.as_pointer())
        return self._builder.gep(vectors, [index])

    def running_sum(self, vector: Any) -> Any:
        """Each lane plus all the lanes before it."""
        for shift in (1, 2, 4, 8):
            # Lane number LANES is the first of the zeros.
            order = _INTS([lane - shift if lane >= shift else LANES for lane in range(LANES)])
            vector = self._builder.fadd(vector, self._builder.shuffle_vector(vector, _ZEROS, order))
        return vector

    def _array(self, name: str) -> Any:
        kind, value = self._arguments[name]
        return self._context.make_array(kind)(self._context, self._builder, value)


@intrinsic
def weigh_topics(_typing, counts, word, local, side, pulls, row, scales, alpha, beta, skip, sums):  # type: ignore[no-untyped-def]
    """The total weight of all topics but `skip`, for one word. In numpy it would be:

        weights = (counts[word] + beta) * pulls[row] * (local[side] + alpha) * scales
        weights[skip] = 0
        by_lane = weights.reshape(-1, LANES).cumsum(axis=0)
        sums[0] = by_lane.ravel()
        sums[1, :LANES] = by_lane[-1].cumsum()
        return sums[1, LANES - 1]

    A draw then finds its lane in `sums[1]`, and its topic within the lane in `sums[0]`.
    LLVM's own vectoriser cannot produce these sums, and is slow on rows this short.
    """
    kinds = {
        "counts": counts, "word": word, "local": local, "side": side, "pulls": pulls, "row": row,
        "scales": scales, "alpha": alpha, "beta": beta, "skip": skip, "sums": sums,
    }  # fmt: skip

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(signature.args, values, strict=True)
        code = _VectorCode(context, builder, dict(zip(kinds, typed, strict=True)))
        row_length = code.vectors_in_a_row("counts")
        alphas = code.repeated("alpha", types.float32, _FLOATS)
        betas = code.repeated("beta", types.float32, _FLOATS)
        skipped = code.repeated("skip", types.int32, _INTS)
        by_lane = cgutils.alloca_once_value(builder, _ZEROS)
        topic_numbers = cgutils.alloca_once_value(builder, _INTS(list(range(LANES))))

        with cgutils.for_range(builder, row_length) as loop:

            def load(matrix: str, row_number: str) -> Any:
                start = builder.mul(code.scalar(row_number, types.int64), row_length)
                return builder.load(code.address(matrix, builder.add(start, loop.index)), align=4)

            topics = builder.load(topic_numbers)
            is_skipped = builder.icmp_unsigned("==", topics, skipped)
            pull = builder.select(is_skipped, _ZEROS, load("pulls", "row"))
            scale = builder.load(code.address("scales", loop.index), align=4)
            word_part = builder.fmul(builder.fadd(load("counts", "word"), betas), pull)
            review_part = builder.fmul(builder.fadd(load("local", "side"), alphas), scale)
            weights = builder.fmul(word_part, review_part, flags=_MAY_FUSE)
            so_far = builder.fadd(builder.load(by_lane), weights, flags=_MAY_FUSE)
            builder.store(so_far, by_lane)
            builder.store(so_far, code.address("sums", loop.index), align=4)
            builder.store(builder.add(topics, _INTS([LANES] * LANES)), topic_numbers)

        across_lanes = code.running_sum(builder.load(by_lane))
        builder.store(across_lanes, code.address("sums", row_length), align=4)
        return builder.extract_element(across_lanes, _INT32(LANES - 1))

    return types.float32(*kinds.values()), generate


@intrinsic
def prefetch(_typing, matrix, row, column):  # type: ignore[no-untyped-def]
    """Ask the processor to fetch `matrix[row, column]` into its cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = signature.args[0]
        array = context.make_array(kind)(context, builder, args[0])
        place = [context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2)]
        item = cgutils.get_item_pointer(context, builder, kind, array, place)
        int32, address = ir.IntType(32), builder.bitcast(item, cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        prefetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(prefetch, [address, int32(0), int32(3), int32(1)])

    return types.void(matrix, row, column), generate
