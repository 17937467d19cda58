#!/usr/bin/env bats
# mv, rm, trash/, scratch files, and the tools that use them.
# shellcheck disable=SC2016 # the inner shell expands them

load helper

trash() { t ls db/trash | sed 's/@.*//' | xargs; }
declare_x() { ctl "create table x (n integer primary key, s text); insert into x values (1, 'old');"; }
is_declared() { contains "$(t cat db/tables/x/schema.yaml)" 'type: integer'; }

@test "mv renames a table by its directory or by a file's name" {
    put tables/a.csv n 1
    put tables/other.csv n 2
    query q 'select * from b'
    t mv db/tables/a db/tables/b
    holds results/q.csv n 1
    t mv db/tables/b.csv db/tables/B.csv
    same "$(t ls db/tables | xargs)" 'B other'
    fails_with 'not permitted' 'mv db/tables/B db/tables/other'
    logged 'mv -T'
    fails_with 'cannot move' 'mv db/tables/B.csv db/tables/B.csv.bak'
    fails_with 'cannot move' 'mv db/tables/B.csv db/tables/B.json'
    fails_with 'not permitted' 'mv db/tables/B db/queries/'
    t mv -T db/tables/B db/tables/other
    holds tables/other.csv n 1
    same "$(t cat db/trash/other@*/data.csv | xargs)" 'n 2'
}

@test "every way of removing a table drops it to the trash, and nothing else does" {
    for name in a b c d; do put "tables/$name.csv" n 1; done
    t rm db/tables/a/data.csv db/tables/a/columns/n
    holds tables/a/data.csv n 1
    t rm -r db/tables/a
    t rm db/tables/b.csv
    t rmdir db/tables/c
    t mv db/tables/d db/trash/
    same "$(t ls db/tables)" ''
    crash
    mount_db
    same "$(trash)" 'a b c d'
    t rm -r db/trash/[ab]@*
    same "$(trash)" 'c d'
}

@test "mv restores from the trash, also over a table that exists" {
    put tables/x.csv n 1
    put tables/x.csv n 2
    t mv db/trash/x@* db/tables/x
    holds tables/x.csv n 1
    t mv db/trash/x@* db/tables/y
    holds tables/y.csv n 2
    same "$(trash)" ''
}

@test "a dropped table stays readable where it is open, and its name can be used again" {
    put tables/x.csv n 1
    same "$(shell 'cd db/tables; exec 5<x.csv 6<x; rm -r x; printf "m\n2\n" > x.csv
        cat - x/data.csv <&5' | xargs)" 'n 1 m 2'
}

@test "rsync, mv, cp -p, tar and sed -i replace a table and keep its declaration" {
    declare_x
    mkdir in
    local n=1 script
    for script in 'rsync -a in/ db/tables/' 'mv in/x.csv db/tables/' 'cp -p in/x.csv db/tables/' \
        'cp --remove-destination in/x.csv db/tables/' 'tar -cC in x.csv | tar -xC db/tables'; do
        printf 'n,s\n%d,new\n' $((++n)) >in/x.csv
        touch -d yesterday in/x.csv # rsync skips a file of the same size and time
        same "$(shell "$script" 2>&1)" ''
        holds tables/x.csv n,s "$n,new"
        is_declared
    done
    same "$(t sed -i s/new/edited/ db/tables/x.csv 2>&1)" ''
    holds tables/x.csv n,s "$n,edited"
    is_declared
    same "$(t ls -A db/tables)" x
    same "$(trash)" 'x x x x x x'
}

@test "a bad file that is moved in leaves the old table, but rm and then cp starts afresh" {
    declare_x
    printf 'n,s\nword,new\n' >x.csv
    fails_with 'Invalid argument' 'mv x.csv db/tables/'
    holds tables/x.csv n,s 1,old
    t rm db/tables/x.csv
    t cp x.csv db/tables/
    holds tables/x.csv n,s word,new
}

@test "a scratch file is an ordinary file until it is renamed" {
    numbers 200000 >big.csv
    t cp big.csv db/tables/x.csv.part
    same "$(t ls db/tables)" x.csv.part
    t cmp big.csv db/tables/x.csv.part
    t mv db/tables/x.csv.part db/tables/x.csv
    t cmp big.csv db/tables/x.csv

    put tables/y.csv.tmp n 1
    shell 'printf 7 | dd status=none of=db/tables/y.csv.tmp bs=1 seek=2 conv=notrunc
        echo 8 >> db/tables/y.csv.tmp; mv db/tables/y.csv.tmp db/tables/.y.csv.Ab12Cd
        mv db/tables/.y.csv.Ab12Cd db/tables/y.csv'
    holds tables/y.csv n 7 8

    put tables/z.csv.part '{"a": 1}'
    t mv db/tables/z.csv.part db/tables/w.jsonl
    holds tables/w.csv a 1
    fails_with 'not permitted' 'cd db/tables; exec 5>v.csv.tmp; printf "n\n1\n" >&5
        mv v.csv.tmp v.csv; echo 2 >&5'
    holds tables/v.csv n 1
}

@test "a scratch file that does not load stays, until it is removed or the unmount" {
    put tables/x.csv a,b 1,2
    put tables/x.csv.part a,b 1,2 3,4,5
    fails_with 'cannot move' 'mv db/tables/x.csv.part db/tables/x.csv'
    logged 'line 3'
    fails_with 'cannot move' ': > db/tables/x.csv.tmp; mv db/tables/x.csv.tmp db/tables/x.csv'
    fails_with 'cannot move' 'mv db/tables/x.csv.part db/tables/notes'
    holds tables/x.csv a,b 1,2
    t rm db/tables/x.csv.tmp
    same "$(t ls db/tables | xargs)" 'x x.csv.part'
    unmount_db
    mount_db
    same "$(t ls db/tables)" x
}

@test "an open file grows with appends, and with nothing else" {
    put tables/x.csv n 1
    same "$(shell 'cd db/tables; exec 5<x.csv 6<x.jsonl 7<x.json; cat <&5; echo 2 >> x.csv; cat <&5
        wc -l <&6; grep -c 2 <&7; echo 2.5 >> x.csv; cat <&5' | xargs)" 'n 1 2 2 0'
}

@test "tail -f follows appends, and tail -F a replace too" {
    put tables/x.csv n 1
    start tail -s 0.02 -f db/tables/x.csv >f
    start tail -s 0.02 -F db/tables/x.csv >F 2>/dev/null
    eventually grep -qx 1 f
    eventually grep -qx 1 F
    shell 'echo 2 >> db/tables/x.csv'
    eventually grep -qx 2 f
    eventually grep -qx 2 F
    put tables/x.csv word replaced and longer
    eventually grep -qx longer F
    same "$(xargs <f)" 'n 1 2'
    same "$(xargs <F)" 'n 1 2 word replaced and longer'
}

@test "an appender that is killed keeps its whole rows, and not the last half of one" {
    put tables/x.csv n 1
    run shell 'bash -c "exec >> db/tables/x.csv; printf \"2\\n34\"; kill -KILL \$\$"'
    holds tables/x.csv n 1 2
    logged 'a writer was killed'
    shell 'printf 56 >> db/tables/x.csv'
    holds tables/x.csv n 1 2 56
}

@test "the signal that killed an appender does not cancel the commit of its last close" {
    put tables/x.csv n 0
    # Enough rows for the commit to be still running when the kernel reports the signal.
    # shellcheck disable=SC2016 # perl expands it
    for _ in {1..5}; do
        run t perl -e 'open F, ">>db/tables/x.csv"; syswrite F, "1\n" x 100000; kill KILL, $$'
    done
    same "$(t wc -l db/tables/x.csv)" '500002 db/tables/x.csv'
}
