#!/usr/bin/env bats
# What only --engine has: other clients, other types, more servers, and servers that go away.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load ../mount/helper

on_server() { t psql -XqAt -v ON_ERROR_STOP=1 "$(<engine)" -c "$1"; }
server() { "$BATS_TEST_DIRNAME/server" "$1" "$COLFS_SERVERS/${2:-main}"; }
is_running() {
    [[ $(on_server "select count(*) from pg_stat_activity
        where state = 'active' and query like '%$1%' and pid <> pg_backend_pid()") != 0 ]]
}
has_stopped() { ! is_running "$1"; }

@test "another client's change shows at once, and an unchanged result is kept" {
    put tables/t.csv n 1
    query q 'select sum(n) as n from t'
    holds results/q.csv n 1
    on_server 'insert into t values (2)'
    holds results/q.csv n 3
    holds tables/t.csv n 1 2
    same "$(t stat -c %y db/results/q.csv)" "$(t stat -c %y db/results/q.csv)"
    contains "$(t cat db/results/q/plan)" 'Seq Scan on t'
}

@test "a failure is kept for two seconds from when it happens, however often it is read" {
    query q 'select n from t'
    start_ms=$(date +%s%3N)
    shell 'until [[ $(grep -c q.sql db/log) == 2 ]]; do cat db/results/q.csv; sleep 0.05; done 2>errors'
    (($(date +%s%3N) - start_ms >= 2000))
    on_server 'create table t as select 1 as n'
    eventually holds results/q.csv n 1
}

@test "every type goes there and back, and Parquet keeps them" {
    "$COLFS_PROGRAM" sql small "create table t (b boolean, s smallint, i integer, l bigint, r real,
        d double precision, n numeric(38,7), m numeric(5,2), v varchar(5), x text, y bytea, a date,
        e time, p timestamp, z timestamptz, w interval);
        insert into t values (true, -3, 4, -9223372036854775808, 0.1, 1e-300,
        -9999999999999999999999999999999.9999999, 0.01, 'é', E'a\\t\\\\.\\n', '\\x00ff', '0001-01-01',
        '23:59:59.999999', '9999-12-31 01:02:03.5', '1969-12-31 23:00+01', '1 mon -2 days 3 s');
        insert into t (m, x) values (0, ''), (-100.5, null)"
    "$COLFS_PROGRAM" sql small --format parquet 'select * from t' >t.parquet
    "$COLFS_PROGRAM" sql small 'select * from t' >t.csv
    t cp t.parquet db/tables/
    t cmp db/tables/t.csv t.csv
    same "$(on_server 'select pg_typeof(w), n, m, a, z, w from t limit 1')" \
        'interval|-9999999999999999999999999999999.9999999|0.01|0001-01-01|1969-12-31 22:00:00+00|1 mon -2 days +00:00:03'
    contains "$(t cat db/tables/t/schema.yaml)" 'numeric(38,7)'

    # An array makes rows travel as text, both ways.
    on_server 'create table u (like t); alter table u add k int[]'
    t cp t.csv db/tables/u.csv
    same "$(on_server 'select count(*) from t join u on u::text = replace(t::text, $$)$$, $$,)$$)')" 3
    colfs sql db 'select t.*, null::int[] as k from t' | cmp - db/tables/u.csv
}

@test "types that colfs lacks are exact text, and values out of range are errors" {
    on_server "create table t (n numeric, u uuid, j jsonb, c char(3), p timestamp(0))"
    put tables/t.csv n,u,j,c,p '1.50,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,[1],a,' -0.00001,,,, NaN,,,, 1e40,,,,
    holds tables/t.csv n,u,j,c,p '1.50,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,[1],"a  ",' -0.00001,,,, NaN,,,, \
        10000000000000000000000000000000000000000,,,,
    t cat db/tables/t/stream.csv | cmp - db/tables/t.csv
    echo $'p\n2020-01-01 00:00:00.5' >round.csv
    fails_with 'Invalid argument' 'cp round.csv db/tables/t.csv'
    logged 'would round'
    query sum 'select sum(n) as n from t where n < 2'
    contains "$(t cat db/results/sum.json)" 1.49999\}
    query far "select 'infinity'::date as d"
    contains "$(t cat db/results/far/error)" 'column "d": a value is outside'
}

@test "names are quoted, match in any case, and are never cut" {
    put 'tables/A "b'\''\.csv' 'Zip Code,Total' 1,2
    holds 'tables/A "b'\''\.csv' 'Zip Code,Total' 1,2
    put tables/Trips.csv Station 7
    query Busy 'select trips.station from trips'
    query q 'with x as (select 1 as k) select station + k as n from busy, x'
    holds results/q.csv n 8
    long=$(printf 'n%.0s' {1..64})
    fails_with 'at most 63 bytes' "echo a | \$COLFS load db --format csv --table $long -"
    fails_with 'at most 63 bytes' "echo $long | \$COLFS load db --format csv --table t -"
    fails_with 'at most 63 bytes' "\$COLFS sql db 'create table $long (n int)'"
    same "$(on_server "select count(*) from pg_class where relname ~ '^(nnn|colfs_load)'")" 0
}

@test "appends widen an inferred table, and its text stays text" {
    put tables/t.csv n,s,e 1,a,
    shell 'echo 2.5,1.50,7 >> db/tables/t.csv'
    holds tables/t.csv n,s,e 1.0,a, 2.5,1.50,7
    same "$(on_server 'select pg_typeof(s), pg_typeof(e) from t limit 1')" 'text|bigint'
}

@test "a replace keeps the server's declaration, and it and a drop leave a way back" {
    on_server 'create table t (n int primary key); insert into t values (1);
        create view v as select n * 2 as n from t'
    put tables/t.csv n 2
    holds tables/v.csv n 4
    printf 'n\n3\n3\n' >twice.csv
    fails_with 'Invalid argument' 'cp twice.csv db/tables/t.csv'
    logged 'duplicate key'
    fails_with 'busy' 'echo "drop table t;" > db/ctl'
    ctl 'drop view v; drop table t;'
    same "$(t ls db/tables)" ''
    same "$(on_server "select count(*) from pg_tables where schemaname ~ '^colfs_trash_'")" 2
}

@test "a query file cannot change data, even through a function" {
    on_server 'create table t (n int);
        create function f() returns int language sql as $$insert into t values (1) returning n$$'
    query a 'select f()'
    query b 'with d as (insert into t values (1) returning n) select * from d'
    query c 'set transaction_read_only = off; select f()'
    for name in a b c; do run ! t cat "db/results/$name.csv"; done
    holds tables/t.csv n
}

@test "Ctrl-C and a timeout stop the query on the server" {
    query q 'select pg_sleep(600)::text'
    start cat db/results/q.csv
    eventually is_running pg_sleep
    kill -INT "$started"
    ends_with 130 "$started"
    eventually has_stopped pg_sleep
    query q "set statement_timeout = '50ms'; select pg_sleep(600)::text"
    fails_with 'timed out' 'cat db/results/q.csv'
    eventually has_stopped pg_sleep
    query q 'set scan_quota = 5; select 1'
    fails_with 'not supported' 'cat db/results/q.csv'
}

@test "a table sharded over two servers is loaded, read and replaced" {
    server start second
    for shard in main second; do
        psql -Xq -h "$COLFS_SERVERS/$shard" -U colfs postgres -c 'create table shard (n int, word text)'
    done
    on_server "create extension postgres_fdw; create table t (n int, word text) partition by hash (n)"
    remainder=0
    for shard in main second; do
        on_server "create server $shard foreign data wrapper postgres_fdw
                options (host '$COLFS_SERVERS/$shard', dbname 'postgres');
            create user mapping for colfs server $shard options (user 'colfs');
            create foreign table t_$shard partition of t
                for values with (modulus 2, remainder $((remainder++))) server $shard
                options (table_name 'shard')"
    done
    put tables/t.csv n,word 0,old
    numbers 500 >t.csv
    t cp t.csv db/tables/
    same "$(t ls db/tables)" t
    t sort -n db/tables/t.csv | cmp - t.csv
    query q 'select count(*) as n from t where n > 0'
    holds results/q.csv n 500

    # The first server cannot know of this change.
    left=$(psql -XqAt -h "$COLFS_SERVERS/second" -U colfs postgres \
        -c 'with d as (delete from shard returning n) select 500 - count(*) from d')
    ((left > 0 && left < 500))
    eventually holds results/q.csv n "$left"
    server crash second
    t touch db/queries/q.sql
    run ! t cat db/results/q.csv
}

@test "a server that dies in a query or a load leaves no part of either, and is found again" {
    on_server 'create table t (n int, word text); insert into t values (0, $$old$$);
        create function stall() returns trigger language plpgsql as
            $$begin perform pg_sleep(600) where new.n = 1500; return new; end$$;
        create trigger stall before insert on t for each row execute function stall()'
    numbers 2000 >t.csv
    query q 'select n, pg_sleep(case n when 90000 then 600 end)::text from generate_series(1, 90000) n'
    start bash -c 'exec cat db/results/q.csv >whole 2>/dev/null'
    reader=$started
    start bash -c 'exec cp t.csv db/tables/ 2>/dev/null'
    eventually is_running generate_series
    eventually is_running 'from stdin'
    server crash
    ends_with 1 "$reader"
    ends_with 1 "$started"
    [[ ! -s whole ]]
    logged 'the connection to the server was lost'
    fails_with 'Connection refused' 'ls db/tables'
    server start
    holds tables/t.csv n,word 0,old
}

@test "statements after a lost BEGIN do not run outside it" {
    put tables/t.csv n 1
    exec 5>db/ctl
    echo 'begin; insert into t values (2);' >&5
    on_server "select pg_terminate_backend(pid, 10000) from pg_stat_activity
        where state = 'idle in transaction'"
    run ! shell 'echo "insert into t values (3);" >&5'
    exec 5>&-
    holds tables/t.csv n 1
}

@test "a password is shown nowhere" {
    unmount_db
    address=$(sed 's/colfs@/colfs:hunter2@/' engine)
    COLFS=$COLFS_PROGRAM mount_db --engine "$address"
    run ! grep -a hunter2 "/proc/$daemon/cmdline" /proc/mounts db/log
    for bad in "${address/hunter2/a@hunter2}" "${address/hunter2/hunter2/a}" \
        "${address/hunter2/hunter2%}" "${address}_missing"; do
        run ! t "$COLFS_PROGRAM" sql --engine "$bad" other 'select 1'
        [[ $output == colfs:* && $output != *hunter2* ]]
    done
}

# These stand-ins show what is sent, not that the real servers take it.
@test "tables are distributed on what looks like Citus, and columnar on what looks like Greenplum" {
    unmount_db
    on_server 'create table calls (name text); create function create_distributed_table(regclass, text)
        returns void language sql as $$insert into calls values ($2)$$'
    printf 'a,b,c\n1,1,1\n1,2,2\n1,2,\n' >t.csv
    colfs load db t.csv
    same "$(on_server 'table calls')" b
    on_server 'create table gp_segment_configuration (dbid int)'
    run ! colfs load db t.csv
    grep -F 'with (appendoptimized = true, orientation = column, compresstype = zstd) distributed randomly' \
        "$COLFS_SERVERS/main/log"
}

@test "mv, rm, restoring, slices and stats.yaml work on the server's tables" {
    put tables/t.csv N,s 1,a 2,b
    holds tables/t/s=b/data.csv N,s 2,b
    contains "$(t cat db/tables/t/stats.yaml)" 'rows: 2'
    t mv db/tables/t db/tables/u
    t rm -r db/tables/u
    shell 'mv db/trash/u@* db/tables/w'
    holds tables/w.csv N,s 1,a 2,b
    same "$(t ls db/trash)" ''
}

@test "a server that hangs holds up only the files that need it, and Ctrl-C ends each wait" {
    put tables/t.csv n 1
    query q 'table t'
    holds results/q.csv n 1
    waiting=()
    server freeze
    for command in 'ls db/tables' 'stat db/trash/t' 'cat db/results/q.csv' 'cat db/results/q/plan'; do
        start bash -c "exec $command"
        eventually is_waiting "$started"
        waiting+=("$started")
    done
    query r 'select 2'
    holds queries/r.sql 'select 2'
    t rm db/queries/q.sql
    contains "$(t cat db/status.yaml)" version
    for pid in "${waiting[@]}"; do
        kill -INT "$pid"
        ends_with 130 "$pid"
    done
    server thaw
    holds tables/t.csv n 1
}

@test "a query on a server that hangs can be cancelled" {
    query q 'select pg_sleep(600)::text'
    start bash -c 'exec cat db/results/q.csv 2>failure'
    eventually is_running pg_sleep
    server freeze
    ctl "cancel $(t sed -n 's/^- id: //p' db/status.yaml);"
    ends_with 1 "$started"
    server thaw
    contains "$(<failure)" canceled
}

has_three_rows() { [[ $(t sort db/tables/a.csv) == $'1\n2\n3\nn' ]]; }

@test "an append that waits for its table holds up no other, nor the transaction that it waits for" {
    put tables/a.csv n 1
    put tables/b.csv n 1
    exec 5>db/ctl
    echo 'begin; lock table a in exclusive mode;' >&5
    start bash -c 'exec >>db/tables/a.csv; echo 2; exec sleep 600'
    eventually is_running 'from stdin'
    start bash -c 'exec >>db/tables/b.csv; echo 2; exec sleep 600'
    eventually holds tables/b.csv n 1 2
    ctl 'insert into a values (3)'
    shell 'echo "commit;" >&5'
    exec 5>&-
    eventually has_three_rows
}

@test "writes to other tables leave a table's inode number, which cp compares" {
    put tables/t.csv n 1
    before=$(t stat -c %i db/tables/t.csv)
    on_server 'create table other (n int)'
    same "$(t stat -c %i db/tables/t.csv)" "$before"
}

@test "mv from another file system keeps the server's declaration" {
    on_server 'create table t (n smallint primary key)'
    printf 'n\n7\n' >t.csv
    t mv t.csv db/tables/
    same "$(on_server 'select pg_typeof(n), n from t')" 'smallint|7'
}

@test "rows come back from the trash into the server's declaration, and can be purged" {
    on_server 'create table t (n int primary key); insert into t values (1)'
    put tables/t.csv n 2
    shell 'mv db/trash/t@* db/tables/t'
    holds tables/t.csv n 1
    run ! on_server 'insert into t values (1)'
    same "$(t cat db/trash/t@*/data.csv)" $'n\n2'
    shell 'rm -r db/trash/t@*'
    same "$(on_server "select count(*) from pg_namespace where nspname ~ '^colfs_trash_'")" 0
}
