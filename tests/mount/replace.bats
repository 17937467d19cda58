#!/usr/bin/env bats
# Making and replacing tables: all or nothing.
# shellcheck disable=SC2016,SC2154 # scripts expand in their own shell; the helper sets variables

load helper

setup() {
    enter_test_directory
    mount_db
    put tables/t.csv old 1
}

is_unchanged() { holds tables/t.csv old 1; }

# write_and_stay FILE BYTES: a writer that has not closed the file, as $started.
write_and_stay() {
    start python3 -c '
import os, sys, time
os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC), sys.argv[2].encode())
os.mkdir("written")
time.sleep(600)' "db/$1" "$2"
    eventually test -d written
}

@test "cp, cp -p and > make and replace tables, in any case of .csv" {
    printf 'a,b\n1,x\n' | tee t.csv p.csv >UP.CSV
    t cp t.csv UP.CSV db/tables/
    t cp -p p.csv db/tables/
    t cp -p p.csv db/tables/
    shell 'cat t.csv > db/tables/s.csv'
    for file in t.csv UP.CSV UP/data.csv p.csv s.csv; do
        holds "tables/$file" a,b 1,x
    done
}

@test "the very next command sees the table" {
    query q 'select n from t'
    shell 'for i in {1..100}; do
        printf "n\n$i\n" > db/tables/t.csv
        { read -r; read -r got; } < db/$( ((i % 2)) && echo tables/t.csv || echo results/q.csv)
        [ "$got" = $i ] || exit 1
    done'
    shell 'for i in {1..30}; do
        printf "n\n$i\n" > db/tables/new$i.csv
        set -- db/tables/new*
        [ $# = $i ] || exit 1
    done'
}

@test "a replace appears only at the last close" {
    same "$(shell '
        exec 5>db/tables/t.csv
        echo new >&5; /bin/echo 2 >&5
        cat db/tables/t.csv
        printf 3 >&5; exec 5>&-
        cat db/tables/t.csv' | xargs)" 'old 1 new 2 3'
}

@test "writing nothing leaves the old table, and makes no new one" {
    shell 'false > db/tables/t.csv; : > db/tables/u.csv; truncate -s 0 db/tables/t.csv'
    is_unchanged
    same "$(t ls db/tables)" t
    logged 'tables/t.csv: nothing was written'
}

@test "awk reads the whole of the table that it replaces" {
    load_big
    shell 'awk "NR % 2" db/tables/big.csv > db/tables/big.csv'
    awk 'NR % 2' big.csv | t cmp - db/tables/big.csv
}

@test "a bad row fails cp, names its line, and leaves the old table" {
    printf 'id,city\n1,Oslo\n2,Rome\n3,Paris,TX\n' >t.csv
    fails_with 'Invalid argument' 'cp t.csv db/tables/'
    is_unchanged
    same "$(t grep -c 'tables/t.csv: .*line 4' db/log)" 1
    { numbers 300000 && echo 1,2,3 && numbers 1000; } >t.csv
    fails_with 'Invalid argument' 'cp t.csv db/tables/'
    is_unchanged
    logged 'line 300002'
}

@test "a file that ends in the middle of a row fails its opener's close" {
    printf 'a,b\n1,"x' >t.csv
    fails_with 'Invalid argument' 'cp t.csv db/tables/'
    is_unchanged
    same "$(t grep -c 'tables/t.csv: .*line 2' db/log)" 1
}

@test "a child's close in the middle of a row is not the end" {
    printf 'a,b\n1,"x' >first
    printf ' y"\n2,z\n' >second
    shell 'set -e; { cat first; cat second; } > db/tables/t.csv'
    holds tables/t.csv a,b '1,x y' 2,z
    same "$(t cat db/log)" ''
}

@test "a file that only a child closed in the middle of a row is reported at the end" {
    t python3 -c '
import os
fd = os.open("db/tables/t.csv", os.O_WRONLY)
reader, writer = os.pipe()
if os.fork():
    os.close(fd)
    os.write(writer, b"!")
    os.wait()
else:
    os.read(reader, 1)
    os.write(fd, b"a,b\n1,\"x")
    os.close(fd)'
    is_unchanged
    logged 'line 2'
}

@test "a killed cp leaves the old table" {
    mkfifo t.csv
    for signal in INT KILL; do
        start cp t.csv db/tables/
        exec 5>t.csv
        numbers 30000 >&5 # more than the pipe holds, so cp has written some
        kill "-$signal" "$started"
        ends_with $((128 + $(kill -l "$signal"))) "$started"
        exec 5>&-
        is_unchanged
    done
    logged 'a writer was killed'
}

@test "a killed child leaves the old table, though the shell closes cleanly" {
    shell '{ echo new; echo 2; sh -c "echo 3; kill \$\$"; } > db/tables/t.csv; true'
    is_unchanged
    crash
    mount_db
    is_unchanged
}

@test "a program whose other thread calls exit has not been killed" {
    for _ in 1 2 3 4 5; do
        put tables/t.csv old 1
        shell 'exec python3 -c "$0" > db/tables/t.csv' '
import os, threading, time
os.write(1, b"new\n2\n")
for _ in range(8):
    threading.Thread(target=time.sleep, args=(60,)).start()
threading.Thread(target=os._exit, args=(0,)).start()
time.sleep(60)'
        holds tables/t.csv new 2
    done
}

@test "a writer may start programs, whose exec closes the file" {
    t python3 -c '
import os
with open("db/tables/t.csv", "w") as table:
    print("new", file=table, flush=True)
    os.system("true")
    print(2, file=table)'
    holds tables/t.csv new 2
}

@test "a write at another offset fails and changes nothing" {
    fails_with 'Invalid argument' 'echo 2 | dd of=db/tables/t.csv bs=1 seek=2 conv=notrunc'
    fails_with 'Invalid argument' 'python3 -c "
import os
fd = os.open(\"db/tables/t.csv\", os.O_WRONLY)
os.lseek(fd, 0, os.SEEK_END)
os.write(fd, b\"2\")"'
    fails_with 'Invalid argument' 'truncate -s 2 db/tables/t.csv'
    is_unchanged
    printf 'n\n' | t dd status=none of=db/tables/t.csv conv=notrunc
    holds tables/t.csv n
}

@test "a closed file survives kill -9" {
    numbers 200000 >big.csv
    t cp big.csv db/tables/
    crash
    mount_db
    t cmp big.csv db/tables/big.csv
}

@test "recovery publishes a replace that was closed but not yet released" {
    start bash -c 'exec 5>db/tables/t.csv; printf "new\n2\n" >&5; mkdir closed; exec sleep 600'
    eventually test -d closed
    is_unchanged
    crash
    mount_db
    holds tables/t.csv new 2
}

@test "neither recovery nor SIGTERM publishes a replace that was not closed" {
    write_and_stay tables/t.csv $'new\n2\n'
    crash
    mount_db
    is_unchanged
    rmdir written
    write_and_stay tables/t.csv $'new\n2\n'
    kill -TERM "$daemon"
    daemon_ends_cleanly
    mount_db
    is_unchanged
}

@test "recovery does not publish a replace that was written to after a close" {
    start python3 -c '
import os, time
fd = os.open("db/tables/t.csv", os.O_WRONLY)
os.write(fd, b"new\n2\n")
os.close(os.dup(fd))
os.write(fd, b"3\n")
os.mkdir("written")
time.sleep(600)'
    eventually test -d written
    crash
    mount_db
    is_unchanged
}

@test "readers see one whole version or another while a table is replaced" {
    numbers 20000 >a.csv
    numbers 31000 >b.csv
    t cp a.csv db/tables/t.csv
    query q 'select * from t'
    readers=()
    for file in tables/t.csv tables/t/data.csv results/q.csv results/q.csv results/q/stream.csv; do
        start bash -c 'set -eo pipefail; until [ -e stop ]; do cat "$0" | cksum; done >>seen' "db/$file"
        readers+=("$started")
    done
    shell 'for i in {1..8}; do cp b.csv db/tables/t.csv && cp a.csv db/tables/t.csv || exit; done'
    touch stop
    for reader in "${readers[@]}"; do
        ends_with 0 "$reader"
    done
    same "$(sort -u seen)" "$({ cksum <a.csv && cksum <b.csv; } | sort)"
}

@test "notes go to the log, schema.yaml and the terminal; errors reach the terminal too" {
    printf 'a,a\n1,2\n' >t.csv
    contains "$(on_terminal 'cp t.csv db/tables/; ls db/tables')" 'colfs: tables/t.csv: note: '
    logged 'tables/t.csv: note: '
    contains "$(t cat db/tables/t/schema.yaml)" 'notes:'
    contains "$(on_terminal 'printf "a\n1\n2,3\n" > db/tables/t.csv; ls db/tables')" 'line 3'
}
