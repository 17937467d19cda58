#!/usr/bin/env bats
# What `make install` gives, mounting from fstab, and what is said when mounting is impossible.
# shellcheck disable=SC2016 # scripts expand in their own shell

load helper

root=$BATS_TEST_DIRNAME/../..
build=$(dirname "$COLFS")

setup() { enter_test_directory; }

# Leaves the program as it is, since other tests are running it.
make_here() { MAKEFLAGS='' t make -s -C "$build" -o colfs -o Makefile "$@" >/dev/null; }

# isolated SCRIPT: as root of a mount namespace of its own.
isolated() { t unshare --map-root-user --mount bash -ec "$1"; }

@test "uninstall removes what install made, but for changed settings" {
    make_here install DESTDIR="$PWD/stage"
    for name in colfs colfs.1 colfs.yaml colfs@.service _colfs mount.fuse.colfs tutorial.md; do
        [[ $(find stage -name "$name") ]]
    done
    [[ -x $(find stage -name nightly) ]]
    run ! grep -rIE '@[a-zA-Z]+@' stage
    make_here uninstall DESTDIR="$PWD/stage"
    same "$(find stage ! -type d -o -path '*/doc/colfs')" ''

    make_here install-data-local DESTDIR="$PWD/stage"
    settings=$(find stage -name colfs.yaml)
    echo 'threads: 1' >"$settings"
    make_here install-data-local uninstall-local DESTDIR="$PWD/stage"
    same "$(cat "$settings")" 'threads: 1'
}

long_options() { grep -oE -- '--[a-z][a-z-]+' | sort -u; }
manual() { sed 's/\\-/-/g' "$root/docs/colfs.1.in"; }
manual_section() { manual | sed -n "/^.SH $1/,/^.SH/p"; }

# The words in the heads of a section's entries.
manual_terms() { manual_section "$1" | grep -A1 '^.TP' | grep -oE '\b[a-z][a-z_]+' | sort -u; }

# completions WORD...: what bash offers for the last.
completions() {
    bash -c 'source "$0"; COMP_WORDS=(colfs "$@") COMP_CWORD=$#
        _colfs colfs "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf "%s\n" "${COMPREPLY[@]}"' \
        "$root/contrib/completion/colfs.bash" "$@" | sort -u
}

zsh_list() { sed -n "/^$1=(/,/^)/{//!p}" "$root/contrib/completion/_colfs"; }

@test "the parser, --help, the manual page and the completions have the same options" {
    options=$(sed -n 's/^ *{ "\([a-z-]*\)", [a-z]*_argument.*/--\1/p' "$root/fs/cli/options.c" | sort)
    same "$(colfs --help | long_options)" "$options"
    same "$(manual_section OPTIONS | long_options)" "$options"
    same "$(long_options <"$root/contrib/completion/_colfs")" "$options"
    same "$({ completions -- && completions sql -- && completions load --; } | sort -u)" "$options"
}

@test "they have the same commands and formats" {
    commands=$(colfs --help | sed -n 's/^ *colfs \([a-z]\+\) .*/\1/p' | sort)
    same "$(manual_terms COMMANDS)" "$commands"
    same "$(completions '')" "$commands"
    same "$(zsh_list commands | sed "s/ *'//; s/:.*//" | sort)" "$commands"

    formats=$(sed -n 's/^    { "\([a-z]*\)",.*/\1/p' "$root/store/format/format.c" | sort)
    same "$(manual_terms FORMATS)" "$formats"
    same "$(completions sql --format '')" "$formats"
    same "$(zsh_list formats | xargs -n1 | sort)" "$formats"
    same "$(colfs --help | grep -owF "$formats" | sort -u)" "$formats"
}

@test "every setting is explained and completed, and each line of colfs.yaml is valid" {
    settings=$(sed -n 's/^    { "\([a-z_]*\)",.*/\1/p' "$root/store/base/settings.c" | sort)
    same "$(manual_terms SETTINGS)" "$settings"
    same "$(completions --set '' | tr -d =)" "$settings"
    same "$(zsh_list settings | xargs -n1 | sort)" "$settings"
    same "$(sed -n 's/^| `\([a-z_]*\)` |.*/\1/p' "$root/docs/settings.md" | sort)" "$settings"
    sed -n 's/^#\([a-z]\)/\1/p' "$root/etc/colfs.yaml" >all.yaml
    same "$(cut -d: -f1 all.yaml | sort)" "$settings"
    same "$(colfs sql --config all.yaml db 'select 1 as n')" $'n\n1'
}

# with_fstab LINE SCRIPT: mount(8) looks for helpers only in /sbin.
with_fstab() {
    mkdir -p sbin db
    sed "s|@bindir@|$build|" "$root/contrib/mount.fuse.colfs.in" >sbin/mount.fuse.colfs
    chmod +x sbin/mount.fuse.colfs
    echo "$1" >fstab
    isolated "mount --bind sbin /sbin; trap '! mountpoint -q db || \$COLFS unmount db' EXIT; $2"
}

@test "a line of fstab mounts, once, with its options" {
    with_fstab "$PWD/a,b\\040c $PWD/db fuse.colfs defaults,nofail,x-a.b=c,set=threads=1 0 0" '
        mount -T fstab -a
        mount -T fstab -a
        printf "n\n7\n" >db/tables/t.csv'
    same "$(colfs sql --data 'a,b c' db 'table t')" $'n\n7'

    run -1 with_fstab "$PWD/a,b\\040c $PWD/db fuse.colfs ro,user,noauto" '
        mount -T fstab "$PWD/db"
        cat db/tables/t.csv
        echo 8 >>db/tables/t.csv'
    contains "$output" $'n\n7\n'
    contains "$output" 'Read-only file system'

    run -32 with_fstab "colfs $PWD/db fuse.colfs set=thread=1" 'mount -T fstab "$PWD/db"'
    contains "$output" '"thread"'
    run -1 with_fstab '' 'mount -t fuse.colfs data db'
    contains "$output" 'the absolute path of the data'
}

@test "what keeps colfs from mounting is named, with what to do" {
    local powerless='setpriv --bounding-set -all'

    run -1 isolated 'mount -t tmpfs none /dev; touch /dev/null; $COLFS db'
    contains "$output" '/dev/fuse: No such file or directory'
    contains "$output" 'modprobe fuse'
    run -1 isolated "touch shut; chmod 0 shut; mount --bind shut /dev/fuse; $powerless \$COLFS db"
    contains "$output" 'chmod 666 /dev/fuse'

    hide='mount --bind /dev/null "$(command -v fusermount3)"'
    run -1 isolated "$hide; $powerless \$COLFS db"
    contains "$output" 'fusermount3 is missing'
    contains "$output" 'install the package fuse3'
    run -1 isolated "$powerless \$COLFS db"
    contains "$output" '--cap-add SYS_ADMIN'

    run -0 isolated 'mount -t tmpfs none /dev; touch /dev/null; $COLFS sql db "select 1 as n"'
    same "$output" $'n\n1'
}
