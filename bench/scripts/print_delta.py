"""Prints the current rows of a Delta table as JSON lines, as Polars reads them.

Usage: print_delta.py FOLDER

Those of a history are the last of each key, unless that is a delete.
"""

import sys

import polars as pl

DELETED = 3

rows = pl.scan_delta(sys.argv[1])
if "__usr_seq" in rows.collect_schema():
    last = pl.col("__usr_seq") == pl.col("__usr_seq").max().over("_id")
    rows = rows.filter(last & (pl.col("__usr_opType") != DELETED)).drop("^__usr_.*$")
rows.with_columns(pl.col(pl.Binary).bin.encode("base64")).sink_ndjson(sys.stdout.buffer)
