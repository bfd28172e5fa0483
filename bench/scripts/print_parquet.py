"""Prints the rows of Parquet files as JSON lines, as DuckDB reads them.

Usage: print_parquet.py GLOB
"""

import sys

import duckdb

db = duckdb.connect(config={"autoinstall_known_extensions": False})
rows = db.read_parquet(sys.argv[1], union_by_name=True)
blobs = [
    f'to_base64("{name}") AS "{name}"'
    for name, kind in zip(rows.columns, rows.types, strict=True)
    if kind == "BLOB"
]
columns = f"* REPLACE ({', '.join(blobs)})" if blobs else "*"
db.execute(f"COPY (SELECT {columns} FROM rows) TO '/dev/stdout' (FORMAT json)")
