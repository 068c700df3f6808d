# Turns the library's files into the C of lang/library.h, so that a run parses only the
# functions that it uses. A definition lasts from its `fn` to the next line that starts with
# `fn` or `#`; the comment right above it is its help. A public function maps over records,
# unless the line `#: takes records whole` stands between its help and its `fn`.

function quoted(text,    out, i, ch) {
    out = "\""
    for (i = 1; i <= length(text); i++) {
        ch = substr(text, i, 1)
        if (ch == "\n") out = out "\\n\"\n     \""
        else if (ch == "\\" || ch == "\"" || ch == "?") out = out "\\" ch
        else out = out ch
    }
    return out "\""
}

# What stands between the first parenthesis and its partner, on one line.
function parameters(text,    start, depth, i, ch) {
    start = index(text, "(")
    for (i = start; i <= length(text); i++) {
        ch = substr(text, i, 1)
        depth += (ch == "(") - (ch == ")")
        if (depth == 0) break
    }
    text = substr(text, start + 1, i - start - 1)
    gsub(/\n */, " ", text)
    return text
}

function finish_definition() {
    if (source == "") return
    names = names "    " quoted(name) ",\n"
    print "    case " count++ ": return (LibraryFunction){"
    print "     {" quoted(topic) ", " quoted(name) ", " quoted(parameters(source)) ","
    print "      " quoted(help) "},"
    print "     " quoted(source) ", " flags "};"
    source = ""
}

function complain(problem) {
    print FILENAME ":" FNR ": error: " problem | "cat >&2"
    failed = 1
}

BEGIN {
    print "#include \"lang/library.h\"\n"
    print "LibraryFunction library_function(int index) {\n    switch (index) {"
}

FNR == 1 {
    finish_definition()
    comment = ""
    topic = FILENAME
    sub(/^.*\//, "", topic)
    sub(/\.tns$/, "", topic)
}

$0 == "#: takes records whole" { whole = FNR + 1; next }

/^#:/ { complain("unknown declaration"); next }

/^#/ {
    finish_definition()
    comment = comment (comment == "" ? "" : "\n") substr($0, 3)
    next
}

/^fn / {
    finish_definition()
    name = substr($0, 4, index($0, "(") - 4)
    if (name in defined) complain(name " is defined twice")
    if (length(name) >= 40) complain(name " is too long a name")
    defined[name] = 1
    flags = name ~ /^_/ || whole == FNR ? "PURE" : "PURE | MAPS"
    whole = 0
    help = comment
    source = $0
    comment = ""
    next
}

/^[ \t]*$/ { comment = ""; next }

source == "" { complain("only functions may stand at the top level of the library"); next }

{ source = source "\n" $0 }

END {
    finish_definition()
    print "    default: return (LibraryFunction){0};\n    }\n}\n"
    print "const char library_names[][LIBRARY_NAME_BYTES] = {\n" names "    \"\",\n};"
    exit failed
}
