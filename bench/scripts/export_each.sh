#!/usr/bin/env bash
# Exports the first $3 of the collections c000, c001 and so on, from the URI $1 into the folder $2.
set -euo pipefail
for name in $(seq -f c%03g 0 $(($3 - 1))); do
  mongoexport --quiet --uri="$1" --db=source --collection="$name" --out="$2/$name.jsonl"
done
