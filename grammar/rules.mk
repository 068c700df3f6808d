# Generated C: the lexer, the parser, and the embedded library and GPU kernels.
RE2C ?= re2c
LEMON ?= lemon
AWK ?= awk

GEN := $(BUILD)/gen
GENERATED_OBJECTS := $(GEN)/lexer.o $(GEN)/parser.o $(GEN)/library.o $(GEN)/texts.o
LIBRARY := $(sort $(wildcard scripts/lib/*.tns))

$(GEN)/lexer.c: grammar/lexer.re
	@mkdir -p $(@D)
	$(RE2C) -W -Werror --no-generation-date --no-version -o $@ $<

# Lemon leaves an unchanged header alone, hence the rule with nothing to do.
$(GEN)/parser.c: grammar/parser.y
	@mkdir -p $(@D)
	$(LEMON) -q -d$(@D) $<
$(GEN)/parser.h: $(GEN)/parser.c ;

# The folder is a prerequisite so that removing a file counts as a change.
$(GEN)/library.c: grammar/library.awk $(LIBRARY) $(wildcard scripts/lib)
	@mkdir -p $(@D)
	$(AWK) -f $< $(LIBRARY) </dev/null >$@

$(GEN)/texts.c: kernels/gpu/embed.awk $(wildcard kernels/gpu kernels/gpu/*.k)
	@mkdir -p $(@D)
	$(AWK) -f $< $(sort $(wildcard kernels/gpu/*.k)) >$@

$(GEN)/lexer.o $(BUILD)/src/syntax/parse.o: $(GEN)/parser.h

# Lemon's template is not written to our warnings.
$(GEN)/parser.o: GENERATED_FLAGS := -Wno-unused-parameter -Wno-unused-variable -Wno-missing-prototypes

$(GENERATED_OBJECTS): %.o: %.c
	$(CC) $(TNS_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(GENERATED_FLAGS) -c -o $@ $<
