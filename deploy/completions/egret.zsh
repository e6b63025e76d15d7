#compdef egret egret-service
# zsh completion for egret. cli/reference/completion.h describes what the binary answers.

local -a typed answer candidates
typed=("${(@Q)words[2,CURRENT-1]}" "$PREFIX")
answer=(${(f)"$(printf '%s\0' "$typed[@]" | command egret __complete 2>/dev/null)"})
[[ $answer[1] == command\ * ]] || compset -P 1 '--[^=]#='

case $answer[1] in
  files) _files ;;
  folders) _files -/ ;;
  command\ *)
    compset -n $((${answer[1]#* } + 2))
    _normal
    ;;
  words)
    candidates=(${${${answer[2,-1]//:/\\:}%$'\t'}/$'\t'/:})
    _describe egret candidates
    ;;
esac
