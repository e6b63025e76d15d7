# bash completion for egret. cli/reference/completion.h describes what the binary answers.
# shellcheck shell=bash disable=SC2034  # bash-completion's functions use these variables.

_egret() {
  local cur prev words cword answer line
  _init_completion -n =: || return
  mapfile -t answer < <(printf '%s\0' "${words[@]:1:cword}" | command egret __complete 2>/dev/null)
  [[ $cur == --*=* ]] && cur=${cur#*=}

  case ${answer[0]-} in
    files) _filedir ;;
    folders) _filedir -d ;;
    command\ *) _egret_nested_command $((${answer[0]#* } + 1)) ;;
    words)
      for line in "${answer[@]:1}"; do
        [[ $line != "$cur"* ]] || COMPREPLY+=("${line%%$'\t'*}")
      done
      ;;
  esac
}

# Completes the command that starts at words[$1].
_egret_nested_command() {
  # COMP_WORDS, unlike `words`, is also split at = and :, so it may have more entries.
  local before offset=0
  printf -v before %s "${words[@]:0:$1}"
  while [[ $before && $offset -lt $COMP_CWORD ]]; do
    before=${before#"${COMP_WORDS[offset++]}"}
  done
  _command_offset "$offset"
}

complete -F _egret egret egret-service
