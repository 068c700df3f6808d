# Turns nm's list of a library's symbols into a text stub for Apple's linker.
BEGIN {
    print "--- !tapi-tbd\ntbd-version: 4\ntargets: [ arm64-macos ]"
    print "install-name: " library ".dylib\nexports:\n  - targets: [ arm64-macos ]"
    printf "    symbols: ["
}
$2 == "T" {
    sub(/@.*/, "", $3)
    printf "%s _%s", count++ ? "," : "", $3
}
END { print " ]\n..." }
