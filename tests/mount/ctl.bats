#!/usr/bin/env bats
# Statements written to ctl.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

setup() {
    enter_test_directory
    mount_db
    ctl 'create table t (n integer not null, s text);'
}

@test "statements run at their semicolons, however the writes are cut" {
    shell "echo \"insert into t
        values (1, 'a;b'); -- no; end
        insert into t values (2, ''), (3, null);\" > db/ctl"
    echo "insert into t values (4, 'x');;" | t dd status=none bs=1 of=db/ctl
    holds tables/t.csv n,s '1,a;b' '2,""' 3, 4,x
    same "$(shell 'exec 5>>db/ctl; echo "drop table t;" >&5; ls db/tables')" ''
}

@test "a replace keeps declared types" {
    put tables/t.csv n,s 1,007
    contains "$(t cat db/tables/t/schema.yaml)" '{name: "n", type: integer, not_null: true}'
    holds tables/t.csv n,s 1,007
}

@test "an error fails the write, says where, and stops the rest" {
    fails_with 'Invalid argument' 'echo "insert into t values (1);
insert into t values (2); insert into nowhere values (3); insert into t values (4);
insert into t values (5);
insert into t values (6)" > db/ctl'
    holds tables/t.csv n,s 1, 2,
    logged 'ctl: line 2, column 39'
    contains "$(on_terminal 'echo "drop table nowhere;" > db/ctl')" 'colfs: ctl: '
}

@test "a last statement with no semicolon runs before the next command" {
    query q 'select count(*) as n from t'
    shell 'for i in {1..20}; do
        echo "insert into t values ($i)" > db/ctl
        { read -r; read -r got; } < db/results/q.csv
        [ "$got" = $i ] || exit 1
    done'
    contains "$(on_terminal 'echo "drop table nowhere" > db/ctl; ls db/tables')" 'nowhere'
    logged nowhere
}

@test "it is dropped if a writer was killed, or if it is a DELETE or UPDATE" {
    shell '{ sh -c "echo drop table t; kill \$\$"; } > db/ctl; true'
    logged 'was not run: a writer was killed'
    ctl '/* all? */ DELETE from t'
    logged 'was not run: a DELETE or UPDATE needs one'
    holds tables/t.csv n,s
}

@test "SET lasts until unmount, but stays within a descriptor that can read" {
    query q "set memory_limit = '200MB'; select 1 as x"
    shell "echo \"set memory_limit = '100MB';\" 1<>db/ctl"
    holds results/q.csv x 1
    ctl "set memory_limit = '100MB';"
    t touch db/queries/q.sql
    fails_with 'Invalid argument' 'cat db/results/q.csv'
    unmount_db
    mount_db
    holds results/q.csv x 1
}

@test "a descriptor that can read gets the rows of each SELECT" {
    same "$(shell 'exec 5<>db/ctl
        echo "select 1 as x;" >&5; cat <&5
        echo "select 2 as y;" >&5; cat <&5' | xargs)" 'x 1 y 2'
    fails_with 'busy' 'echo "select 1; drop table t;" 1<>db/ctl'
    holds tables/t.csv n,s
}

@test "SELECT with no reader and an endless statement are refused" {
    fails_with 'Invalid argument' 'echo "select 1;" > db/ctl'
    logged 'queries/NAME.sql'
    fails_with 'File too large' 'head -c 17M /dev/zero | tr "\0" x > db/ctl'
    same "$(t cat db/ctl)" ''
}
