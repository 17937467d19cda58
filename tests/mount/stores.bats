#!/usr/bin/env bats
# The stores that releases have written, in tests/stores. Every later version must pass this.

load helper

stores=$BATS_TEST_DIRNAME/../stores

setup() { enter_test_directory; }

# for_each_store FUNCTION: calls it with that store mounted.
for_each_store() {
    local archive
    for archive in "$stores"/*.tar.zst; do
        echo "${archive##*/}"
        rm -rf db
        tar --extract --zstd --no-same-owner --file "$archive"
        mount_db --set trash_retention=36500d
        "$1"
        unmount_db
        colfs check db
    done
}

is_as_it_was_written() {
    t cmp db/tables/types.csv "$stores/types.csv"
    awk -f "$stores/encodings.awk" | awk -F, '$1 % 100 != 1' >encodings.csv
    t cmp db/tables/encodings.csv encodings.csv
    holds tables/keyed.csv id,name,score 2,two,5 1,one,6 3,three,5
    holds tables/inferred.csv day,price 2024-01-31,1.50 2024-02-29,2.25
    same "$(t cat db/trash/dropped@*/data.csv)" $'n\n42'
    holds results/more.csv more $(($(grep -c ,oak, encodings.csv) + 1))

    query indexed "set multi_index = on; select id from encodings where word = 'elm' and packed < 99"
    contains "$(t cat db/results/indexed/plan)" MultiIndexScan
    awk -F, 'NR == 1 || ($11 == "elm" && $4 != "" && $4 < 99) { print $1 }' encodings.csv |
        t cmp - db/results/indexed.csv

    query shops 'select shop, count(*), sum(amount), max(amount) from sales group by 1 order by 1'
    contains "$(t cat db/results/shops/plan)" totals
    holds results/shops.csv shop,count,sum,max 0,13333,266673333,39999 1,13334,266686667,40000 \
        2,13333,266660000,39998
}

@test "a kept store has its rows, trash, queries and index" {
    for_each_store is_as_it_was_written
}

keeps_its_rules() {
    run ! colfs sql db "insert into keyed values (1, 'uno')"
    run ! colfs sql db "insert into keyed values (4, 'two')"
    run ! colfs sql db "insert into keyed values (4, null)"
    ctl "insert into keyed values (4, 'four'); vacuum;"
    shell "echo '01/03/2024;3,5' >>db/tables/inferred.csv"
    unmount_db
    mount_db
    holds tables/keyed.csv id,name,score 2,two,5 1,one,6 3,three,5 4,four,5
    holds tables/inferred.csv day,price 2024-01-31,1.50 2024-02-29,2.25 2024-03-01,3.50
}

@test "a kept store takes changes, under its keys, defaults and load options" {
    for_each_store keeps_its_rules
}
