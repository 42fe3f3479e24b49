# Completion of nxa's arguments in fish.

function __nxa_complete
    set -l program (string replace -r '^~' $HOME -- (commandline -opc)[1])
    set -l answer ($program __complete -- (commandline -pc | string collect) 2>/dev/null)
    if test "$answer[1]" = files
        set -l paths (__fish_complete_path "$answer[3]" | string split -f1 \t)
        string join \n -- "$answer[2]"$paths
    else if set -q answer[4]
        # After the only match, fish would close an open quote.
        if test $answer[1] = parts; and not set -q answer[5]
            set -a answer (string replace \t ' '\t -- $answer[4])
        end
        string join \n -- "$answer[2]"$answer[4..-1]
    end
end

complete -c nxa -f -a '(__nxa_complete)'
