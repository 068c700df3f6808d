# Completion of tns for fish. Whatever this does not know is completed as a file.

# In quotes there is a program.
function __tns_function
    set -l parts (commandline -ct | string match -r '^[\'"](.*?)(\w+)$'); or return
    set -l matches (string match -- "$parts[3]*" \
        @FUNCTIONS@ \
    )
    string join \n -- $parts[2]$matches'('
    # After a lone match, fish would close the quote.
    test (count $matches) = 1; and echo $parts[2]$matches'()'
end

complete -c tns -a '(__tns_function)'

set -l rows \
    @OPTIONS@ \

for row in $rows
    echo $row | read -l -d '|' letter name value choices help
    set -l spec -l $name -d $help
    test -n "$letter"; and set -a spec -s $letter
    switch $value
        case ''
        case FILE
            set -a spec -r
        case TEXT
            set -a spec -x -a '(__tns_function)'
        case '*'
            set -a spec -x -a $choices
    end
    complete -c tns $spec
end
