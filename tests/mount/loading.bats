#!/usr/bin/env bats
# Appending with >>, the loadable formats, and colfs load.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

setup() {
    enter_test_directory
    mount_db
    put tables/t.csv n,s 1,a
}

has_rows() { [[ $(t tail -n +2 db/tables/t.csv | wc -l) == "$1" ]]; }

@test ">> adds rows, and a bad line fails its write" {
    shell 'echo 2,b >> db/tables/t.csv; printf "s,n\nc,3\n" >> db/tables/t.csv'
    shell 'printf 4,d >> db/tables/t.csv'
    fails_with 'Invalid argument' 'echo x,e >> db/tables/t.csv'
    logged '"x" does not fit bigint; 0 rows of this append were kept'
    holds tables/t.csv n,s 1,a 2,b 3,c 4,d
    shell 'echo a,b >> db/tables/new.csv; echo 1,2024-01-01 >> db/tables/new.csv'
    same "$(colfs sql db 'select a + 1 as a, b + 1 as b from new')" $'a,b\n2,2024-01-02'
}

@test "rows arrive while the file stays open, and a killed writer leaves no half row" {
    start bash -c 'exec >> db/tables/t.csv; printf "2,b\n3,hal"; exec sleep 60'
    eventually has_rows 2
    kill -KILL "$started"
    ends_with 137 "$started"
    holds tables/t.csv n,s 1,a 2,b
    logged 'a writer was killed'
}

@test "many writers append at once, and a crash loses none of their rows" {
    shell 'for w in {1..8}; do
        for i in {1..25}; do echo "$i,w$w" >> db/tables/t.csv; done &
    done; wait'
    crash
    mount_db
    same "$(colfs sql db 'select count(*) as rows, sum(n) as total from t')" $'rows,total\n201,2601'
}

@test "compressed files load, and one that is cut short or expands too far does not" {
    printf '{"n":5}\n' | gzip > t.JSONL.gz
    shell 'cp t.JSONL.gz db/tables/ && stat db/tables/t.JSONL.gz'
    holds tables/t.csv n 5
    fails_with 'Invalid argument' 'head -c -3 t.JSONL.gz > cut && cp cut db/tables/t.jsonl.gz'
    logged 'cut short'
    yes "$(printf 'x%.0s' {1..4095})" | head -c 400M | zstd -q --single-thread > bomb.csv.zst
    fails_with 'expands to more than' '$COLFS load db bomb.csv.zst --table t'
    holds tables/t.csv n 5
}

@test "a compressed name is write-only, and the usual tools can write it" {
    local tool n=0
    for tool in 'cp -p' 'rsync -a' 'rsync -a --inplace' mv; do
        n=$((n + 1))
        printf 'n\n%d\n' $n | gzip >z.csv.gz
        shell "$tool z.csv.gz db/tables/" </dev/null
        holds tables/z.csv n $n
    done
    same "$(t stat -c '%A %s' db/tables/z.csv.gz)" '--w------- 0'
    fails_with 'Permission denied' 'cat db/tables/z.csv.gz'
    fails_with 'Permission denied' 'tar cf z.tar db/tables/z.csv.gz'
    fails_with 'Permission denied' 'mv db/tables/z.csv.gz .'
    holds tables/z.ndjson '{"n":4}'
    t rm db/tables/z.csv.gz
    fails_with 'No such file' 'stat db/tables/z'
}

@test "a table's TSV and JSON load back equal" {
    ctl "insert into t values (2, e'tab\\tline\\nback\\\\n \"q\"'), (null, '\"x');"
    for format in tsv json jsonl; do
        shell "cat db/tables/t.$format > copy.$format && cp copy.$format db/tables/"
        t cmp db/tables/t.csv db/tables/copy.csv
    done
}

@test "colfs load takes overrides, mounted or not, and appends all or nothing" {
    printf 'by caf\xe9\n007:03/04/2025:-\n' > odd.txt
    for _ in mounted unmounted; do
        colfs load db odd.txt --table o --skip 1 --no-header --delimiter : --null - \
            --date-order mdy --encoding latin1 --type c1=integer 2> notes
        contains "$(cat notes)" 'odd.txt: note: skipped 1 line'
        echo '8:01/02/2025:x' | colfs load db - --table o --append
        fails_with 'line 2, column "c1"' 'printf "9::\nx::\n" | $COLFS load db - --table o --append'
        fails_with 'the file is empty' '$COLFS load db - --table o < /dev/null'
        fails_with 'is no type' '$COLFS load db odd.txt --type "a=int) from t --"'
        same "$(colfs sql db 'select * from o')" $'c1,c2,c3\n7,2025-03-04,\n8,2025-01-02,x'
        ! is_mounted || unmount_db
    done
}

@test "fsync commits an append's whole rows, and does not publish a replace" {
    run -137 t perl -MIO::Handle -e 'open A, ">>db/tables/t.csv"; open R, ">db/tables/new.csv";
        syswrite A, "2,b\n3,hal"; syswrite R, "n\n1\n"; A->sync && R->sync or die;
        open T, "db/tables/t.csv"; syswrite STDOUT, join "", <T>; kill 9, $$'
    same "$output" $'n,s\n1,a\n2,b'
    same "$(t ls db/tables)" t
}

@test "a replace keeps the defaults and the keys of a declared table" {
    ctl "create table k (id int primary key, s text default 'none');"
    put tables/k.csv id,s 1,a
    printf 'id,s\n2,a\n2,b\n' >twice.csv
    fails_with 'Invalid argument' 'cp twice.csv db/tables/k.csv'
    logged 'two rows have id = 2'
    ctl 'insert into k (id) values (2);'
    holds tables/k.csv id,s 1,a 2,none
}

@test "colfs load refuses an option that it cannot follow, and loads nothing" {
    printf 'n,s\n2,b\n' >t.csv
    fails_with 'one ASCII character' '$COLFS load --delimiter ab db t.csv'
    fails_with 'a number of lines' '$COLFS load --skip x db t.csv'
    fails_with 'unknown encoding' '$COLFS load --encoding none db t.csv'
    fails_with 'COLUMN=TYPE' '$COLFS load --type n db t.csv'
    fails_with 'has that column as bigint' '$COLFS load --append --type n=date db t.csv'
    holds tables/t.csv n,s 1,a
}
