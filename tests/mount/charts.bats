#!/usr/bin/env bats
# NAME.svg. Python's XML parser reads each picture.
# shellcheck disable=SC2016 # scripts expand in their own shell

load helper

chart() {
    query c "$1"
    t cat db/results/c.svg >c.svg
}

# found TAG [ATTRIBUTE]: of each such element, joined by bars.
found() {
    python3 -X utf8 -c 'import sys, xml.etree.ElementTree as xml
tag, *attribute = sys.argv[1:]
elements = xml.parse("c.svg").findall("{*}" + tag)
print(*(e.get(*attribute) if attribute else e.text for e in elements), sep="|")' "$@"
}

# The commands of the paths, without their numbers.
strokes() { found path d | tr -d '0-9. '; }

@test "a text column gives bars from zero, with a legend and no bar for NULL" {
    put tables/t.csv 'town,rain,note,sun' 'Oslo,40,x,-10' ',20,y,' 'Rome,,z,10'
    t cat db/tables/t.svg >c.svg
    same "$(found text)" 'rain|sun|-10|0|10|20|30|40|Oslo|40|-10|NULL|20|Rome|10'
    IFS='|' read -r _ _ _ forty minus_ten twenty ten < <(found rect width)
    same "$forty $minus_ten $twenty $ten" '644.8 161.2 322.4 161.2'
    same "$(t stat -c %s db/tables/t/data.svg)" "$(stat -c %s c.svg)"
    colfs sql --format svg db 'select * from t' | cmp - c.svg
}

@test "labels stay text, and long ones are cut between characters" {
    chart "select *, 1 as \"<b>&\" from (values ('</text><script>'), (E'a\\nb\\x01'),
        (chr(65535)), (repeat('é', 5000)), ('')) v"
    same "$(found text)" "<b>&|0|1|</text><script>|1|a\\nb\\x01|1|\\uFFFF|1|$(
        printf 'é%.0s' {1..35})…|1|1"
}

@test "a line follows x and breaks at NULL and NaN; a repeated x gives dots" {
    chart "select x, y::float8 from (values (7, '2'), (1, '1'), (2, '3'), (3, null), (4, '5'),
        (5, 'NaN'), (6, '1'), (8, '4'), (null, '9')) v(x, y)"
    same "$(strokes)" 'MLMLL|MhMhMhMhMhMh'
    same "$(found text)" 'y|1|2|3|4|5|6|7|8|1|2|3|4|5|x (rows without one, not shown: 1)'
    chart 'values (1, 1), (1, 2), (2, 3)'
    same "$(strokes)" '|MhMhMh'
}

# ticks TYPE FIRST LAST EXPECTED: of the x axis.
ticks() {
    chart "select x::$1, null::int as y from (values ('$2'), ('$3')) v(x)"
    same "$(found text | sed 's/^y|//; s/|0|1|x[^|]*$//')" "$4"
    run ! grep -iE 'nan|inf' c.svg
}

@test "ticks are round numbers" {
    ticks int 2019 2022 '2019|2020|2021|2022'
    ticks numeric 0.1 0.45 '0.10|0.15|0.20|0.25|0.30|0.35|0.40|0.45'
    ticks int -900000 1200000 '-1,000,000|-500,000|0|500,000|1,000,000|1,500,000'
    ticks int 5 5 '4|5|6'
    ticks float8 -1.7e308 1.7e308 '-1.5e+308|-1e+308|-5e+307|0|5e+307|1e+308|1.5e+308'
    ticks float8 0 5e-324 '-2e-305|0|2e-305'
    ticks bigint 9000000000000000001 9000000000000000002 \
        '8.999999999999e+18|9e+18|9.000000000001e+18'
}

@test "ticks are round times" {
    ticks date 2024-02-28 2024-03-01 '2024-02-28|2024-02-29|2024-03-01'
    ticks date 2024-06-01 2024-07-04 '2024-06-03|2024-06-10|2024-06-17|2024-06-24|2024-07-01'
    ticks date 1969-08-15 1970-07-01 '1969-09|1969-11|1970-01|1970-03|1970-05|1970-07'
    ticks date 0001-01-01 9999-12-31 '2000|4000|6000|8000'
    ticks date 2024-06-01 2024-06-01 2024-06-01
    ticks timestamp '1969-12-31 21:30' '1970-01-01 02:00' \
        '22:00|1969-12-31|23:00|00:00|1970-01-01|01:00|02:00'
    ticks time 23:59:59.1 24:00 '23:59:59.200|23:59:59.400|23:59:59.600|23:59:59.800|24:00:00.000'
}

# refused SQL ERRNO-TEXT MESSAGE
refused() {
    query c "$1"
    fails_with "$2" 'cat db/results/c.svg'
    logged "$3"
}

@test "what makes no chart is refused, and no rows make an empty one" {
    refused "select 1, 'a'" 'Invalid argument' '1 to 10 number columns after the first, not 0'
    refused "select $(seq -s, 12)" 'Invalid argument' 'not 11'
    refused "select interval '1 day' as wait, 1" 'Invalid argument' 'cannot be interval, as "wait" is'
    refused 'select n::text, n, n from generate_series(1, 501) n' 'too large' 'holds 500 rows, not 501'
    refused 'select n, n from generate_series(1, 100001) n' 'too large' 'holds 100000 rows'
    chart 'select n, n as y from generate_series(1, 100000) n'
    same "$(strokes | tr -cd L | wc -c)" 99999
    chart "select 'a', 1 as n where false"
    same "$(found text)" 'n|no rows'
}
