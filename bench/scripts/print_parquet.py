"""Prints the rows of a folder's Parquet files as JSON lines, as DuckDB reads them.

Usage: print_parquet.py FOLDER
"""

import sys
from pathlib import Path

import duckdb

db = duckdb.connect(config={"autoinstall_known_extensions": False})
for file in Path(sys.argv[1]).glob("*.parquet"):
    print("#", file.stem, flush=True)
    rows = db.read_parquet(str(file))
    blobs = [
        f'to_base64("{name}") AS "{name}"'
        for name, kind in zip(rows.columns, rows.types, strict=True)
        if kind == "BLOB"
    ]
    columns = f"* REPLACE ({', '.join(blobs)})" if blobs else "*"
    db.execute(f"COPY (SELECT {columns} FROM rows) TO '/dev/stdout' (FORMAT json)")
