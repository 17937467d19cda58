#!/usr/bin/env python3
"""usage: query.py DB

Asks the mounted database DB about its table `trips`, with nothing but files. pandas, Polars and
pyarrow can read results/NAME.parquet in the same way, with its types.
"""

import json
import sys
import uuid
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path


class QueryError(Exception):
    pass


def rows(db: Path, sql: str) -> Iterator[dict[str, object]]:
    """Yields the rows as they are produced. Decimals keep every digit, and NULL is None."""
    name = f"python-{uuid.uuid4().hex}"
    query = db / "queries" / f"{name}.sql"
    result = db / "results" / name
    query.write_text(sql, encoding="utf-8")
    try:
        with (result / "stream.jsonl").open(encoding="utf-8") as lines:
            for line in lines:
                yield json.loads(line, parse_float=Decimal)
    except OSError as error:
        reason = (result / "error").read_text(encoding="utf-8").strip()
        raise QueryError(reason or error.strerror) from error
    finally:
        query.unlink()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sql = "select station, sum(minutes) as minutes from trips group by 1 order by 2 desc"
    try:
        for row in rows(Path(sys.argv[1]), sql):
            print(f"{row['station']}: {row['minutes']} minutes")
    except QueryError as error:
        sys.exit(f"query.py: {error}")


if __name__ == "__main__":
    main()
