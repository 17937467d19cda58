#!/usr/bin/env bats
# queries/ as an ordinary directory.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

is_in_store() { grep -qs "$2" "store/queries/$1"; }

setup() {
    enter_test_directory
    mount_db --data store
    query q 'select 1 as x'
}

@test "only NAME.sql files have results" {
    put queries/notes.txt hello
    put queries/.q.sql.swp junk
    put queries/.hidden.sql 'select 1'
    query 'a b.c' 'select 2 as y'
    same "$(t ls -A db/queries | xargs -d '\n')" '.hidden.sql .q.sql.swp a b.c.sql notes.txt q.sql'
    same "$(t ls -A db/results)" $'a b.c\nq'
    holds 'results/a b.c.csv' y 2
}

@test "sed -i, >>, mv, cp -p and rm work, and results follow" {
    t sed -i 's/1/2/' db/queries/q.sql
    holds results/q.csv x 2
    shell 'echo ", 3 as y" >> db/queries/q.sql'
    holds results/q.csv x,y 2,3
    t mv db/queries/q.sql db/queries/r.sql
    holds results/r.csv x,y 2,3
    fails_with 'No such file' 'cat db/results/q.csv'
    echo 'select 4 as z' >s.sql
    chmod 640 s.sql
    touch -d '2020-01-02 03:04:05' s.sql
    t cp -p s.sql db/queries/
    t mv db/queries/s.sql db/queries/r.sql
    holds results/r.csv z 4
    same "$(t stat -c '%a %Y %s' db/queries/r.sql)" "$(stat -c '%a %Y %s' s.sql)"
    t rm db/queries/r.sql
    same "$(t find db/queries db/results -mindepth 1)" ''
}

@test "an editor's ways of saving work" {
    shell 'cd db/queries; mv q.sql q.sql~; echo "select 2 as x" > q.sql; sync q.sql; rm q.sql~'
    holds results/q.csv x 2
    printf 3 | t dd status=none of=db/queries/q.sql bs=1 seek=7 conv=notrunc
    holds results/q.csv x 3
    t truncate -s 12 db/queries/q.sql
    contains "$(t cat db/results/q/error)" 'syntax'
}

@test "a half-written file is not used" {
    same "$(shell '
        exec 5>db/queries/q.sql 6>db/queries/new.sql
        echo "select 2" >&5; echo "select 2" >&6
        cat db/queries/q.sql db/results/q.csv; ls db/results
        echo "+ 3 as y" >&5; exec 5>&-
        cat db/results/q.csv' | xargs)" 'select 2 x 1 q y 5'
}

@test "a removed file can still be read and written through its descriptor" {
    same "$(shell 'exec 5<db/queries/q.sql 6>>db/queries/q.sql; rm db/queries/q.sql; echo more >&6; cat <&5')" \
        $'select 1 as x\nmore'
    same "$(t ls db/results)" ''
}

@test "files, modes, times, renames and removals outlast an unmount" {
    query gone 'select 2'
    query old 'select 3 as x'
    t sync db/queries
    shell 'cd db/queries; rm gone.sql; mv old.sql new.sql; chmod 600 q.sql; touch -d @1000 q.sql; : > empty'
    unmount_db
    mount_db --data store
    same "$(t ls db/queries | xargs)" 'empty new.sql q.sql'
    same "$(t stat -c '%a %Y' db/queries/q.sql)" '600 1000'
    holds results/new.csv x 3
}

@test "a file is synced by itself, and at once by fsync" {
    eventually is_in_store q.sql 'select 1'
    echo 'select 2 as x' | t dd status=none of=db/queries/r.sql conv=fsync
    crash
    mount_db --data store
    holds results/q.csv x 1
    holds results/r.csv x 2
}

@test "a failed sync fails fsync, and is made up for later" {
    mkdir -p store/queries/r.sql/obstacle
    fails_with 'Is a directory' 'echo "select 2 as x" | dd of=db/queries/r.sql conv=fsync'
    logged 'saving "r.sql" in the store'
    rm -r store/queries/r.sql
    unmount_db
    is_in_store r.sql 'select 2'
}

@test "a file past the limit, a long name and a directory are refused" {
    fails_with 'File too large' 'head -c 17M /dev/zero > db/queries/big'
    fails_with 'File name too long' ': > db/queries/$(printf %0256d 0)'
    fails_with 'not permitted' 'mkdir db/queries/sub'
    fails_with 'not permitted' 'mv db/queries/q.sql db/tables/q.csv'
    holds results/q.csv x 1
}

@test "a saved query is a view, and the results that use it follow it" {
    query middle $'set threads = 1;\nselect x + 10 as y from Q;'
    query top 'select y from middle'
    holds results/top.csv y 11
    query q 'select 2 as x'
    holds results/top.csv y 12

    t mv db/queries/q.sql db/queries/r.sql
    fails_with 'Invalid argument' 'cat db/results/top.csv'
    t grep -F 'column 15: view "middle": line 2, column 25: table "Q" does not' db/results/top/error
    t mv db/queries/r.sql db/queries/q.sql
    holds results/top.csv y 12

    shell 'printf "x\n5\n" > db/tables/q.csv'
    holds results/top.csv y 15
    query middle 'select * from top'
    t grep -F 'is part of a cycle' db/results/top/error
    query middle 'select 1 as y; select 2'
    t grep -F 'only one statement' db/results/top/error
    query middle 'drop table q'
    t grep -F 'view "middle": its file is not a SELECT' db/results/top/error
}

@test "CREATE VIEW and DROP VIEW save and remove query files" {
    shell 'echo "create view v as select x + 1 as y from q;" > db/ctl'
    is_in_store v.sql 'from q'
    holds queries/v.sql 'select x + 1 as y from q'
    holds results/v.csv y 2
    shell 'echo "create or replace view V as select 7 as z;" > db/ctl'
    holds queries/v.sql 'select 7 as z'
    holds results/v.csv z 7
    shell 'echo "drop view v;" > db/ctl'
    fails_with 'No such file' 'cat db/queries/v.sql'

    t "$COLFS" unmount db
    t "$COLFS" sql --data store db 'create view w (n) as select x * 3 from q; drop view if exists v'
    same "$(t "$COLFS" sql --data store db 'select * from w')" $'n\n3'
    mount_db --data store
    holds results/w.csv n 3
}

@test "a query file with a second statement runs neither" {
    put tables/kept.csv n 1
    query two 'select 1; drop table kept'
    fails_with 'Invalid argument' 'cat db/results/two.csv'
    contains "$(t cat db/results/two/error)" 'column 11: a query file holds one SELECT'
    holds tables/kept.csv n 1
}
