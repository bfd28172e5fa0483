"""Prints the current rows of the Delta tables in a folder as JSON lines, by Polars.

Usage: print_delta.py FOLDER

Those of a history are the last of each key, unless that is a delete.
"""

import sys
from pathlib import Path

import polars as pl

DELETED = 3

for table in Path(sys.argv[1]).iterdir():
    print("#", table.name, flush=True)
    rows = pl.scan_delta(str(table))
    if "__usr_seq" in rows.collect_schema():
        last = pl.col("__usr_seq") == pl.col("__usr_seq").max().over("_id")
        live = last & (pl.col("__usr_opType") != DELETED)
        rows = rows.filter(live).drop("^__usr_.*$")
    rows = rows.with_columns(pl.col(pl.Binary).bin.encode("base64"))
    rows.sink_ndjson(sys.stdout.buffer)
