# Completion for statspool(8) in bash. Commands and flags come from the program's own --help.
# shellcheck shell=bash

# _statspool_commands PROGRAM: prints each command's one or two words on a line.
_statspool_commands() {
    "$1" --help 2>/dev/null | sed -nE 's/^  ([a-z]+( [a-z]+)?) +[A-Z].*/\1/p'
}

# _statspool_flags PROGRAM WORD...: prints each flag on a line, with the name of its value.
_statspool_flags() {
    "$@" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z0-9-]+( [^ ]+)?) .*/\2/p'
}

# _statspool_value NAME: completes a value that --help calls NAME, such as FILE or one|other.
_statspool_value() {
    case $1 in
    *FILE*) _filedir ;;
    *DIR*) _filedir -d ;;
    *'|'*) mapfile -t COMPREPLY < <(compgen -W "${1//[^[:lower:]]/ }" -- "$cur") ;;
    esac
}

# _statspool_arguments PROGRAM WORD...: completes what follows a command.
_statspool_arguments() {
    local flags value

    flags=$(_statspool_flags "$@")
    value=$(awk -v flag="$prev" '$1 == flag { print $2 }' <<<"$flags")
    if [[ -n $value ]]; then
        _statspool_value "$value"
    elif [[ $cur == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(cut -d ' ' -f 1 <<<"$flags")" -- "$cur")
    else
        _statspool_value "$("$@" --help 2>/dev/null | sed -n '1s/.*OPTION\.\.\.\]//p')"
    fi
}

_statspool() {
    # shellcheck disable=SC2034 # _init_completion sets split
    local cur prev words cword split
    local commands next i command=()

    _init_completion -s || return
    if [[ $prev == -c || $prev == --config ]]; then
        _filedir
        return
    fi
    commands=$(_statspool_commands "$1")
    for ((i = 1; i < cword; i++)); do
        [[ ${words[i]} == -* || ${words[i - 1]} == -c || ${words[i - 1]} == --config ]] && continue
        command+=("${words[i]}")
        if grep -qxF -- "${command[*]}" <<<"$commands"; then
            _statspool_arguments "$1" "${command[@]}"
            return
        fi
    done
    if ((${#command[@]} == 0)); then
        next="$(cut -d ' ' -f 1 <<<"$commands" | uniq) --help --version"
    else
        next=$(awk -v group="${command[*]}" '$1 == group { print $2 }' <<<"$commands")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$next" -- "$cur")
}

complete -F _statspool statspool
