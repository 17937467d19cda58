#!/usr/bin/env bats
# Slow queries, and signals to those who wait for them.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

setup() {
    enter_test_directory
    mount_db
    load_big
    query endless "$(slow_sql 3000)"
}

# A query that is seen to be running, yet ends soon, whatever the speed of the build.
save_slow_query() {
    local terms=4 before
    while ((terms *= 2)); do
        query slow "$(slow_sql "$terms")"
        before=$(daemon_ticks)
        t cat db/results/slow.csv >expected
        (($(daemon_ticks) < before + 50)) || break
    done
    t touch db/queries/slow.sql
}

@test "a slow query holds up no other file" {
    start_work cat db/results/endless.csv
    query quick 'select count(*) as n from big'
    holds results/quick.csv n 200000
    t ls -l db/results db/tables/big
    t cat db/results/endless/plan >/dev/null
    put tables/t.csv a 1
    ctl 'insert into t values (2);'
    holds tables/t.csv a 1 2
    is_waiting "$started"
}

@test "Ctrl-C ends the reader and cancels the query, which is not kept" {
    for _ in 1 2; do
        start_work cat db/results/endless.csv
        kill -INT "$started"
        ends_with 130 "$started"
        eventually daemon_is_idle
    done
    same "$(t grep -c 'endless.sql: cancelled' db/log)" 2
}

@test "a query goes on while anybody waits for it" {
    start_work cat db/results/endless.csv
    first=$started
    start stat db/results/endless/data.csv
    eventually is_waiting "$started"
    kill -INT "$first"
    ends_with 130 "$first"
    eventually has_worked_since "$(daemon_ticks)"
    same "$(t cat db/log)" ''
    kill -KILL "$started"
    ends_with 137 "$started"
    eventually is_logged 'endless.sql: cancelled'
}

@test "SIGSTOP and SIGCONT do not disturb a reader" {
    save_slow_query
    start_work cat db/results/slow.csv >got
    kill -STOP "$started"
    sleep 0.1
    kill -CONT "$started"
    ends_with 0 "$started"
    cmp got expected
}

@test "a reader that was stopped can still be killed" {
    start_work cat db/results/endless.csv
    kill -STOP "$started"
    sleep 0.1
    kill -KILL "$started"
    ends_with 137 "$started"
    eventually is_logged 'endless.sql: cancelled'
}

@test "a reader that retries after its timer finds the same run, and loses no bytes of a stream" {
    save_slow_query
    for file in slow.csv slow/stream.csv; do
        t python3 -c '
import signal, sys
ticks = []
signal.signal(signal.SIGALRM, lambda *_: ticks.append(1))
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
data = open(sys.argv[1], "rb").read()
signal.setitimer(signal.ITIMER_REAL, 0)
assert len(ticks) > 3
sys.stdout.buffer.write(data)' "db/results/$file" >got
        cmp got expected
    done
    same "$(t cat db/log)" ''
}

@test "a reader that does not come back after a signal loses its run" {
    start_work python3 -c '
import signal, time
signal.signal(signal.SIGUSR1, lambda *_: time.sleep(600))
open("db/results/endless.csv")'
    kill -USR1 "$started"
    eventually is_logged 'endless.sql: cancelled'
}

@test "closing a stream stops its query" {
    start cat db/results/endless/stream.csv
    eventually t grep -q endless/stream.csv db/status.yaml
    eventually has_worked_since "$(daemon_ticks)"
    kill -INT "$started"
    ends_with 130 "$started"
    eventually daemon_is_idle
    logged cancelled
}

@test "a run of an old table is not joined" {
    start_work cat db/results/endless.csv
    put tables/big.csv n,word 1,w
    same "$(t tail -n 1 db/results/endless.csv | cut -d, -f1,2)" 1,w2
}

@test "Ctrl-C on colfs sql cancels its query" {
    slow_sql 3000 >endless.sql
    start_work bash -c 'exec $COLFS sql db < endless.sql'
    same "$(colfs sql db 'select 1 as x')" $'x\n1'
    kill -INT "$started"
    ends_with 130 "$started"
    eventually is_logged 'ctl: cancelled'
}
