# Turns each file NAME.k into the C array NAME_text, which device/gpu/texts.h declares. It is
# written as numbers, since C promises only short strings. Comments at the start of a line are
# left out.

BEGIN {
    for (i = 1; i < 128; i++) code[sprintf("%c", i)] = i
    print "#include \"device/gpu/texts.h\""
}

FNR == 1 {
    if (name != "") print "0};"
    name = FILENAME
    sub(/^.*\//, "", name)
    sub(/\.k$/, "", name)
    print "const char " name "_text[] = {"
}

/^ *\/\*/ { in_comment = 1 }

in_comment {
    in_comment = !/\*\/$/
    next
}

{
    line = ""
    for (i = 1; i <= length($0); i++) line = line code[substr($0, i, 1)] ","
    print line "10,"
}

END { print "0};" }
