#!/usr/bin/env bash
# Files into a partitioned table, SQL over it, a bad load, and its undoing. Usage: demo.sh PATH_TO_BERGY
set -euo pipefail

program=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset BERGY_WAREHOUSE BERGY_CATALOG
export TZ=UTC

say() { printf '\n\n# %s\n' "$1"; }

bergy() {
  local word shown=bergy
  for word in "$@"; do
    if [[ $word =~ ^[[:alnum:]_./-]+$ ]]; then shown+=" $word"; else shown+=" \"$word\""; fi
  done
  printf '\n$ %s\n' "$shown"
  "$program" --format table "$@"
}

# Writes trips number $1 up to $2 to the file $3, one every two seconds. Fares are multiplied by $4.
make_trips() {
  "$program" sql -c "COPY (
    SELECT id, TIMESTAMP '2024-01-01 00:00:00' + to_seconds(id * 2) AS ts,
           ['Oslo', 'Lima', 'Accra', 'Hanoi'][1 + (id * id + id // 7) % 4] AS city,
           CAST((500 + id * 7919 % 4000) * $4 / 100 AS DECIMAL(9, 2)) AS fare
    FROM range($1, $2)) TO '$3'" >/dev/null
}

answer() { "$program" --format csv sql -c "$1" | tail -n 1; }

say "Three files of taxi trips, 1,200,000 rows in all."
make_trips 0 1000000 trips-1.parquet 1
make_trips 1000000 1150000 trips-2.csv 1
make_trips 1150000 1200000 trips-3.json 1
du -h trips-*

say "One command makes them a partitioned Iceberg table."
bergy load db.trips trips-1.parquet trips-2.csv trips-3.json --partition-by 'day(ts)' --sort-by 'city, ts'
bergy describe db.trips
good=$(answer 'SELECT snapshot_id FROM db.trips.snapshots')
totals='SELECT count(*) AS trips, sum(fare) AS revenue FROM db.trips'
before=$(answer "$totals")

say "Query it. Filters name columns, and the partitions follow."
bergy sql -c 'SELECT city, count(*) AS trips, round(avg(fare), 2) AS fare FROM db.trips GROUP BY city ORDER BY city'
bergy plan db.trips --where "ts >= '2024-01-15' AND ts < '2024-01-16'"

say "A bad load: someone sends fares in cents."
make_trips 1200000 1210000 trips-4.csv 100
bergy load db.trips trips-4.csv
bergy sql -c "$totals"

say "The table as it was before."
bergy log db.trips
bergy sql -c "$totals VERSION AS OF $good"

say "Undo the load."
bergy rollback db.trips --to "$good"
bergy sql -c "$totals"
if [[ $before != 1200000,* || $(answer "$totals") != "$before" ]]; then
  echo "the table is not as it was before the bad load" >&2
  exit 1
fi

say "Spark and PyIceberg open the same warehouse through its catalog.db: see docs/catalogs.md."
