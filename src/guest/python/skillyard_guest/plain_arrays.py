"""Converts the values of NumPy and pandas, one level at a time."""

import sys
from typing import Any

from .plain import duration, refusal_of

NANOSECONDS_IN = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
NANOSECONDS_IN |= {unit: seconds * 10**9 for unit, seconds in (("m", 60), ("h", 3600), ("D", 86_400), ("W", 604_800))}


def from_array_package(value: Any) -> object:
    numpy = sys.modules["numpy"]
    if isinstance(value, numpy.generic):
        return _from_scalar(value, numpy)
    if isinstance(value, numpy.ndarray):
        return _from_array(value, numpy)
    if pandas := sys.modules.get("pandas"):
        return _from_pandas(value, pandas)
    raise refusal_of(value)


def _from_scalar(value: Any, numpy: Any) -> object:
    kind = value.dtype.kind
    if kind in "biuU":
        return value.item()
    if kind in "fmM" and numpy.isnan(value):
        return None
    if kind == "f":
        if float(value) != value:
            raise TypeError(f"the longdouble {value!s}, which would be rounded (put it in float() or str())")
        return float(value)
    if kind == "M":
        return str(value)
    if kind == "m":
        unit, step = numpy.datetime_data(value.dtype)
        if unit not in NANOSECONDS_IN:
            raise TypeError(f"a timedelta64 in the unit {unit} (give its count as a number)")
        return duration(int(value.astype("int64")) * step * NANOSECONDS_IN[unit])
    if value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    raise refusal_of(value)


def _from_array(array: Any, numpy: Any) -> object:
    if array is getattr(sys.modules.get("numpy.ma"), "masked", None):
        return None
    kind = array.dtype.kind
    if kind in "biuUT" or (kind == "f" and array.itemsize <= 8 and not numpy.isnan(array).any()):
        return array.tolist()
    if array.ndim == 0:
        return array[()]
    if kind == "O" and array.ndim == 1:
        return _without_nan(array)
    # Not tolist, which turns times into bare counts. The rows of a matrix are matrices again, without end.
    return list(numpy.asarray(array) if isinstance(array, numpy.matrix) else array)


def _from_pandas(value: Any, pandas: Any) -> object:
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.Timestamp):
        return value.isoformat()
    if isinstance(value, pandas.Timedelta):
        return value.to_timedelta64()
    if isinstance(value, pandas.Period | pandas.Interval):
        return str(value)
    if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        return _without_nan(value)
    if isinstance(value, pandas.Series):
        if _only_counts(value.index, pandas):
            return _without_nan(value)
        return dict(zip(_keys_of(value.index, "Series", pandas), _without_nan(value), strict=True))
    if isinstance(value, pandas.DataFrame):
        keys = _keys_of(value.columns, "DataFrame", pandas)
        if not _only_counts(value.index, pandas):
            return _with_index_as_columns(value)
        return [dict(zip(keys, _without_nan(row[1:]), strict=True)) for row in value.itertuples(name=None)]
    raise refusal_of(value)


def _only_counts(index: Any, pandas: Any) -> bool:
    """Any other index holds labels, which must not be lost."""
    counts = isinstance(index, pandas.RangeIndex) and index.equals(pandas.RangeIndex(len(index)))
    return counts and index.name is None


def _with_index_as_columns(frame: Any) -> object:
    try:
        return frame.reset_index()
    except ValueError:
        raise TypeError("a DataFrame whose index is named like a column (use reset_index(drop=True))") from None


def _keys_of(labels: Any, owner: str, pandas: Any) -> list[object]:
    if isinstance(labels, pandas.MultiIndex) or not labels.is_unique:
        fix = "use tolist() or reset_index()" if owner == "Series" else "give each column one name of its own"
        raise TypeError(f"a {owner} whose labels repeat or have several levels ({fix})")
    return _without_nan(labels)


def _without_nan(items: Any) -> list[object]:
    return [None if isinstance(item, float) and item != item else item for item in items]
