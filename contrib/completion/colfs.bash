# Completion of colfs for bash.

# Offers those of the words that start as the current one does.
_colfs_offer() {
    local word
    for word; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$word")
    done
}

_colfs_offer_paths() {
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$1" -- "$current")
}

# Fails if the option takes no value.
_colfs_offer_values() {
    case $1 in
    --config | --password-file) _colfs_offer_paths -f ;;
    --data) _colfs_offer_paths -d ;;
    --set)
        compopt -o nospace 2>/dev/null
        _colfs_offer {early_join_filter,implied_index,join_filter_kind,memory_limit,multi_index}= \
            {optimizer,pushdown,scan_quota,simd,spill,statement_timeout,threads,trash_retention}=
        ;;
    --format)
        if [[ $command == load ]]; then
            _colfs_offer {csv,tsv,txt,json,jsonl,ndjson}{,.gz,.zst} parquet
        else
            _colfs_offer csv tsv json jsonl md txt parquet xlsx svg
        fi
        ;;
    --date-order) _colfs_offer dmy mdy ymd ;;
    --decimal) _colfs_offer point comma ;;
    --quotes | --escapes) _colfs_offer yes no ;;
    -o) _colfs_offer ro allow_other ;;
    --table | --delimiter | --skip | --null | --encoding | --type | --engine | --listen) ;;
    *) return 1 ;;
    esac
}

_colfs_offer_options() {
    _colfs_offer --help
    [[ $command == unmount ]] || _colfs_offer --data --config --set
    case $command in
    '') _colfs_offer -f -o --engine --listen --password-file --version ;;
    sql) _colfs_offer --engine --format --exit-status ;;
    load)
        _colfs_offer --engine --table --append --format --delimiter --header --no-header --skip \
            --null --date-order --decimal --encoding --type --quotes --escapes
        ;;
    esac
}

_colfs() {
    local current=$2 previous=$3 command='' word
    local commands=(unmount sql load backup check)

    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $command || " ${commands[*]} " != *" $word "* ]] || command=$word
    done
    # bash makes a word of the sign in --option=value.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    COMPREPLY=()
    if _colfs_offer_values "$previous"; then
        return
    elif [[ $current == -* ]]; then
        _colfs_offer_options
    elif [[ $command == load ]]; then
        _colfs_offer_paths -f
    else
        [[ $command ]] || _colfs_offer "${commands[@]}"
        _colfs_offer_paths -d
    fi
}

complete -F _colfs colfs
