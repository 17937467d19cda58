#!/usr/bin/env bats
# COL=VALUE slices and stats.yaml.

load helper

@test "slices nest, follow their table, and have a table's files" {
    put tables/t.csv n,city,day 1,Oslo,2024-01-02 2,Rome,2024-01-02 3,Oslo,2024-01-03 4,,
    holds tables/t/city=Oslo/columns/n 1 3
    holds tables/t/city=Oslo/day=2024-01-03/data.csv n,city,day 3,Oslo,2024-01-03
    holds tables/t/n=2/stream.csv n,city,day 2,Rome,2024-01-02
    holds tables/t/day=/city=/columns/n 4
    holds tables/t/n=9/data.csv n,city,day
    same "$(t ls db/tables/t/n=1 | xargs)" 'columns data.csv schema.yaml stats.yaml'
    same "$(t ls db/tables/t | xargs)" 'columns data.csv schema.yaml stats.yaml'
    shell 'echo 5,Oslo,2024-01-04 >> db/tables/t.csv'
    holds tables/t/city=Oslo/columns/n 1 3 5
    fails_with 'No such file' 'ls db/tables/t/town=Oslo'
    fails_with 'No such file' 'ls db/tables/t/n=1.5'
    fails_with 'Permission denied' 'rm db/tables/t/n=1/data.csv'
}

@test "names and values in a slice stay text" {
    put 'tables/a"b.csv' 'n,"k=""v"' "1,x' or '1'='1" "2,\\" 3,a/b 4,%
    holds "tables/a\"b/k=\"v=x' or '1'='1/columns/n" 1
    holds 'tables/a"b/k="v=\/columns/n' 2
    holds 'tables/a"b/k="v=a%2Fb/columns/n' 3
    holds 'tables/a"b/k="v=%25/columns/n' 4
    fails_with 'No such file' 'ls "db/tables/a\"b/n=1 or true"'
}

@test "stats.yaml has exact counts and bounds, after deletes too" {
    put tables/t.csv n,s,b 1,a-long-prefix-1,true 5,007,false 3,, 9,a-long-prefix-2,true
    ctl 'delete from t where n = 9;'
    same "$(t grep -vE 'bytes|encoding|distinct' db/tables/t/stats.yaml | tr -d "\"'" | xargs)" \
        "$(xargs <<<'rows: 3 columns: - name: n nulls: 0 min: 1 max: 5
            - name: s nulls: 1 min: 007 max: a-long-prefix-1 - name: b nulls: 1 min: false max: true')"
    t grep -qE "min: ['\"]007" db/tables/t/stats.yaml
    same "$(t grep -cE '^ *(bytes|distinct): [1-9]|encoding: [a-z]' db/tables/t/stats.yaml)" 10
    shell 'echo 4,z,true >> db/tables/t.csv'
    same "$(t head -n 1 db/tables/t/stats.yaml)" 'rows: 4'
    same "$(t grep -E 'rows|distinct' db/tables/t/b=true/stats.yaml | xargs)" \
        'rows: 2 distinct: 2 distinct: 2 distinct: 1'
}

@test "stats.yaml takes every type, and no rows" {
    ctl 'create table t (a smallint, b numeric(9,2), c real, d double precision, e bytea, f date,
        g time, h timestamp, i timestamptz, j interval, k varchar(3));'
    same "$(t grep -c 'nulls: 0' db/tables/t/stats.yaml)" 11
    ctl "insert into t values (1, 2.5, 'NaN', 1e300, 'x', '2024-01-02', '10:00', '2024-01-02',
        '2024-01-02', '1 day', 'abc');"
    same "$(t grep -c 'max: ' db/tables/t/stats.yaml)" 10
}
