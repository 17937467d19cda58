#!/usr/bin/env bats
# Reading tables, and what the tree refuses.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

@test "a table reads back the same by every name, with its exact size" {
    load_big
    for file in big.csv big/data.csv big/stream.csv; do
        t cmp big.csv "db/tables/$file"
    done
    same "$(t stat -c %s db/tables/big.csv db/tables/big/data.csv | uniq)" "$(stat -c %s big.csv)"
    same "$(t ls db/tables)" big
    same "$(t ls db/tables/big | xargs)" 'columns data.csv schema.yaml stats.yaml'
}

@test "tail, dd, tar and cp see the bytes that cat does" {
    load_big
    same "$(t tail -n 2 db/tables/big.csv)" "$(tail -n 2 big.csv)"
    for offset in 0 1 4095 1048575 2000001 "$(($(stat -c %s big.csv) - 5))" 99999999; do
        range=(status=none "iflag=skip_bytes,count_bytes" "skip=$offset" count=70001 bs=9999)
        same "$(t dd "${range[@]}" if=db/tables/big.csv | cksum)" "$(dd "${range[@]}" if=big.csv | cksum)"
    done
    t tar -C db -cSf all.tar tables
    tar -xOf all.tar tables/big/data.csv | cmp - big.csv
    t cp -r db/tables copy
    cmp copy/big/data.csv big.csv
    t cp db/tables/big.csv db/tables/twin.csv
    t cmp db/tables/twin.csv big.csv
}

@test "threads that share a descriptor read at their own offsets" {
    load_big
    t python3 - <<'PYTHON'
import os
from concurrent.futures import ThreadPoolExecutor

expected = open("big.csv", "rb").read()
fd = os.open("db/tables/big.csv", os.O_RDONLY)
offsets = range(len(expected), 0, -50021)
with ThreadPoolExecutor(4) as pool:
    for at, got in zip(offsets, pool.map(lambda at: os.pread(fd, 30000, at), offsets)):
        assert got == expected[at : at + 30000], at
PYTHON
}

@test "txt is aligned, and has an exact size too" {
    put tables/t.csv id,name 1,alpha 200,b
    t cat db/tables/t.txt >t.txt
    same "$(t stat -c %s db/tables/t/data.txt)" "$(stat -c %s t.txt)"
    same "$(awk '/alpha/ { print index($0, "alpha") }' t.txt)" "$(awk '/200/ { print index($0, "b") }' t.txt)"
}

@test "schema.yaml names the columns and their types" {
    put tables/t.csv 'id,no,day' '1,x,2024-02-29'
    schema=$(t cat db/tables/t/schema.yaml)
    contains "$schema" '{name: id, type: bigint}'
    contains "$schema" '{name: day, type: date}'
    [[ $schema =~ name:\ [\"\']no[\"\'] ]]
}

@test "a stream has no size and cannot seek" {
    put tables/t.csv a 1
    same "$(t stat -c %s db/tables/t/stream.csv)" 0
    fails_with 'Illegal seek' 'python3 -c "import os; os.lseek(0, 1, 0)" < db/tables/t/stream.csv'
}

@test "an open file keeps its content and size when its table is replaced or dropped" {
    put tables/t.csv a 1
    same "$(shell '
        exec 5<db/tables/t.csv
        printf "a\n22\n33\n" > db/tables/t.csv
        exec 6<db/tables/t/data.csv
        echo "drop table t;" > db/ctl
        stat -L -c %s /dev/fd/5 /dev/fd/6
        cat <&5; cat <&6' | xargs)" '4 8 a 1 a 22 33'
}

@test "a name keeps its inode number, in listings too" {
    put tables/t.csv a 1
    before=$(t stat -c %i db/tables/t/schema.yaml)
    put tables/t.csv a 2
    same "$(t stat -c %i db/tables/t/schema.yaml)" "$before"
    same "$(t find db/tables/t -name schema.yaml -printf %i)" "$before"
}

@test "odd names are percent-encoded, and paths are exact" {
    ctl $'create table "a/b" (x int); create table ".50%" (x int); create table "l1\nl2" (x int);'
    put 'tables/Größe "1".csv' x 1
    put 'tables/My%20File.csv' x 2
    put 'tables/a%2Fb.csv' x 3
    same "$(t ls db/tables)" $'%2E50%25\nGröße "1"\nMy%2520File\na%2Fb\nl1%0Al2'
    holds tables/l1%0Al2/data.csv x
    holds tables/%2E50%25.csv x
    holds tables/My%20File.csv x 2
    holds tables/My%2520File.csv x 2
    same "$(colfs sql db 'select x from "a/b"')" $'x\n3'
    fails_with 'No such file' 'cat db/tables/A%2FB.csv'
}

@test "a listed name wins over an unlisted one" {
    put tables/t.csv a 1
    ctl 'create table "t.csv" (b int);'
    holds tables/t.csv/data.csv b
    holds tables/t/data.csv a 1
}

@test "a listing longer than one request is whole" {
    shell 'for i in $(seq 600); do : > db/queries/a-name-that-is-rather-long-and-takes-room-$i.sql; done'
    same "$(t ls db/results | sort -u | wc -l)" 600
}

@test "what is not supported is refused with a sentence, and changes nothing" {
    put tables/t.csv a 1
    fails_with 'Invalid argument' 'echo a > db/tables/t.csv.old'
    fails_with 'Invalid argument' 'echo a > db/tables/.t.csv'
    logged 'tables/t.csv.old: a file of this name cannot be loaded'
    fails_with 'No such file' 'cat db/tables/t.docx'
    logged 'the format "docx" is not supported'
    fails_with 'not permitted' 'mkdir db/tables/d'
    fails_with 'not permitted' 'ln -s t db/queries/link'
    fails_with 'not permitted' 'touch db/new'
    for file in tables/t/data.csv tables/t/schema.yaml tables/t.md log README.md; do
        fails_with 'Permission denied' "echo a > db/$file"
    done
    fails_with 'Permission denied' 'rm db/ctl'
    holds tables/t.csv a 1
    same "$(t ls db/tables)" t
}

@test "the log keeps only its newest lines, each whole" {
    put tables/t.csv a 1
    shell 'printf -v long %0200d 0; for i in {1..3000}; do [ ! -e db/tables/t.$long$i ]; done'
    t cat db/log >log
    (($(stat -c %s log) < 300000))
    contains "$(tail -n 1 log)" '03000" is not supported'
    same "$(grep -cvE '^[0-9-]{10}T[0-9:]{8}Z tables/t\..* is not supported$' log)" 0
}

@test "schema.yaml shows an index, which a replacement keeps, and which lifts scan_quota" {
    { echo n && seq 5000; } >t.csv
    t cp t.csv db/tables/
    t sh -c 'echo "set scan_quota = 100;" >db/ctl'
    t sh -c 'echo "select n from t where n = 4321" >db/queries/q.sql'
    run t cat db/results/q.csv
    [[ $output == *"Disk quota exceeded"* ]]
    t grep -qF 'CREATE INDEX ON t (n)' db/results/q/error

    t sh -c 'echo "create index i on t (n);" >db/ctl'
    seq 5001 6000 >>t.csv
    t cp t.csv db/tables/
    t grep -qE 'name: i, columns: \[.?n.?\], bytes: [1-9]' db/tables/t/schema.yaml
    same "$(t tail -n 1 db/results/q.csv)" 4321

    t sh -c 'echo "set scan_quota = 101; select 1" >db/queries/more.sql'
    t grep -q 'cannot raise scan_quota' db/results/more/error
}
