#!/usr/bin/env bats
# Mounting, unmounting, refusals and settings.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

setup() { enter_test_directory; }

@test "--help and --version" {
    contains "$(colfs --help)" 'colfs unmount DIR'
    [[ $(colfs --version) =~ ^colfs\ [0-9]+\.[0-9]+ ]]
}

@test "bad command lines are refused, and make nothing" {
    fails_with 'no directory' '$COLFS'
    fails_with 'no directory' '$COLFS sql "SELECT 1" </dev/null'
    fails_with '"umount" is not a command' '$COLFS umount db'
    same "$(colfs help)" "$(colfs --help)"
    fails_with 'unknown option "--fast"' '$COLFS --fast db'
    fails_with '"--data" needs a value' '$COLFS db --data'
    fails_with 'unexpected argument "b"' '$COLFS db b'
    fails_with 'only for colfs sql' '$COLFS --format csv db'
    fails_with 'no destination' '$COLFS backup db'
    fails_with 'bad mount options' '$COLFS -o nonsense db'
    fails_with 'no group "no such"' '$COLFS -o "allow_other,gid=no such" db'
    fails_with 'not a mounted database' '$COLFS unmount .'
    [[ ! -e db ]]
}

@test "the daemon answers as soon as colfs returns, and is gone when unmount returns" {
    colfs new/db
    same "$(t ls new/db | xargs)" 'README.md ctl log queries results status.yaml tables trash'
    same "$(t findmnt --noheadings --output FSTYPE new/db)" fuse.colfs
    same "$(t stat -c %a new/db)" 700
    contains "$(t cat new/db/README.md)" 'cp trips.csv tables/'
    colfs unmount new/db
    flock --nonblock new/db/colfs-store/colfs.lock true
    same "$(stat -c %a new/db/colfs-store)" 700
}

@test "the daemon keeps none of its starter's descriptors" {
    shell '$COLFS db 7>&1 | cat'
    colfs unmount db
    shell '$COLFS db <&- >&- 2>&-'
    put tables/t.csv a 1
    holds tables/t.csv a 1
}

@test "a write to ctl fails while nothing is mounted" {
    mount_db
    unmount_db
    fails_with 'No such file' 'echo "drop table t;" > db/ctl'
}

@test "SIGTERM and fusermount3 -u keep what was just written" {
    mount_db
    shell 'printf "a\n1\n" > db/tables/t.csv; echo "select 1 as x" > db/queries/q.sql; kill $0' "$daemon"
    daemon_ends_cleanly
    [[ -d db/colfs-store ]]
    mount_db
    shell 'printf "a\n2\n" > db/tables/u.csv; echo "select 2 as x" > db/queries/r.sql; fusermount3 -u db'
    daemon_ends_cleanly
    mount_db
    holds tables/t.csv a 1
    holds tables/u.csv a 2
    holds results/q.csv x 1
    holds results/r.csv x 2
}

@test "SIGTERM stops a running query and ends open files" {
    mount_db
    load_big
    query slow "$(slow_sql 3000)"
    start bash -c 'exec sleep 600 <db/tables/big.csv 5>db/ctl 6>db/queries/new.sql'
    start_work cat db/results/slow.csv
    kill -TERM "$daemon"
    daemon_ends_cleanly
    ends_with 1 "$started"
}

@test "a mount that is in use is not unmounted" {
    mount_db
    fails_with 'cannot unmount' 'exec <db/log; $COLFS unmount db'
    is_mounted
}

@test "a dead mount is cleared by mounting, by sql and by unmount" {
    mount_db
    put tables/t.csv a 1
    crash
    mount_db
    holds tables/t.csv a 1
    crash
    same "$(colfs sql db/ 'select a from t')" $'a\n1'
    mount_db
    crash
    colfs unmount db
    [[ -d db/colfs-store ]]
}

@test "a directory with other files is not covered, nor taken for a store" {
    mkdir db elsewhere
    touch db/precious elsewhere/precious
    fails_with 'holds other files, such as "precious"' '$COLFS db'
    same "$(ls -A db)" precious
    fails_with 'holds other files, such as "precious"' '$COLFS --data elsewhere other'
    same "$(ls -A elsewhere)" precious
}

@test "--data keeps the store elsewhere, but not inside the mount" {
    ln -s db link
    fails_with 'is inside the mount' '$COLFS --data link/deep/store db'
    fails_with 'is inside the mount' '$COLFS --data db db'
    mount_db --data db-store
    put tables/t.csv a 1
    unmount_db
    fails_with 'give --data again' '$COLFS sql db "select a from t"'
    same "$(ls -A db)" ctl
    same "$(stat -c %a db-store)" 700
    same "$(colfs sql --data db-store db 'select a from t')" $'a\n1'
}

@test "a store is open in one process at a time" {
    mount_db --data store
    fails_with 'is already mounted' '$COLFS db'
    fails_with 'another process has "store" open' '$COLFS --data store other'
}

@test "a path with spaces and commas mounts and unmounts" {
    colfs 'a, b/d b'
    same "$(colfs sql 'a, b/d b' 'select 1 as x')" $'x\n1'
    colfs unmount 'a, b/d b'
}

@test "-o ro reads and queries, and changes nothing" {
    mount_db
    put tables/t.csv a 1
    query q 'select a + 1 as b from t'
    unmount_db
    before=$(find db -type f -exec cksum {} +)
    mount_db -o ro
    holds results/q.csv b 2
    same "$(colfs sql db 'select a from t')" $'a\n1'
    fails_with 'Read-only file system' 'echo a > db/tables/t.csv'
    fails_with 'Read-only file system' 'echo "drop table t;" > db/ctl'
    fails_with 'read-only' '$COLFS sql db "drop table t"'
    unmount_db
    same "$(find db -type f -exec cksum {} +)" "$before"
}

# What a query may not exceed shows which setting is in force.
limit_is() {
    local megabytes=$1
    shift
    mount_db "$@"
    query fits "set memory_limit = '${megabytes}MB'; select 1 as x"
    query exceeds "set memory_limit = '$((megabytes + 1))MB'; select 1 as x"
    holds results/fits.csv x 1
    contains "$(t cat db/results/exceeds/error)" memory_limit
    unmount_db
}

@test "settings come from the user's file, or --config, and then --set" {
    mkdir -p config/colfs
    echo 'memory_limit: 300MB' >config/colfs/colfs.yaml
    printf '# comment\nthreads: 5\nmemory_limit: "512MB"\n' >given.yaml
    limit_is 300
    limit_is 512 --config given.yaml
    limit_is 700 --set memory_limit=700MB --config given.yaml
}

@test "every example in etc/colfs.yaml is valid" {
    etc=$BATS_TEST_DIRNAME/../../etc/colfs.yaml
    colfs sql --config "$etc" db 'select 1'
    sed 's/^#\([a-z]\)/\1/' "$etc" >all.yaml
    grep -q '^memory_limit' all.yaml
    colfs sql --config all.yaml db 'select 1'
}

@test "a bad setting is named, with its file and line" {
    printf 'threads: 2\nthredas: 2\n' >key.yaml
    printf 'threads: [1, 2]\n' >list.yaml
    printf 'threads: 2\n\tx\n' >syntax.yaml
    fails_with 'key.yaml: line 2: unknown setting "thredas"' '$COLFS --config key.yaml db'
    fails_with '"threads" takes a single value' '$COLFS --config list.yaml db'
    fails_with 'syntax.yaml: line 2' '$COLFS --config syntax.yaml db'
    fails_with 'missing.yaml: No such file' '$COLFS --config missing.yaml db'
    fails_with 'lots' '$COLFS --set memory_limit=lots db'
    fails_with 'KEY=VALUE' '$COLFS --set threads db'
    [[ ! -e db ]]
}

@test "df shows the store's disk" {
    mount_db
    same "$(t stat -f -c '%S %b' db)" "$(stat -f -c '%S %b' .)"
}
