#!/usr/bin/env bats
# status.yaml, CANCEL, statement_timeout, transactions in ctl, and progress.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

endless='select count(*) from generate_series(1, 1000000000000) g where g % 7 = 9'

is_running() { t grep -qF "$1" db/status.yaml; }
is_idle() { is_running 'running: []'; }
cancel_it() { ctl "CANCEL $(t awk '/ id: / { print $NF }' db/status.yaml);"; }

@test "status.yaml shows the version, the settings and the memory" {
    ctl "set threads = 1; set statement_timeout = '90s';"
    local status part
    status=$(t cat db/status.yaml | tr -d "\"'")
    for part in "version: $(colfs --version | cut -d' ' -f2)" 'threads: 1' 'statement_timeout: 90s' \
        'used_bytes: ' 'running: []'; do
        contains "$status" "$part"
    done
}

@test "CANCEL stops a query, a stream, a statement and one that runs after its close" {
    query slow "$endless"
    local script
    for script in 'cat db/results/slow.csv' 'cat db/results/slow/stream.csv' \
        "echo 'create table c as $endless;' > db/ctl" "$COLFS sql db '$endless'"; do
        start bash -c "$script" 2>err
        eventually is_running rows_done
        cancel_it
        ends_with 1 "$started"
        grep -qi cancel err
        eventually is_idle
    done
    ctl "create table c as $endless"
    eventually is_running 'create table c'
    cancel_it
    same "$(t ls db/tables)" ''
    fails_with 'Invalid argument' 'echo "cancel 1;" > db/ctl'
    logged 'nothing is running with the id 1'
    fails_with 'takes one id' '$COLFS sql db "cancel me 1"'
}

@test "CANCEL stops a load, and the old table stays" {
    put tables/t.csv n 1
    mkfifo pipe
    start bash -c 'cat pipe > db/tables/t.csv' 2>err
    exec 5>pipe
    printf 'n\n2\n' >&5
    eventually is_running 'kind: load'
    cancel_it
    exec 5>&-
    ends_with 1 "$started"
    holds tables/t.csv n 1
}

@test "statement_timeout holds wherever SQL runs, and a query can only lower it" {
    query slow "set statement_timeout = 30; $endless"
    fails_with 'timed out' 'cat db/results/slow.csv'
    contains "$(t cat db/results/slow/error)" statement_timeout
    ctl "set statement_timeout = '40ms';"
    query slow "$endless"
    fails_with 'timed out' 'cat db/results/slow/stream.csv'
    fails_with 'timed out' "echo 'create table c as $endless;' > db/ctl"
    fails_with statement_timeout "\$COLFS sql db '$endless'"
    fails_with 'cannot raise' "\$COLFS sql db \"set statement_timeout = '1s'\""
    fails_with 'cannot raise' "\$COLFS sql db 'set statement_timeout = 0'"
    fails_with 'cannot be' "\$COLFS sql db \"set statement_timeout = 'soon'\""
    unmount_db
    fails_with statement_timeout "\$COLFS sql --set statement_timeout=30ms db '$endless'"
}

@test "a transaction on one descriptor is atomic, and is rolled back if left open" {
    put tables/t.csv n 1
    same "$(shell 'exec 5>db/ctl; echo "begin; insert into t values (2);" >&5; cat db/tables/t.csv
        echo "delete from t where n = 1; commit;" >&5; cat db/tables/t.csv' | xargs)" 'n 1 n 2'
    ctl 'begin; insert into t values (3); commit'
    same "$(t cat db/log)" ''
    ctl 'begin; delete from t;'
    holds tables/t.csv n 2 3
    logged 'left open, and was rolled back'
    fails_with 'Invalid argument' 'echo "begin; delete from t; select nope; commit;" > db/ctl'
    holds tables/t.csv n 2 3
}

@test "colfs sql shows progress on a terminal only, mounted or not" {
    local sql="set statement_timeout = 600; $endless"
    contains "$(on_terminal "$COLFS sql db '$sql'")" ' rows, 0.'
    unmount_db
    contains "$(on_terminal "$COLFS sql db '$sql'")" ' rows, 0.'
    same "$(colfs sql db "$sql" 2>&1 | grep -c ' rows, ')" 0
}
