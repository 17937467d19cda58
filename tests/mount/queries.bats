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
