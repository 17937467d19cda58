"""DuckDB as the oracle, and the comparison of an answer with its own."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FLOAT_TOLERANCE = 1e-9


class WrongAnswer(Exception):
    pass


def connect_oracle(database=":memory:"):
    """A DuckDB that divides integers, sorts NULLs and shows times as PostgreSQL does."""
    oracle = duckdb.connect(database)
    oracle.execute("SET integer_division = true")
    oracle.execute("SET default_null_order = 'nulls_last_on_asc_first_on_desc'")
    oracle.execute("SET TimeZone = 'UTC'")
    oracle.execute("SET enable_progress_bar = false")
    return oracle


def fetch(connection, sql):
    """The rows as an Arrow table, or None for a statement that has none."""
    relation = connection.sql(sql)
    return None if relation is None else relation.to_arrow_table()


def quote(text):
    return "'" + str(text).replace("'", "''") + "'"


def declaration(table, columns):
    return f"CREATE TABLE {table} ({', '.join(f'{name} {t}' for name, t in columns.items())})"


def check_answer(answer, expected, *, ordered, exact=False, slack=0):
    """Raises WrongAnswer unless `answer`, an Arrow table or CSV with a header, is `expected`.

    Columns match by position. Unless `exact`, floats may differ in their last digits; rows that
    are not `ordered` must then be told apart by the columns before those floats. Floats may also
    differ by `slack`.
    """
    expected = _comparable(expected)
    try:
        if not isinstance(answer, pa.Table):
            answer = _parse_csv(answer, expected.schema)
        answer = _comparable(answer).cast(expected.schema)
    except (ValueError, pa.ArrowException) as error:
        raise WrongAnswer(f"does not have the expected columns: {error}") from error
    if answer.num_rows != expected.num_rows:
        raise WrongAnswer(f"{answer.num_rows} rows instead of {expected.num_rows}")

    difference = _first_difference(answer, expected, exact, slack)
    if difference and not ordered:
        keys = [(name, "ascending") for name in expected.column_names]
        difference = _first_difference(answer.sort_by(keys), expected.sort_by(keys), exact, slack)
    if difference:
        raise WrongAnswer(difference)


def _comparable(table):
    """Numbers the columns, and spells the types that Arrow cannot parse or sort as text."""
    columns = []
    for column in table.columns:
        if pa.types.is_binary(column.type):
            column = _map_to_text(column, lambda value: "\\x" + value.hex())
        elif pa.types.is_interval(column.type):
            column = _map_to_text(column, lambda value: _spell_interval(*value))
        columns.append(column)
    return pa.table(columns, names=[str(n + 1) for n in range(len(columns))])


def _spell_interval(months, days, nanoseconds):
    """As PostgreSQL does, for an interval whose parts have one sign."""
    years = int(months / 12)
    counts = {"year": years, "mon": months - 12 * years, "day": days}
    parts = [f"{n} {unit}{'' if n == 1 else 's'}" for unit, n in counts.items() if n]
    if nanoseconds or not parts:
        seconds, fraction = divmod(abs(nanoseconds), 10**9)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        parts.append("-" * (nanoseconds < 0) + clock + f".{fraction:09}".rstrip("0").rstrip("."))
    return " ".join(parts)


def _map_to_text(column, spell):
    values = column.to_pylist()
    return pa.array([None if value is None else spell(value) for value in values], pa.string())


def _parse_csv(data, schema):
    """Strict, unlike a cast: 2.5 is no integer, and only an unquoted empty field is NULL."""
    if data[-1:] != b"\n":
        raise ValueError("the CSV does not end with a line end")
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=schema.names, skip_rows=1),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def _first_difference(answer, expected, exact, slack):
    for name, got, wanted in zip(expected.column_names, answer, expected, strict=True):
        if got.equals(wanted):
            continue
        if pa.types.is_floating(wanted.type):
            tolerance = 0 if exact else FLOAT_TOLERANCE
            same = np.isclose(got.to_numpy(), wanted.to_numpy(), tolerance, tolerance + slack, True)
        else:
            same = pc.equal(got, wanted).fill_null(True).to_numpy()
        same = same & pc.equal(got.is_null(), wanted.is_null()).to_numpy()
        if not same.all():
            row = int(same.argmin())
            return f"row {row + 1}, column {name}: {got[row]!r} instead of {wanted[row]!r}"
    return None
