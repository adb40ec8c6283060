"""The columns that a stream has in a table."""

import functools
import json
from typing import Any, NamedTuple, cast

import numpy as np

from ._field import Field, described
from ._unpack import codes_shape, fixed_dtype


class Layout(NamedTuple):
    """A stream's columns, each under its name in a table."""

    name: str
    kind: str
    clock: str
    # With the position of the ticks that it is computed from.
    derived: dict[str, tuple[Field, int]]
    times: dict[str, Field]
    fields: dict[str, Field]
    # With the position of its field.
    codes: dict[str, tuple[Field, int]]
    # If every field's stored bytes are its array: their positions by name, and the dtype of each one's values.
    plain: tuple[dict[str, int], list[np.dtype[Any]]] | None


# Training opens many files with the same streams, some of them for a single sample.
@functools.lru_cache(maxsize=256)
def layout_of(text: str) -> Layout:
    stream = json.loads(text)
    taken: set[str] = set()

    def claim(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    derived = ["time_ns", "end_ns"][: 2 if stream["kind"] == "intervals" else 1]
    times = [{"name": "tick", "kind": "i64"}, *stream.get("times", ())]
    fields = [described(field) for field in stream.get("fields", ())]
    codes = {
        at: Field(f"{field.name}.validity", "uint8", codes_shape(field))
        for at, field in enumerate(fields)
        if field.validity
    }
    derived_columns = {claim(name): (Field(name, "int64", unit="ns"), at) for at, name in enumerate(derived)}
    time_columns = {claim(time["name"]): described({"name": time["name"], "ty": time["kind"]}) for time in times}
    field_columns = {claim(field.name): field for field in fields}
    return Layout(
        stream["name"],
        stream["kind"],
        stream["clock"],
        derived_columns,
        time_columns,
        field_columns,
        {claim(field.name): (field, at) for at, field in codes.items()},
        _plain(field_columns),
    )


def _plain(fields: dict[str, Field]) -> tuple[dict[str, int], list[np.dtype[Any]]] | None:
    dtypes = []
    for field in fields.values():
        element = fixed_dtype(field.dtype, field.shape)
        if element is None or field.validity:
            return None
        dtypes.append(np.dtype((element, cast(tuple[int, ...], field.shape))))
    return {name: at for at, name in enumerate(fields)}, dtypes
