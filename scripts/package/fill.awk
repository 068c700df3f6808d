# awk -f fill.awk NAMES options.c TEMPLATE
# Copies a template, and repeats each line that holds @LIST@ until that list is used up. NAMES gives
# FUNCTIONS and DTYPES. OPTIONS are the rows of the table in options.c, each a string that bash, zsh
# and fish read alike: "letter|name|VALUE|choices|help".

BEGIN {
    WIDTH = 72
    # What --help has no room to say.
    brief["devices"] = "describe the devices"
    brief["help"] = "summarise the options"
    brief["mpi"] = "share the work among the ranks of an MPI job"
    brief["no-fallback"] = "make it an error if the device lacks something"
    brief["self-test"] = "compare the device with the CPU"
    brief["version"] = "show the version"
}

function die(message) {
    print "fill.awk: " message >"/dev/stderr"
    exit 1
}

function add(list, word,    last) {
    last = lines[list] + 0
    if (last && length(line[list, last] word) < WIDTH) line[list, last] = line[list, last] " " word
    else line[list, ++lines[list]] = word
}

# Takes the next field from `row`. Those that are 0 or NULL are empty.
function take_field(    field) {
    if (!match(row, /^ *('.'|"[^"]*"|0|NULL) *[,}]/)) die("cannot read the option at: " row)
    field = substr(row, 1, RLENGTH - 1)
    row = substr(row, RLENGTH + 1)
    return match(field, /["'].*["']/) ? substr(field, RSTART + 1, RLENGTH - 2) : ""
}

# The values of an option whose help lists them, as in "compute on cpu, cuda or auto".
function choices_in(help) {
    if (!match(help, /([a-z0-9]+, )+[a-z0-9]+ or [a-z0-9]+/)) return ""
    help = substr(help, RSTART, RLENGTH)
    gsub(/,| or/, "", help)
    return help
}

function add_option(    letter, name, value, help) {
    sub(/^[^{]*\{/, "", row)
    letter = take_field()
    name = take_field()
    value = take_field()
    help = take_field()
    if (help == "") help = brief[name]
    gsub(/[`$\\]/, "", help)
    line["OPTIONS", ++lines["OPTIONS"]] = \
        "\"" letter "|" name "|" value "|" (value == "" ? "" : choices_in(help)) "|" help "\""
    row = ""
}

FILENAME == ARGV[1] { add($1, $2); next }

FILENAME == ARGV[2] {
    if (row != "" || /^ *\[OPT_[A-Z_]+\] =/) row = row $0
    if (row ~ /\},$/) add_option()
    next
}

!match($0, /@[A-Z]+@/) { print; next }

{
    list = substr($0, RSTART + 1, RLENGTH - 2)
    if (!lines[list]) die("there are no " list)
    for (i = 1; i <= lines[list]; i++)
        print substr($0, 1, RSTART - 1) line[list, i] substr($0, RSTART + RLENGTH)
}
