#!/usr/bin/env bats
# colfs backup and colfs check.
# shellcheck disable=SC2016 # the inner shell expands them

load helper

fill() {
    numbers 200000 >big.csv
    put tables/big.csv n 0
    t cp big.csv db/tables/
    shell 'echo 0,appended >> db/tables/big.csv'
    echo 0,appended >>big.csv
    query q 'select count(*) as n from big'
}

@test "a backup, mounted or not, has the tables, the trash and the queries" {
    fill
    colfs backup db mounted
    unmount_db
    colfs backup db new/unmounted
    local copy
    for copy in mounted new/unmounted; do
        rm -r db
        mv "$copy" db
        same "$(stat -c %a db/colfs-store)" 700
        colfs check db
        mount_db
        t cmp big.csv db/tables/big.csv
        holds results/q.csv n 200001
        same "$(t cat db/trash/big@*/data.csv | xargs)" 'n 0'
        unmount_db
    done
}

@test "a backup beside a writer is of one moment" {
    ctl 'create table a (n integer); create table b (n integer);'
    start bash -c 'while echo "begin; insert into a values (1); insert into b values (1); commit;"; do
        :; done > db/ctl'
    eventually t grep -q 1 db/tables/a.csv
    colfs backup db copy
    same "$(colfs sql copy 'select (select count(*) from a) = count(*) and count(*) > 0 from b' |
        tail -n 1)" true
}

@test "a backup never writes over anything, and neither command makes a database" {
    colfs backup db copy
    mkdir other
    touch other/file
    fails_with 'holds a database already' '$COLFS backup db copy'
    fails_with 'holds other files' '$COLFS backup db other'
    fails_with 'inside the mount' '$COLFS backup db db/tables/copy'
    fails_with 'is mounted' '$COLFS check db'
    fails_with 'No such file' '$COLFS backup missing made'
    fails_with 'No such file' '$COLFS check missing'
    [[ ! -e missing && ! -e made ]]
}

@test "check and backup name a damaged table" {
    fill
    put tables/sound.csv n 1
    unmount_db
    local segment
    segment=$(find db/colfs-store/tables -name 's*' -size +20k | head -n 1)
    printf 'damaged!' | dd status=none of="$segment" bs=1 seek=10000 conv=notrunc
    run -1 colfs check db
    contains "$output" 'table "big"'
    [[ $output != *sound* ]]
    fails_with 'table "big"' '$COLFS backup db copy'
}

@test "a backup of a store that has lost a file names the table" {
    fill
    unmount_db
    find db/colfs-store/tables -name 's*' -size +20k -delete
    fails_with 'table "big"' '$COLFS backup db copy'
}
