"""Columns of equal length, for NumPy and for Arrow."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, KeysView, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import UsageError
from ._field import Field, describe
from ._unpack import Array, Packed, fixed_dtype, unpack

# A column that costs something to make is made when it is first wanted.
Column: TypeAlias = tuple[Field, Packed | Callable[[], Packed]]


class Table:
    """Rows of named columns. `table[name]` is a NumPy array, masked if the column can have absent values.

    pyarrow, Polars, DuckDB and others take a table as it is, with absent values as nulls.
    """

    def __init__(self, index: Sequence[int] | NDArray[np.int64], columns: dict[str, Column]) -> None:
        self._given_index, self._made = index, columns

    def __len__(self) -> int:
        return len(self._index)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def keys(self) -> KeysView[str]:
        """The names of the columns."""
        return self._columns.keys()

    @property
    def index(self) -> NDArray[np.int64]:
        """Each row's number in what it was read from; for a camera, its frame number."""
        return np.asarray(self._index, np.int64)

    @property
    def fields(self) -> dict[str, Field]:
        """The description of each column."""
        return {name: field for name, (field, _) in self._columns.items()}

    def __getitem__(self, name: str) -> Array:
        values, absent = unpack(*self._column(name))
        return values if absent is None else np.ma.MaskedArray(values, absent)

    def physical(self, name: str) -> NDArray[np.float64]:
        """A column of numbers in its unit: stored value × conversion + offset."""
        field = self._column(name)[0]
        if isinstance(field.dtype, tuple) or fixed_dtype(field.dtype, field.shape) is None:
            raise UsageError(f"column {name!r} does not hold numbers of a fixed shape")
        values = self[name].astype(np.float64)
        conversion, offset = (
            np.reshape(numbers, values.shape[1:] if len(numbers) > 1 else ())
            for numbers in (field.conversion or (1.0,), field.offset or (0.0,))
        )
        return values * conversion + offset

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        columns = [(name, *self._column(name)) for name in self]
        return _native.arrow_stream(
            len(self), [(name, json.dumps(describe(field)), packed) for name, field, packed in columns]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._index, {name: self._column(name) for name in self})

    def __repr__(self) -> str:
        return f"<ca3.Table of {len(self)} rows: {', '.join(self)}>"

    @property
    def _index(self) -> Sequence[int] | NDArray[np.int64]:
        return self._given_index

    @property
    def _columns(self) -> dict[str, Column]:
        return self._made

    def _column(self, name: str) -> tuple[Field, Packed]:
        if name not in self._columns:
            raise KeyError(f"there is no column {name!r}; the columns are {list(self)}")
        field, packed = self._columns[name]
        if not isinstance(packed, Packed):
            packed = packed()
            self._columns[name] = field, packed
        return field, packed
