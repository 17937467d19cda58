#!/usr/bin/env bats
# Who may enter, read and change. The second user is `nobody`, so these tests must run as root.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

GROUP=4242

setup() {
    enter_test_directory
    chmod o+x "$BATS_RUN_TMPDIR" "${BATS_TEST_TMPDIR%/*}" .
    cp "$COLFS" colfs
    mkdir -m 777 open
}

as() { t setpriv --reuid=nobody --regid=65534 "$1" bash -c "$2"; }
member() { as --groups=$GROUP "$1"; }
stranger() { as --clear-groups "$1"; }

# refused member|stranger SCRIPT
refused() {
    run "$@"
    ((status)) || { echo "succeeded: $2" >&2 && return 1; }
    [[ $output =~ Permission\ denied|not\ permitted|only\ the\ database ]] || same "$output" refusal
}

fill() {
    put tables/t.csv n 0
    put tables/t.csv n 1
    query mine 'select n from t'
}

keeps_out() {
    local script
    for script in 'ls db' 'cat db/tables/t.csv' 'cat db/log' './colfs sql db "select 1"' \
        './colfs backup db open/copy' 'echo "select 1" > db/queries/q.sql'; do
        refused "$1" "$script"
    done
}

@test "a mount is private by default, and so is its store" {
    mount_db -o gid=$GROUP
    fill
    keeps_out member
    unmount_db
    refused member './colfs sql db "select * from t"'
    refused member 'ls db/colfs-store'
}

@test "with allow_other the group reads and queries, and others stay out" {
    mount_db -o allow_other,gid=$GROUP
    fill
    keeps_out stranger
    same "$(member 'cat db/tables/t.csv db/tables/t/n=1/columns/n db/results/mine.csv' | xargs)" \
        'n 1 1 n 1'
    same "$(member './colfs sql db "set threads = 1; begin; select n + 1 as m from t; commit"' | xargs)" \
        'm 2'
    same "$(member 'cd db; echo "select 3 as k" > queries/theirs.sql
        sed -i s/3/4/ queries/theirs.sql; cat results/theirs.csv' 2>&1 | xargs)" 'k 4'
    member './colfs backup db open/copy'
    same "$(stat -c %U open/copy/colfs-store/tables/* | sort -u)" nobody
    refused member './colfs backup db closed'
    [[ ! -e closed ]]
    unmount_db
    mount_db -o allow_other,gid=$GROUP
    member 'rm db/queries/theirs.sql'
}

@test "only the owner changes data, settings and the owner's queries" {
    mount_db -o allow_other,gid=$GROUP
    fill
    printf 'n\n2\n' >t.csv
    local script sql
    for script in 'cp t.csv db/tables/' 'cp t.csv db/tables/u.csv' 'echo 2 >> db/tables/t.csv' \
        'cp t.csv db/tables/t.csv.part' 'rm -rf db/tables/t' 'rm -f db/tables/t.csv' \
        'mv db/tables/t db/tables/u' 'rm -rf db/trash/*' 'mv db/trash/* db/tables/u' \
        'echo "set threads = 1;" > db/ctl' 'echo "drop table t;" 1<> db/ctl' './colfs load db t.csv' \
        'echo "select 2" > db/queries/mine.sql' 'rm -f db/queries/mine.sql' \
        'chmod 666 db/queries/mine.sql' 'cp t.csv db/queries/x; mv -f db/queries/{x,mine.sql}'; do
        refused member "$script"
    done
    for sql in 'insert into t values (2)' 'delete from t' 'create table u as select 1' vacuum \
        'begin; truncate t; commit' 'create view v as select 1' 'drop view mine'; do
        refused member "./colfs sql db '$sql'"
    done
    member 'echo "set threads = 77;" 1<> db/ctl'
    run -1 t grep 'threads: 77' db/status.yaml
    holds results/mine.csv n 1
    same "$(t ls db/tables)" t
    same "$(t cat db/trash/*/columns/n)" 0
}

@test "a member cannot cancel the owner's work" {
    mount_db -o allow_other,gid=$GROUP
    start "$COLFS" sql db 'select count(*) from generate_series(1, 1000000000000) g where g % 7 = 9'
    eventually t grep -q 'id: 1$' db/status.yaml
    refused member './colfs sql db "cancel 1"'
    ctl 'cancel 1;'
    ends_with 1 "$started"
}

@test "under ro the group queries, and nobody changes anything" {
    mount_db
    fill
    unmount_db
    mount_db -o ro,allow_other,gid=$GROUP
    same "$(member './colfs sql db "select * from mine"' | xargs)" 'n 1'
    fails_with 'Read-only' 'rm -r db/tables/t'
    fails_with 'Read-only' 'mv db/trash/* db/tables/u'
    fails_with 'read-only' '$COLFS sql db "delete from t"'
    colfs backup db copy
    keeps_out stranger
}
