#!/usr/bin/env bats
# Results: when they run, how long they are kept, and how they fail.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

differs_from() { [[ $(t cat "db/$1") != "$2" ]]; }

@test "the main job" {
    put tables/airports.csv name,alt,tz a,50,-5 b,200,-5 c,300,-6 d,400,-6
    query q 'select tz, count(*) from airports where alt > 100 group by 1 order by 2 desc'
    holds results/q.csv tz,count -6,2 -5,1
    holds results/q/data.csv tz,count -6,2 -5,1
    holds results/q/stream.csv tz,count -6,2 -5,1
    same "$(t ls db/results/q | xargs)" 'columns data.csv error plan profile.yaml schema.yaml'
    contains "$(t cat db/results/q/schema.yaml)" '{name: count, type: bigint}'
    contains "$(t cat db/results/q/plan)" Scan
    contains "$(t cat db/results/q/profile.yaml)" 'rows: 2'
    same "$(t stat -c %s db/results/q/error)" 0
}

@test "a large result has an exact size, and its stream the same bytes" {
    load_big
    query q 'select * from big'
    same "$(t stat -c %s db/results/q.csv)" "$(stat -c %s big.csv)"
    same "$(t tail -n 1 db/results/q.csv)" 200000,w1400000
    t cmp big.csv db/results/q/stream.csv
    t tar -C db -cf all.tar results
    tar -xOf all.tar results/q/data.csv | cmp - big.csv
    query none 'select n from big where n < 0'
    holds results/none/stream.csv n
}

@test "saving, listing and the plan run nothing" {
    put tables/t.csv n 0
    query q 'select 1 / n from t'
    t ls -l db/results
    t ls -f db/results/q
    t cat db/results/q/plan
    same "$(t cat db/log)" ''
    fails_with 'Invalid argument' 'stat db/results/q.csv'
    logged 'queries/q.sql: line 1, column 10: division by zero'
}

@test "a result is kept until its query or its table changes" {
    put tables/t.csv n 1
    query q 'select sum(n) as total from t'
    run_time() { t stat -c %y db/results/q.csv; }
    first=$(run_time)
    put tables/other.csv n 1
    same "$(run_time)" "$first"
    t touch db/queries/q.sql
    [[ $(run_time) != "$first" ]]
    put tables/t.csv n 2
    holds results/q.csv total 2
    ctl 'insert into t values (5);'
    holds results/q.csv total 7
    ctl 'drop table t;'
    fails_with 'Invalid argument' 'cat db/results/q.csv'
}

@test "an open result keeps its content when the query changes" {
    query q 'select 1 as x'
    same "$(shell '
        exec 5<db/results/q.csv
        echo "select 222 as x" > db/queries/q.sql
        cat db/results/q.csv
        stat -L -c %s /dev/fd/5; cat <&5' | xargs)" 'x 222 4 x 1'
}

@test "a volatile result is shared while it is in use, and then expires" {
    query q 'select random() as r'
    shell 'exec 5<db/results/q.csv; cat <&5 >first; sleep 2.2; cat db/results/q/data.csv >second'
    cmp first second
    sleep 2.2
    differs_from results/q.csv "$(cat first)"
}

@test "bad SQL fails open, and error and log say what and where" {
    put tables/t.csv altitude 1
    query q 'select 1 as x'
    holds results/q.csv x 1
    query q $'select\n  altitdue from t'
    for file in q.csv q.txt q/data.csv q/stream.csv q/schema.yaml q/profile.yaml q/plan; do
        fails_with 'Invalid argument' ": < db/results/$file"
    done
    error=$(t cat db/results/q/error)
    contains "$error" 'line 2, column 3'
    contains "$error" 'altitude'
    logged "queries/q.sql: $error"
}

@test "a failure lasts only until a table changes" {
    query q 'select n from t'
    fails_with 'Invalid argument' 'cat db/results/q.csv'
    fails_with 'Invalid argument' 'cat db/results/q.csv'
    same "$(t grep -c q.sql db/log)" 1
    put tables/t.csv n 1
    holds results/q.csv n 1
    same "$(t cat db/results/q/error)" ''
}

@test "empty files, changes and deep nesting are refused, and the daemon goes on" {
    put tables/t.csv n 1
    t touch db/queries/empty.sql
    fails_with 'Invalid argument' 'cat db/results/empty.csv'
    query change 'drop table t'
    contains "$(t cat db/results/change/error)" ctl
    query deep "select $(printf '1 + %.0s' {1..20000}) 1"
    contains "$(t cat db/results/deep/error)" nest
    holds tables/t.csv n 1
}

@test "an error is shown once on the caller's terminal, with control characters escaped" {
    query q $'select "a\e[31mb"'
    shown=$(on_terminal '[ -s db/results/q.csv ]; : < db/results/q.csv')
    same "$(grep -c '^colfs: queries/q.sql: ' <<<"$shown")" 1
    [[ $shown != *$'\e'* ]]
    [[ $(on_terminal 'cat db/results/q.csv 2>db/queries/errors') != *colfs:* ]]
}

@test "a stream that fails midway fails its read" {
    load_big
    query q 'select 1 / (n - 199999) as x from big'
    fails_with 'Invalid argument' 'cat db/results/q/stream.csv > part'
    logged 'division by zero'
}

@test "kept results give way when memory is short" {
    unmount_db
    mount_db --set memory_limit=64MB
    load_big
    for i in {1..20}; do
        query "q$i" "select n + $i as n, word || word as word from big"
        same "$(t tail -n 1 "db/results/q$i.csv")" "$((200000 + i)),w1400000w1400000"
    done
}
