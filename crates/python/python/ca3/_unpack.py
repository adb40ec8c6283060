"""From a field's packed bytes to NumPy."""

import io
import math
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from ._field import Field

Array: TypeAlias = NDArray[Any]
ElementType: TypeAlias = str | tuple[Field, ...]
Shape: TypeAlias = tuple[int | None, ...]


class Packed(NamedTuple):
    """The values of a field as the file has them."""

    values: NDArray[np.uint8]
    lengths: NDArray[np.uint32] | None = None
    codes: NDArray[np.uint8] | None = None


def is_absent(codes: Array) -> Array:
    return (codes > 0) & (codes < 128)


def fixed_dtype(element: ElementType, shape: Shape) -> np.dtype[Any] | None:
    """The dtype of the elements, or `None` if values of this type vary in size."""
    if None in shape or element in ("text", "bytes"):
        return None
    if isinstance(element, str):
        return np.dtype(element)
    members = [(member.name, fixed_dtype(member.dtype, member.shape), member.shape) for member in element]
    return None if any(dtype is None for _, dtype, _ in members) else np.dtype(members)


def codes_shape(field: Field) -> tuple[int, ...]:
    """The shape of one sample's validity codes."""
    return cast(tuple[int, ...], field.shape) if field.validity == "element" else ()


def unpack(field: Field, packed: Packed) -> tuple[Array, Array | None]:
    """The values, and where they are absent. An absent float is NaN, and an absent object `None`."""
    dtype = fixed_dtype(field.dtype, field.shape)
    if dtype is None:
        values = _objects(field, packed)
    else:
        values = packed.values.view(dtype).reshape(-1, *cast(tuple[int, ...], field.shape))
    if packed.codes is None:
        return values, None
    absent = is_absent(packed.codes).reshape(-1, *codes_shape(field))
    absent = np.broadcast_to(absent.reshape(absent.shape + (1,) * (values.ndim - absent.ndim)), values.shape).copy()
    if values.dtype.kind in "fO" and absent.any():
        values = values.copy()
        values[absent] = np.nan if values.dtype.kind == "f" else None
    return values, absent


def _objects(field: Field, packed: Packed) -> Array:
    assert packed.lengths is not None
    source = io.BytesIO(packed.values.data)
    values = np.empty(len(packed.lengths), object)
    for index, length in enumerate(packed.lengths.tolist()):
        if field.shape or isinstance(field.dtype, tuple):
            values[index] = _read(source, field.dtype, field.shape)
        else:
            data = source.read(length)
            values[index] = data.decode() if field.dtype == "text" else data
    return values


def _read(source: io.BytesIO, element: ElementType, shape: Shape) -> Any:
    def count() -> int:
        return int.from_bytes(source.read(4), "little")

    if shape and shape[0] is None:
        shape = (count(), *shape[1:])
    dtype = fixed_dtype(element, shape)
    if dtype is not None:
        lengths = cast(tuple[int, ...], shape)
        data = bytearray(source.read(math.prod(lengths) * dtype.itemsize))
        return np.frombuffer(data, dtype).reshape(lengths)[()]
    if shape:
        return [_read(source, element, shape[1:]) for _ in range(shape[0] or 0)]
    if isinstance(element, tuple):
        return {member.name: _read(source, member.dtype, member.shape) for member in element}
    text = source.read(count())
    return text.decode() if element == "text" else text
