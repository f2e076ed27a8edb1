"""Arrow's arrays as astropy columns, with their blanks masked and every digit of an integer kept."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
from astropy.table import Column, MaskedColumn

# In an array of text every cell takes the room of the longest, so longer ones are kept as objects.
_LONGEST_IN_ARRAY = 64


def as_column(cells: pa.ChunkedArray, name: str) -> Column:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if hasattr(cells.type, "value_type") and not cells.null_count:
        lengths = pc.unique(pc.list_value_length(cells)).to_pylist()
        if len(lengths) == 1:
            return as_column(pc.list_flatten(cells), name).reshape(len(cells), *lengths)
    mask = cells.is_null(nan_is_null=True).to_numpy()
    if cells.type in (pa.string(), pa.large_string()):
        cells = cells.fill_null("")
        longest = pc.max(pc.utf8_length(cells)).as_py() or 1
        values = cells.to_numpy().astype(f"U{longest}" if longest <= _LONGEST_IN_ARRAY else "O")
        mask = pc.equal(cells, "").to_numpy()
    elif pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        # With a null among them, NumPy would get floats or objects.
        values = cells.fill_null(pa.scalar(0).cast(cells.type)).to_numpy().copy()
    else:
        values = cells.to_numpy().copy()
    return MaskedColumn(values, name, mask, copy=False) if mask.any() else Column(values, name, copy=False)


def as_numbers_if_exact(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text becomes numbers where every cell is one, and neither a leading zero nor a digit would be lost."""

    def holds(pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())

    if not holds(r"^[-+]?0[\dxX]|^-0$"):
        present = pc.if_else(pc.equal(cells, ""), None, cells)
        for number in (pa.int64(), pa.uint64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                present[:100].cast(number)  # a cast that fails everywhere is slow
                values = present.cast(number)
                is_large = number == pa.float64() and (pc.max(pc.abs(values)).as_py() or 0) >= 2**53
                return cells if is_large and holds(r"^[-+]?\d{16,}$") else values
    return cells
