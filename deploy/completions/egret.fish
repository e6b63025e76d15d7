# fish completion for egret. cli/reference/completion.h describes what the binary answers.

function __egret_complete
    set -l before (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l answer (printf '%s\0' $before[2..] "$typed" | command egret __complete 2>/dev/null)
    set -l option (string match --regex -- '^--[^=]*=' "$typed")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$typed")

    switch "$answer[1]"
        case files
            printf '%s\n' "$option"(__fish_complete_path "$value")
        case folders
            printf '%s\n' "$option"(__fish_complete_directories "$value")
        case 'command *'
            set -l start (math (string split --fields 2 ' ' $answer[1]) + 2)
            complete --do-complete (string join -- ' ' (string escape -- $before[$start..]) "$typed")
        case words
            printf '%s\n' "$option"$answer[2..]
    end
end

complete --command egret --no-files --arguments '(__egret_complete)'
