# What the mount tests share. Each test runs in its own directory, with the database in ./db.
# The daemon stays in the foreground, so that its exit status and its sanitizer's reports are seen.

bats_require_minimum_version 1.5.0

: "${COLFS:?set COLFS to the colfs program}"
LIMIT_SECONDS=60

# Whatever touches the mount runs under a time limit: by these names, or through `shell`.
t() { timeout --kill-after=5 "$LIMIT_SECONDS" "$@"; }
shell() { t bash -c "$@"; }
colfs() { t "$COLFS" "$@"; }

enter_test_directory() {
    cd "$BATS_TEST_TMPDIR" || return
    export LC_ALL=C XDG_CONFIG_HOME=$PWD/config
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:log_path=$PWD/report
    export TSAN_OPTIONS=${TSAN_OPTIONS:-}:log_path=$PWD/report
    daemon=
    background=()
}

setup() {
    enter_test_directory
    mount_db
}

teardown() {
    local status=0 pid point report
    for pid in "${background[@]}"; do
        kill -KILL "$pid" 2>/dev/null || true
    done
    if [[ $daemon ]]; then
        kill -TERM "$daemon"
        daemon_ends_cleanly || status=1
    fi
    while read -r point; do
        colfs unmount "$point" || fusermount3 -uz "$point"
    done < <(findmnt --list --noheadings --types fuse.colfs --output TARGET |
        grep -F "$BATS_TEST_TMPDIR/")
    for report in "$BATS_TEST_TMPDIR"/report.*; do
        [[ ! -e $report ]] || { cat "$report" && status=1; }
    done
    return "$status"
}

# eventually COMMAND...
eventually() {
    local deadline=$((SECONDS + LIMIT_SECONDS))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never came true: $*" >&2 && return 1; }
        sleep 0.02
    done
}

has_ended() { [[ ! -e /proc/$1 || $(cut -d' ' -f3 "/proc/$1/stat" 2>/dev/null) == Z ]]; }
is_mounted() { t test -d db/tables 2>/dev/null; }
has_started() { is_mounted || has_ended "$daemon"; }

# mount_db [OPTION]...
# shellcheck disable=SC2120 # tests pass the options
mount_db() {
    "$COLFS" -f "$@" db 2>daemon.err 3>&- &
    daemon=$!
    eventually has_started
    is_mounted || { cat daemon.err && return 1; }
}

daemon_ends_cleanly() {
    local pid=$daemon status=0
    daemon=
    eventually has_ended "$pid" || kill -KILL "$pid"
    wait "$pid" || status=$?
    cat daemon.err
    [[ $status == 0 && ! -s daemon.err ]]
}

unmount_db() {
    colfs unmount db
    daemon_ends_cleanly
}

crash() {
    kill -KILL "$daemon"
    wait "$daemon" || true
    daemon=
}

# start COMMAND...: in the background, as $started, and with SIGINT as it is at a prompt.
start() {
    env --default-signal=INT "$@" 3>&- &
    started=$!
    background+=("$started")
}

# ends_with STATUS PID
ends_with() {
    local status=0
    eventually has_ended "$2"
    wait "$2" || status=$?
    same "$status" "$1"
}

# same ACTUAL EXPECTED
same() {
    [[ $1 == "$2" ]] || { printf 'expected:\n%s\ngot:\n%s\n' "$2" "$1" >&2 && return 1; }
}

# contains TEXT PART
contains() {
    [[ $1 == *"$2"* ]] || { printf 'expected to find:\n%s\nin:\n%s\n' "$2" "$1" >&2 && return 1; }
}

# holds FILE LINE...: the file in the mount has exactly these lines.
holds() {
    local file=$1
    shift
    t cat "db/$file" >held
    printf '%s\n' "$@" | diff - held
}

# fails_with MESSAGE SCRIPT
fails_with() {
    local output
    if output=$(shell "$2" 2>&1); then
        echo "succeeded: $2" >&2
        return 1
    fi
    contains "$output" "$1"
}

logged() { contains "$(t cat db/log)" "$1"; }
is_logged() { t grep -qF "$1" db/log; }

# put FILE LINE...
put() {
    local file=$1
    shift
    printf '%s\n' "$@" | t dd status=none of="db/$file"
}

query() { put "queries/$1.sql" "$2"; }
ctl() { put ctl "$1"; }

# numbers COUNT: a CSV file that reads back as it is.
numbers() {
    awk -v count="$1" 'BEGIN { print "n,word"; for (i = 1; i <= count; i++) print i ",w" i * 7 }'
}

# slow_sql TERMS: over the table `big`, with a time in proportion to TERMS.
slow_sql() {
    awk -v terms="$1" 'BEGIN {
        printf "select count(*) as total"
        for (i = 1; i <= terms; i++) printf ", max(word || (n + %d)::text) as m%d", i, i
        print " from big"
    }'
}

load_big() {
    numbers 200000 >big.csv
    t cp big.csv db/tables/
}

daemon_ticks() { awk '{ print $14 + $15 }' "/proc/$daemon/stat"; }
has_worked_since() { (($(daemon_ticks) > $1 + 10)); }

# start_work COMMAND...: like `start`, but returns once the daemon is busy with it.
start_work() {
    local before
    before=$(daemon_ticks)
    start "$@"
    eventually has_worked_since "$before"
}

daemon_is_idle() {
    local before
    before=$(daemon_ticks)
    sleep 0.2
    [[ $(daemon_ticks) == "$before" ]]
}

# is_waiting PID: asleep in one request that lasts, not passing through the look-ups on the way to it.
is_waiting() {
    local sleeps
    sleeps=$(grep ^voluntary_ctxt_switches "/proc/$1/status")
    [[ $(cat "/proc/$1/wchan") =~ request_wait_answer|fuse ]] && sleep 0.3 &&
        grep -qxF "$sleeps" "/proc/$1/status"
}

# on_terminal SCRIPT: prints what it showed there.
on_terminal() { SHELL=$BASH t script --quiet --command "$1" /dev/null | tr -d '\r'; }
