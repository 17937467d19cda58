#!/usr/bin/env bats
# Output formats.
# shellcheck disable=SC2016,SC1003 # scripts expand in their own shell; backslashes are data

load helper

load_awkward() {
    put tables/t.csv 'n,"a/b|""c"""' '1.5,"x	y' '*z*\"' ',""' '-2,=é'
}

@test "each text format escapes what would break it" {
    load_awkward
    holds tables/t.tsv 'n	a/b|"c"' '1.5	x\ty\n*z*\\' '	' '-2.0	=é'
    holds tables/t.jsonl '{"n":1.5,"a/b|\"c\"":"x\ty\n*z*\\"}' '{"n":null,"a/b|\"c\"":""}' \
        '{"n":-2.0,"a/b|\"c\"":"=é"}'
    holds tables/t/data.json '[' '{"n":1.5,"a/b|\"c\"":"x\ty\n*z*\\"},' \
        '{"n":null,"a/b|\"c\"":""},' '{"n":-2.0,"a/b|\"c\"":"=é"}' ']'
    holds tables/t.md '| n | a/b\|"c" |' '|--:|---|' '| 1.5 | x\ty\n\*z\*\\ |' '|  |  |' \
        '| -2.0 | =é |'
}

@test "a result with no rows is a valid file in every format" {
    query none 'select 1 as n where false'
    holds results/none.json '[' ']'
    holds results/none/stream.json '[' ']'
    holds results/none.tsv n
    same "$(t stat -c %s db/results/none.jsonl db/results/none/columns/n | xargs)" '0 0'
    t cp db/results/none.parquet db/tables/
    holds tables/none.csv n
}

@test "sizes are exact, and streams and colfs sql give the same bytes" {
    load_big
    query q 'select * from big'
    for format in tsv json jsonl md parquet; do
        t cat "db/tables/big.$format" >whole
        same "$(t stat -c %s "db/tables/big.$format")" "$(stat -c %s whole)"
        t tail -c 300001 "db/tables/big.$format" | cmp - <(tail -c 300001 whole)
        colfs sql --format "$format" db 'select * from big' | cmp - "db/results/q.$format"
        [[ $format != parquet ]] || continue
        t cmp whole "db/tables/big/stream.$format"
        t cmp whole "db/results/q/stream.$format"
    done
    fails_with 'No such file' 'cat db/tables/big/stream.parquet'
    logged 'only text formats can be streamed'
    contains "$(on_terminal '$COLFS sql --format xlsx db "select 1"')" 'xlsx is not text'
}

@test "columns/ has a file for each column, and repeated names are numbered" {
    load_awkward
    same "$(t ls db/tables/t/columns)" $'a%2Fb|"c"\nn'
    holds tables/t/columns/n 1.5 '' -2.0
    holds 'tables/t/columns/a%2Fb|"c"' 'x\ty\n*z*\\' '' '=é'
    fails_with 'No such file' 'cat db/tables/t/columns/N'

    query q 'select 1 as a, 2 as a, 3 as a_2'
    same "$(t ls db/results/q/columns | xargs)" 'a a_2 a_3'
    holds results/q/columns/a_3 2
    holds results/q.jsonl '{"a":1,"a_3":2,"a_2":3}'
}

@test "a kept Parquet file never outlives its table, but an open one keeps its rows" {
    put tables/t.csv n 1
    exec 5<db/tables/t.parquet
    put tables/t.csv n 2
    t cp db/tables/t.parquet db/tables/new.parquet
    t cat <&5 >db/tables/old.parquet
    exec 5<&-
    holds tables/new.csv n 2
    holds tables/old.csv n 1
}

@test "xlsx refuses what a sheet cannot hold" {
    query long "select repeat('x', 32768) as t"
    fails_with 'File too large' 'cat db/results/long.xlsx'
    logged 'row 1 of column "t" is longer than the 32767 characters'
    query many 'select * from generate_series(1, 1048576)'
    fails_with 'File too large' 'cat db/results/many.xlsx'
    logged 'holds 1048575 rows below its header, not 1048576'
}

# Keys that are sent before the terminal is in raw mode would be echoed and edited by the kernel.
type_at_prompt() {
    # libedit never frees the names that it is given for a key's function.
    echo leak:wcsdup >leaks
    export LSAN_OPTIONS=suppressions=$PWD/leaks:print_suppressions=0
    rm -f shown
    { eventually grep -qs 'colfs> ' shown && printf '%b' "$1" && eventually grep -qs 'e-n-d' shown; } |
        HOME=$PWD SHELL=$BASH t script --quiet --flush --command '$COLFS sql --format csv db' shown |
        tr -d '\r'
}

@test "the prompt completes names, goes on after an error, and keeps a history" {
    put tables/stations.csv altitude 731
    for state in mounted unmounted; do
        shown=$(type_at_prompt "set scan_quota = 5;\nselect nope; select 2 * 333;\nselect alt\t + 1\nfrom sta\t;
            select sum(a.altitude) from stations a, generate_series(1, 2);
            select 'e-n' || '-d';\n")
        contains "$shown" '"nope"'
        [[ $shown != *666* ]]
        contains "$shown" $'\n732\n'
        contains "$shown" $'\n1462\n'
        [[ $state == unmounted ]] || unmount_db
    done
    grep -q stations .colfs_history
}

@test "at the prompt, the rest of a failed transaction does not run" {
    put tables/t.csv n 1
    shown=$(type_at_prompt "begin;\nselect nope;\ndelete from t;\ncommit;\ninsert into t values (2);
        select 'e-n' || '-d';\n")
    contains "$shown" 'nothing runs until ROLLBACK'
    holds tables/t.csv n 1 2
}

@test "colfs load appends Parquet, and refuses the options for text" {
    put tables/t.csv n 1
    t cp db/tables/t.parquet .
    colfs load --append db t.parquet
    holds tables/t.csv n 1 1
    fails_with 'is only for text files' '$COLFS load --type n=text db t.parquet'
    holds tables/t.csv n 1 1
}

@test "JSON escapes control characters" {
    query q "select chr(1) || chr(31) as c"
    holds results/q.jsonl '{"c":"\u0001\u001f"}'
}
