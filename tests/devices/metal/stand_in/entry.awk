# Reads Clang's syntax tree of a shader. Refuses what C++ for OpenCL allows and Metal does not, and
# writes the two functions through which shaders.c describes and runs the kernel.

function refuse(why) {
    print "error: " why >"/dev/stderr"
    is_refused = 1
}

# Of a declaration.
function name(    words, count) {
    count = split(part[1], words, " ")
    return words[count]
}

{ split($0, part, "'") }

# Metal's library ends with the tree's first `using`.
/^.-UsingDirectiveDecl/ { is_ours = 1 }
!is_ours { next }

# What has no name is a parameter of a method that the compiler made.
/(Var|Field)Decl|CStyleCastExpr/ && part[2] ~ /__generic[^*&]*[*&]/ {
    if (/CStyleCastExpr/ || name() !~ /^(col:|line:|used$)/)
        refuse("a pointer has no address space: " part[2])
}
/(Var|Field|Typedef)Decl|Literal|CStyleCastExpr/ && /long long|__int128/ {
    refuse("Metal has no long long")
}
/VarDecl/ && part[2] ~ /^(const )?__global [^*&]*$/ {
    refuse("a variable outside a function must be constant: " name())
}
/LambdaExpr/ { refuse("Metal 3.0 has no lambdas") }

/^.-FunctionDecl/ {
    function_name = name()
    count = most_threads = 0
}
/DeclRefExpr.* Function / && $0 ~ "Function [^ ]* '" function_name "'" {
    refuse(function_name " calls itself")
}
/DeclRefExpr.*'simdgroup_/ { has_matrices = 1 }

/^. .-ParmVarDecl/ {
    type[++count] = part[2]
    sub(/__private$/, "", type[count])
    role[count] = ""
}
/AnnotateAttr/ {
    attribute = $NF
    gsub(/"/, "", attribute)
    if (attribute != "threads") role[count] = attribute
}
/-value: Int/ && attribute != "" {
    if (attribute == "threads") most_threads = $NF
    if (attribute == "buffer") slot[count] = $NF
    attribute = ""
}

function argument(i) {
    if (role[i] != "buffer") {
        if (role[i] == "" || type[i] !~ /uint3/) refuse("parameter " i " is not known")
        return "uint3{" role[i] ", " (role[i] == "groups" ? "1, 1}" : "0, 0}")
    }
    if (slot[i] > 30 || taken[slot[i]]++) refuse("buffer(" slot[i] ") is out of bounds, or taken")
    bound += 2 ^ slot[i]
    if (type[i] ~ /^__global/) written += 2 ^ slot[i]
    sub(/__constant/, "constant", type[i])
    return "(" type[i] ")slots[" slot[i] "]"
}

/OpenCLKernelAttr/ && function_name == "run" {
    for (i = 1; i <= count; i++) arguments = arguments (i > 1 ? ", " : "") argument(i)
    kernel_threads = most_threads
    has_kernel = 1
}

END {
    if (!has_kernel) refuse("there is no kernel named run")
    print "\nextern \"C\" {"
    print "extern __attribute__((weak)) device char __start_threadgroup[], __stop_threadgroup[];"
    print "void stand_in_describe(thread ulong *facts) {"
    printf "    facts[0] = %d, facts[1] = %d;\n", bound, written
    printf "    facts[2] = %d, facts[3] = %d;\n", kernel_threads, has_matrices
    print "    facts[4] = (ulong)__start_threadgroup, facts[5] = (ulong)__stop_threadgroup;\n}"
    print "void stand_in_run(thread ulong *slots, uint group, uint groups, uint place) {"
    print "    run(" arguments ");\n}\n}"
    exit is_refused
}
