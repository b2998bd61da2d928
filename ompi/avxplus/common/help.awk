# Turns help files into C: each topic's name, then its text, and a null pointer after the last.
BEGIN { print "extern const char *const " table "[];\nconst char *const " table "[] = {" }
/^#/ { next }
/^\[.*\]$/ {
    print separator "\"" substr($0, 2, length($0) - 2) "\","
    separator = ", "
    next
}
{
    gsub(/["\\]/, "\\\\&")
    print "    \"" $0 "\\n\""
}
END { print ", 0};" }
