#!/usr/bin/env bats
# contrib/examples and docs/tutorial.md.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

root=$BATS_TEST_DIRNAME/../..
examples=$root/contrib/examples
PATH=$(dirname "$COLFS"):$PATH

trips() {
    printf '%s\n' 'station,minutes' 'Market,1.25' 'Harbour,10' 'Market,2.5' "$@" >trips.csv
}

@test "the tutorial shows what its commands print" {
    mkdir tutorial
    awk '/^```/ { inside = $0 == "```console"; next } inside' "$root/docs/tutorial.md" >shown
    # Each command, with its continuation lines, is printed and then run.
    awk 'function run() {
            if (shown) printf "cat <<\"SHOWN\"\n%sSHOWN\n%s", shown, command
            shown = command = ""
        }
        /^\$ / { run() }
        /^[$>] / { shown = shown $0 "\n"; command = command substr($0, 3) "\n" }
        END { run() }' shown >script
    (($(grep -c '^\$ ' shown) > 20))
    shell 'cd tutorial && bash ../script 2>&1' | diff -u shown -
}

@test "explore describes a file and leaves nothing behind" {
    trips
    mkdir scratch
    output=$(TMPDIR=$PWD/scratch t "$examples/explore" trips.csv | tr -s ' ')
    contains "$output" 'name: minutes'
    contains "$output" $'Market | 2\n Harbour | 1'
    rmdir scratch
}

# reading ID AGE SENSOR CELSIUS
reading() { echo "$1,$(date -u -d "$2 ago" +%FT%TZ),$3,$4"; }

@test "nightly de-duplicates, expires and alerts, and a bad file changes nothing" {
    { echo id,at,sensor,celsius && reading 1 '3 hours' a 90 && reading 1 '2 hours' a 20 &&
        reading 2 '31 days' b 99 && reading 3 '2 days' c 85; } >monday.csv
    { echo id,at,sensor,celsius && reading 1 '5 hours' a 95 && reading 3 '1 hour' c 81; } >tuesday.csv
    { echo id,at,sensor,celsius && reading 4 '1 hour' d 5 && reading 5 '1 hour' d warm; } >bad.csv

    run -0 t "$examples/nightly" unmounted monday.csv
    same "$output" ''
    for _ in 1 2; do
        run -0 t "$examples/nightly" unmounted tuesday.csv
        same "$(sed -n '1p; 4,$p' <<<"$output" | xargs)" 'Too hot in the last day: c | 81.0'
    done
    run -1 t "$examples/nightly" unmounted bad.csv
    contains "$output" warm
    same "$(colfs sql unmounted 'select id, celsius from readings order by 1' | xargs)" \
        'id,celsius 1,20.0 3,81.0'
}

failures_are() { [[ $(t cat db/results/failures.csv 2>/dev/null | tail -n +2) == "$1" ]]; }
request() { echo "10.0.0.1 - - [01/Jun/2024:12:30:$1 +0200] \"GET /a,b HTTP/1.1\" $2 17"; }

@test "live-log answers while its input is still open" {
    mkfifo lines
    start bash -c 'exec "$0" db <lines' "$examples/live-log"
    {
        request 01 200 && request 02 503
        eventually failures_are '2024-06-01 10:30:00+00,2,1'
        request 03 500
    } >lines
    ends_with 0 "$started"
    failures_are '2024-06-01 10:30:00+00,3,2'
}

@test "query.py reads rows, and reports why a query failed" {
    run -1 t "$examples/query.py" db
    contains "$output" '"trips" does not exist'
    trips
    t cp trips.csv db/tables/
    same "$(t "$examples/query.py" db)" $'Harbour: 10.00 minutes\nMarket: 3.75 minutes'
    same "$(t ls db/queries)" ''
}

# Outside the mount, a file's time may lag the clock by a tick of the kernel.
next_tick() { sleep 0.02; }

@test "report.mk works again only when its input changes" {
    trips
    t make -s -f "$examples/report.mk" db/tables/trips.csv db/queries/stations.sql
    next_tick
    t make -s -f "$examples/report.mk"
    contains "$(cat stations.md)" '| Market | 2 |'
    t make --question -f "$examples/report.mk"
    next_tick
    trips 'Museum,4'
    t make -s -f "$examples/report.mk"
    contains "$(cat stations.md)" '| Museum | 1 |'
    contains "$(cat stations.svg)" '>Museum<'
}
