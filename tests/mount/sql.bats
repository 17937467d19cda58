#!/usr/bin/env bats
# colfs sql, which behaves alike whether or not the database is mounted.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

# both_ways FUNCTION
both_ways() {
    put tables/t.csv n,s 1,a 2,b
    "$1"
    put tables/t.csv n,s 1,a 2,b
    unmount_db
    "$1"
}

takes_any_source() {
    same "$(colfs sql db 'select s from t order by n desc')" $'s\nb\na'
    same "$(colfs sql db $'-- comment\nselect 1 as x; select 2 as y;')" $'x\n1\ny\n2'
    same "$(echo 'insert into t values (3); select sum(n) as n from t' | colfs sql db)" $'n\n6'
    same "$(colfs sql db '')" ''
    same "$({ echo 'insert into t values (0)' && seq -f ', (%g)' 20000 && echo '; select count(*) from t'; } |
        colfs sql db)" $'count\n20004'
}

@test "SQL comes from the argument or standard input" { both_ways takes_any_source; }

chooses_format() {
    aligned=$(colfs sql db --format txt 'select * from t')
    [[ $aligned != *,* ]]
    same "$(on_terminal '$COLFS sql db "select * from t"')" "$aligned"
    same "$(on_terminal '$COLFS sql --format csv db "select n from t"')" $'n\n1\n2'
    fails_with 'the format "docx" is not supported' '$COLFS sql --format docx db "select 1"'
}

@test "a terminal gets an aligned table, and --format chooses" { both_ways chooses_format; }

gives_exit_status() {
    run -0 colfs sql --exit-status db 'select n from t'
    run -1 colfs sql --exit-status db 'select n from t where n > 5'
    run -0 colfs sql db 'select n from t where n > 5'
    run -2 colfs sql --exit-status db 'select nothing from t'
    run -1 colfs sql db 'select nothing from t'
}

@test "--exit-status tells rows from none and from an error" { both_ways gives_exit_status; }

stops_at_error() {
    fails_with 'colfs: line 2, column 13' '$COLFS sql db "insert into t values (3);
drop table  nowhere; drop table t;"'
    same "$(colfs sql db 'select count(*) from t')" $'count\n3'
    fails_with 'division by zero' '$COLFS sql db "select 1 / (n - 2) from t"'
    fails_with 'No space left' '$COLFS sql db "select 1" > /dev/full'
    same "$(on_terminal '$COLFS sql db "select nothing"' | wc -l)" 1
}

@test "an error is printed once, and stops the rest" { both_ways stops_at_error; }

streams_results() {
    colfs sql db 'select * from big' | cmp - big.csv
    same "$(colfs sql db 'select n from big' | head -n 2)" $'n\n1'
}

@test "a large result is streamed" {
    load_big
    both_ways streams_results
}

@test "SET stays within the connection" {
    query q "set memory_limit = '200MB'; select 1 as x"
    colfs sql db "set memory_limit = '100MB'"
    holds results/q.csv x 1
    fails_with 'is mounted, and has its settings' '$COLFS sql --set threads=1 db "select 1"'
}

@test "a statement that was never finished does not run" {
    put tables/t.csv n 1
    mkfifo input
    start bash -c 'exec $COLFS sql db <input >output'
    exec 5>input
    echo 'select 1; drop table t' >&5
    eventually test -s output
    kill -INT "$started"
    ends_with 130 "$started"
    exec 5>&-
    holds tables/t.csv n 1
}

@test "a database that colfs sql made can be mounted" {
    unmount_db
    rm -r db
    colfs sql db 'create table t (n int); insert into t values (7)'
    mount_db
    holds tables/t.csv n 7
}
