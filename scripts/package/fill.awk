# awk -f fill.awk NAMES TEMPLATE
# Copies a template, and repeats each line that holds @LIST@ until that list is used up. NAMES gives
# FUNCTIONS, DTYPES and OPTIONS. Each option becomes a string that bash, zsh and fish read alike:
# "letter|name|VALUE|choices|help".

BEGIN { WIDTH = 72 }

function die(message) {
    print "fill.awk: " message >"/dev/stderr"
    exit 1
}

function add(list, word,    last) {
    last = lines[list] + 0
    if (last && length(line[list, last] word) < WIDTH) line[list, last] = line[list, last] " " word
    else line[list, ++lines[list]] = word
}

# The values of an option whose help lists them, as in "compute on cpu, cuda or auto".
function choices_in(help) {
    if (!match(help, /([a-z0-9]+, )+[a-z0-9]+ or [a-z0-9]+/)) return ""
    help = substr(help, RSTART, RLENGTH)
    gsub(/,| or/, "", help)
    return help
}

function add_option(row,    field) {
    gsub(/[`$\\"]/, "", row)
    split(row, field, "|")
    line["OPTIONS", ++lines["OPTIONS"]] = "\"" field[1] "|" field[2] "|" field[3] "|" \
        (field[3] == "" ? "" : choices_in(field[4])) "|" field[4] "\""
}

FILENAME == ARGV[1] && $1 == "OPTIONS" { add_option(substr($0, length($1) + 2)); next }
FILENAME == ARGV[1] { add($1, $2); next }

!match($0, /@[A-Z]+@/) { print; next }

{
    list = substr($0, RSTART + 1, RLENGTH - 2)
    if (!lines[list]) die("there are no " list)
    for (i = 1; i <= lines[list]; i++)
        print substr($0, 1, RSTART - 1) line[list, i] substr($0, RSTART + RLENGTH)
}
