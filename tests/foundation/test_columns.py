from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy

from boundcalc import BoundError
from boundcalc.foundation.columns import aligned, read_numbers
from boundcalc.foundation.ids import read_ids

TABLE = pd.DataFrame({"task": ["b", "a", "b", "a"], "id": [7, 7, 7.0, 1]})


@pytest.mark.parametrize(
    "ids",
    [
        TABLE,
        TABLE.set_index(["task", "id"]).index,
        pl.from_pandas(TABLE),
        pa.table(TABLE),
        TABLE.to_numpy(),
        [("b", 7), ("a", 7), ("b", 7.0), ("a", 1)],
        TABLE.to_numpy().tolist(),
    ],
)
def test_composite_ids(ids):
    result = read_ids(ids, "groups", 4)
    assert (result.codes.tolist(), result.distinct) == ([2, 1, 2, 0], [("a", 1), ("a", 7), ("b", 7)])


@pytest.mark.parametrize(
    "column",
    [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array, lambda x: pa.chunked_array([x])],
)
def test_the_spellings_of_a_whole_number_are_one_id(column):
    ids = read_ids(column(["7.0", "3.1", "7", "3.10", "07", "7.0"]), "groups", 6)
    assert (ids.codes.tolist(), ids.distinct) == ([3, 1, 3, 2, 0, 3], ["07", "3.1", "3.10", "7"])


@pytest.mark.parametrize(
    "ids",
    [
        [("a", 7), ("b", 7), ("a", "7.0")],
        pd.MultiIndex.from_tuples([("a", 7), ("b", 7), ("a", "7")]),
        [np.str_("7"), np.str_("8"), np.str_("7.0")],
        ["007", "07a", 7],
    ],
)
def test_spellings_meet_in_tuples_in_numpy_text_and_where_a_reader_dropped_zeros(ids):
    first, other, last = read_ids(ids, "groups", 3).codes
    assert first == last != other


def test_arrow_types_that_are_not_plain_text():
    with pytest.raises(BoundError, match=r"groups\[1\] is missing"):
        read_ids(pd.Series(["a", None], dtype=pd.ArrowDtype(pa.string_view())), "groups", 2)
    with pytest.raises(BoundError, match="is not an id"):
        read_ids(pd.Series([{"a": 1}], dtype=pd.ArrowDtype(pa.struct({"a": pa.int8()}))), "groups", 1)


def test_numbers_meet_their_text_and_equal_hashes_stay_apart():
    assert read_ids([-1, "-1", -2, -1.0, "a"], "groups", 5).codes.tolist() == [0, 0, 1, 0, 2]


@pytest.mark.parametrize("column", [pd.Series, lambda x: pd.Series(x, dtype="category"), pl.Series, pa.array])
def test_a_null_among_text_is_named(column):
    with pytest.raises(BoundError, match=r"groups\[1\] is missing"):
        read_ids(column(["a", None, "a"]), "groups", 3)


@pytest.mark.parametrize(
    "kind", ["boolean", "Int8", "Float32", "bool[pyarrow]", "int8[pyarrow]", "float[pyarrow]"]
)
def test_a_frame_of_one_nullable_type_keeps_its_nulls(kind):
    frame = pd.DataFrame(np.eye(2, dtype=bool)).astype(kind)
    assert read_numbers(frame, "x").complete().tolist() == [[1, 0], [0, 1]]
    frame.iloc[1, 0] = None
    assert read_numbers(frame, "x").missing.tolist() == [[False, False], [True, False]]


def test_long_ids_and_text_stay_apart():
    assert len(read_ids([2**60, 2**60 + 1, 0.5, "0.5"], "groups", 4).distinct) == 4


@pytest.mark.parametrize(
    "ids",
    [
        [1, np.nan],
        ["a", pd.NA],
        [(1, 2), (1, None)],
        pd.to_datetime(["2020-01-01", None]),
        [1, {}],
        [1, pd.NaT],
    ],
)
def test_a_row_without_an_id_is_named(ids):
    with pytest.raises(BoundError, match=r"groups\[1\]"):
        read_ids(ids, "groups", 2)


def test_arrays_are_not_copied_and_constants_are_numbers():
    errors = np.eye(3, dtype=bool)
    assert read_numbers(errors, "losses").values is errors
    assert read_numbers([sympy.pi, 1], "x").values.tolist() == [np.pi, 1]
    with pytest.raises(BoundError, match=r"x\[0\] is I"):
        read_numbers([sympy.I], "x")


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_columns_of_two_tables_are_matched_by_name(table):
    first = table({"a": [1], "b": [2]})
    _, second = aligned({"first": first, "second": table({"b": [4], "a": [3]})})
    assert read_numbers(second, "second").values.tolist() == [[3, 4]]
    with pytest.raises(BoundError, match="only one has 'a'"):
        aligned({"first": first, "second": table({"b": [4], "c": [3]})})


def test_a_column_that_broadcasts_against_a_frame_follows_its_columns():
    columns = {"hits": pd.DataFrame({"a": [1], "b": [2]}), "n": pd.Series({"b": 20, "a": 10})}
    assert aligned(columns, broadcast=True)[1].tolist() == [10, 20]


def test_a_plain_column_beside_two_orders_is_refused():
    with pytest.raises(BoundError, match="groups has none"):
        aligned({"first": TABLE.id, "second": TABLE.id[::-1], "groups": [1, 1, 2, 2]})


def test_integers_of_128_bits():
    column = pl.Series([2**70, 2**70 + 1, None], dtype=pl.Int128)
    assert read_ids(column[:2], "groups", 2).distinct == [2**70, 2**70 + 1]
    assert read_numbers(column, "scores").missing.tolist() == [False, False, True]
    assert read_numbers(column[:2].to_frame(), "scores").values.tolist() == [[2.0**70], [2.0**70]]


@pytest.mark.parametrize(
    "data",
    [
        pl.Series([2**53 + 1], dtype=pl.Int128),
        pa.array([Decimal(2**53 + 1)]),
        pd.DataFrame({"whole": [2**53 + 1], "real": [0.5]}),
    ],
)
def test_exact_numbers_are_not_rounded_to_floats(data):
    assert int(read_numbers(data, "n", exact=True).values.flat[0]) == 2**53 + 1


def test_ids_that_print_alike_are_sorted_whatever_their_order():
    assert read_ids([1.5, "1.5"], "groups", 2).distinct == read_ids(["1.5", 1.5], "groups", 2).distinct


def test_a_decimal_id_meets_a_numpy_integer():
    ids = read_ids([Decimal(1), np.int64(2), Decimal("2.5"), np.int64(1)], "groups", 4)
    assert ids.codes.tolist() == [0, 1, 2, 0]
