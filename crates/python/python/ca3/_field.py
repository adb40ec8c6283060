"""The description of a field, and its form in a CA3 file."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ._errors import UsageError

Descriptor: TypeAlias = dict[str, Any]
Metadata: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]]

_STORED_NAMES = {
    "bool": "bool",
    "text": "text",
    "bytes": "bytes",
    **{f"{kind}{bits}": f"{kind[0]}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
}
_DTYPE_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}


@dataclass(frozen=True, init=False)
class Field:
    """One named value of each sample. Stored value × `conversion` + `offset` is in `unit`."""

    name: str
    dtype: str | tuple[Field, ...]
    """A NumPy name such as `"float32"`, or `"text"`, `"bytes"`, or the members of a struct."""
    shape: tuple[int | None, ...]
    """`None` is an axis whose length varies."""
    unit: str | None
    """A UCUM code. When writing, common spellings such as `"m/s^2"` will do."""
    unknown_unit: str | None
    """The source's own text for a unit that maps to no code with certainty."""
    conversion: tuple[float, ...]
    offset: tuple[float, ...]
    validity: Literal["field", "element"] | None
    """Whether a sample has one validity code or one per element. With `None`, no value can be absent."""
    element_names: tuple[str, ...]
    role: str | None
    frame: str | None
    """The coordinate frame that it is expressed in."""
    encoding: str | None
    """The codec of a bytes field."""
    attributes: tuple[tuple[str, tuple[str, ...]], ...]
    """Facts in words, such as `location`: each one's name, and a text for each element."""

    def __init__(
        self,
        name: str,
        dtype: DTypeLike | Sequence[Field],
        shape: int | Iterable[int | None] = (),
        *,
        unit: str | None = None,
        unknown_unit: str | None = None,
        conversion: float | Iterable[float] = (),
        offset: float | Iterable[float] = (),
        validity: Literal["field", "element"] | None = None,
        element_names: Iterable[str] = (),
        role: str | None = None,
        frame: str | None = None,
        encoding: str | None = None,
        attributes: Mapping[str, Iterable[str]] | Iterable[tuple[str, Iterable[str]]] = (),
    ) -> None:
        axes = shape if isinstance(shape, Iterable) else [shape]
        self.__dict__.update(
            name=name,
            dtype=_element_type(name, dtype),
            shape=tuple(None if length is None else operator.index(length) for length in axes),
            unit=unit,
            unknown_unit=unknown_unit,
            conversion=_floats(conversion),
            offset=_floats(offset),
            validity=word(validity),
            element_names=tuple(element_names),
            role=word(role),
            frame=frame,
            encoding=encoding,
            attributes=tuple((key, tuple(texts)) for key, texts in dict(attributes).items()),
        )


def _element_type(name: str, dtype: Any) -> str | tuple[Field, ...]:
    if isinstance(dtype, list | tuple) and all(isinstance(member, Field) for member in dtype):
        return tuple(dtype)
    if isinstance(dtype, type | np.dtype):
        dtype = np.dtype(dtype).name.replace("str", "text")
    # Short names are refused: "i8" is one byte to CA3 and eight to NumPy.
    if not isinstance(dtype, str) or dtype.lower() not in _STORED_NAMES:
        raise UsageError(f"field {name!r}: the type {dtype!r} is not one of {', '.join(_STORED_NAMES)}")
    return dtype.lower()


def _floats(numbers: float | Iterable[float]) -> tuple[float, ...]:
    return tuple(map(float, numbers if isinstance(numbers, Iterable) else [numbers]))


def word(given: Any) -> Any:
    """A fixed word in the letter case of the file format. What is no text is left for its own error."""
    return given.lower() if isinstance(given, str) else given


def pairs(metadata: Metadata) -> list[tuple[str, str]]:
    return list(metadata.items() if isinstance(metadata, Mapping) else metadata)


def without_none(**entries: Any) -> Descriptor:
    return {key: value for key, value in entries.items() if value is not None}


def describe(field: Field) -> Descriptor:
    ty: Any
    if isinstance(field.dtype, str):
        ty = _STORED_NAMES[field.dtype]
    else:
        ty = {"struct": [describe(member) for member in field.dtype]}
    for length in reversed(field.shape):
        ty = {"list": ty} if length is None else {"array": [length, ty]}
    return without_none(
        name=field.name,
        ty=ty,
        unit={"ucum": field.unit} if field.unit else {"unknown": field.unknown_unit} if field.unknown_unit else None,
        conversion=field.conversion,
        offset=field.offset,
        validity=field.validity,
        element_names=field.element_names,
        role=field.role,
        frame=field.frame,
        encoding={"name": field.encoding} if field.encoding else None,
        attributes=[{"name": name, "texts": texts} for name, texts in field.attributes],
    )


def described(descriptor: Descriptor) -> Field:
    ty, shape = descriptor["ty"], []
    while isinstance(ty, dict) and "struct" not in ty:
        length, ty = ty["array"] if "array" in ty else (None, ty["list"])
        shape.append(length)
    same = ("conversion", "offset", "validity", "element_names", "role", "frame")
    return Field(
        descriptor["name"],
        _DTYPE_NAMES[ty] if isinstance(ty, str) else [described(member) for member in ty["struct"]],
        shape,
        unit=descriptor.get("unit", {}).get("ucum"),
        unknown_unit=descriptor.get("unit", {}).get("unknown"),
        encoding=descriptor.get("encoding", {}).get("name"),
        attributes={it["name"]: it["texts"] for it in descriptor.get("attributes", ()) if "texts" in it},
        **{key: descriptor[key] for key in same if key in descriptor},
    )
