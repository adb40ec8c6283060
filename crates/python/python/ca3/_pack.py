"""From Python values to a field's packed bytes. A value that would change on the way is refused."""

from typing import Any

import numpy as np

from ._errors import UsageError
from ._field import Field
from ._unpack import Array, ElementType, Packed, Shape, codes_shape, fixed_dtype, is_absent

_MISSING = 1


def as_bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def numbers(given: Any, dtype: str, shape: Shape) -> Array:
    """`given` as an array of this type and shape. Only a float type may round."""
    array = np.asarray(given)
    if array.dtype.kind == "f" and "int" in dtype and not isinstance(given, np.ndarray):
        # NumPy makes floats of integers on both sides of 2**63.
        array = np.asarray(given, object)
    if array.size == 0 and 0 in shape:
        return np.zeros(0, dtype)
    if array.shape != shape:
        raise UsageError(f"the values have the shape {array.shape}, not {shape}")
    if array.dtype == dtype:
        return array
    if array.dtype.kind not in "biufO" or (array.dtype.kind == "O" and not all(map(_is_number, array.flat))):
        raise UsageError(f"the values are not all numbers, so they cannot be {dtype}")
    try:
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
    except (OverflowError, ValueError) as error:
        raise UsageError(f"a value does not fit {dtype}: {error}") from None
    if converted.dtype.kind == "f":
        changed = np.isinf(converted) & (converted != array)
    else:
        changed = (converted != array) | (converted.astype(array.dtype) != array)
    if np.any(changed):
        raise UsageError(f"{array[changed].flat[0]} does not fit {dtype}")
    return converted


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating | np.bool_)


def pack(field: Field, given: Any, codes: Any, count: int) -> Packed:
    """`count` values, of which masked ones and `None` are absent, with their validity codes if there are any."""
    if isinstance(given, str | bytes) or not hasattr(given, "__len__") or len(given) != count:
        raise UsageError(f"one value is needed for each of {count} ticks")
    shape = (count, *codes_shape(field))
    dtype = fixed_dtype(field.dtype, field.shape)
    if dtype is not None and isinstance(field.dtype, str):
        array, mask = _unmasked(given, (count, *field.shape))
        codes = _codes(field, mask, codes, shape)
        if codes is not None and is_absent(codes).any():
            array = np.array(array)
            array[is_absent(codes)] = 0
        return Packed(as_bytes(numbers(array, field.dtype, (count, *field.shape))), None, _flat(codes))

    codes = _codes(field, np.array([_is_masked(value) for value in given], bool), codes, shape)
    absent = np.zeros(count, bool) if codes is None else is_absent(codes)
    parts = [
        _zero(field.dtype, field.shape) if skip else _value(value, field.dtype, field.shape)
        for value, skip in zip(given, absent, strict=True)
    ]
    if field.dtype in ("text", "bytes") and not field.shape:
        parts = [part[4:] for part in parts]
    lengths = np.array([len(part) for part in parts], np.uint32) if dtype is None else None
    return Packed(np.frombuffer(b"".join(parts), np.uint8), lengths, _flat(codes))


def _flat(codes: Array | None) -> Array | None:
    return None if codes is None else as_bytes(codes)


def _is_masked(value: Any) -> bool:
    if isinstance(value, np.ma.MaskedArray):
        return bool(value.size and as_bytes(np.ma.getmaskarray(value)).all())
    return value is None


def _unmasked(given: Any, shape: Shape) -> tuple[Array, Array | None]:
    """Numbers of this shape, and which are masked or `None` if any can be."""
    if isinstance(given, list | tuple):
        given = _with_none(given, shape)
    array = np.asanyarray(given)
    if array.shape != shape and (array.size or shape[0]):
        raise UsageError(f"the values have the shape {array.shape}, not {shape}")
    mask = np.ma.getmaskarray(array) if np.ma.isMaskedArray(array) else None
    if array.dtype.kind == "O":
        nones = np.array([value is None for value in np.asarray(array).flat], bool).reshape(array.shape)
        mask = nones if mask is None else mask | nones
    return np.asarray(array), mask


def _with_none(given: Any, shape: Shape) -> Array:
    """Nested lists as objects, with `None` for each element of whatever is masked or `None`."""

    def expanded(value: Any, shape: Shape) -> Any:
        if _is_masked(value):
            return [expanded(None, shape[1:])] * (shape[0] or 0) if shape else None
        if isinstance(value, list | tuple):
            return [expanded(item, shape[1:]) for item in value]
        return value.tolist() if hasattr(value, "tolist") else value

    return np.array(expanded(given, shape), object)


def _codes(field: Field, mask: Array | None, given: Any, shape: tuple[int, ...]) -> Array | None:
    is_masked = mask is not None and bool(mask.any())
    if field.validity is None:
        if is_masked or given is not None:
            raise UsageError('it has no validity channel; declare it with validity="field" or "element"')
        return None
    codes = np.zeros(shape, np.uint8) if given is None else numbers(given, "uint8", shape).copy()
    if mask is not None and is_masked:
        slots = mask.reshape(*shape, -1)
        if (slots.any(-1) != slots.all(-1)).any():
            raise UsageError('a value is absent only in part; declare it with validity="element"')
        codes[slots.any(-1) & ~is_absent(codes)] = _MISSING
    return codes


def _counted(count: int, data: bytes = b"") -> bytes:
    return count.to_bytes(4, "little") + data


def _zero(element: ElementType, shape: Shape) -> bytes:
    if shape:
        return _counted(0) if shape[0] is None else shape[0] * _zero(element, shape[1:])
    if isinstance(element, tuple):
        return b"".join(_zero(member.dtype, member.shape) for member in element)
    return _counted(0) if element in ("text", "bytes") else bytes(np.dtype(element).itemsize)


def _value(value: Any, element: ElementType, shape: Shape) -> bytes:
    if _is_masked(value) or (np.ma.isMaskedArray(value) and as_bytes(np.ma.getmaskarray(value)).any()):
        raise UsageError("a value of this type can be absent only as a whole")
    if shape and (isinstance(value, str | bytes) or not hasattr(value, "__len__")):
        raise UsageError(f"{value!r} is not a list")
    if shape and shape[0] is None:
        return _counted(len(value), _value(value, element, (len(value), *shape[1:])))
    if isinstance(element, str) and fixed_dtype(element, shape) is not None:
        return numbers(value, element, shape).tobytes()
    if shape:
        if len(value) != shape[0]:
            raise UsageError(f"a value has {len(value)} items, not {shape[0]}")
        return b"".join(_value(item, element, shape[1:]) for item in value)
    if isinstance(element, tuple):
        names = value.keys() if hasattr(value, "keys") else getattr(getattr(value, "dtype", None), "names", None)
        if set(names or ()) != {member.name for member in element}:
            raise UsageError(f"{value!r} does not have the members {[member.name for member in element]}")
        return b"".join(_value(value[member.name], member.dtype, member.shape) for member in element)
    if not isinstance(value, str if element == "text" else bytes | bytearray | memoryview):
        raise UsageError(f"{value!r} is not {element}")
    data = value.encode() if isinstance(value, str) else bytes(value)
    return _counted(len(data), data)
