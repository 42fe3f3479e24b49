# Completion of nxa's arguments in bash.
# shellcheck shell=bash

_nxa() {
  local kind stem name rest
  COMPREPLY=()
  {
    read -r kind && read -r _ && IFS= read -r stem || return 0
    while IFS=$'\t' read -r name _; do
      # $2 is the part of the word that bash will replace, as it was typed.
      rest=${name#"$stem"}
      if [[ $kind == words && -n $rest && ${COMP_WORDS[COMP_CWORD]} != [\'\"]* ]]; then
        printf -v rest %q "$rest"
      fi
      COMPREPLY+=("$2$rest")
    done
  } < <("${1/#\~/$HOME}" __complete -- "${COMP_LINE:0:COMP_POINT}" "$COMP_LINE" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    parts)
      compopt -o nospace
      # After the only match, bash would close an open quote.
      ((${#COMPREPLY[@]} != 1)) || COMPREPLY+=("${COMPREPLY[0]} ")
      ;;
  esac
}

complete -F _nxa nxa
