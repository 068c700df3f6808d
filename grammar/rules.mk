# Generated C: the lexer, the parser, and the embedded library and GPU kernels.
RE2C ?= re2c
LEMON ?= lemon
AWK ?= awk

GEN := $(BUILD)/gen
GENERATED_OBJECTS := $(GEN)/lexer.o $(GEN)/parser.o $(GEN)/library.o $(GEN)/texts.o
LIBRARY := $(sort $(wildcard scripts/lib/*.tns))

# A release's tarball has the output of re2c and Lemon in grammar/generated, beside copies of their
# input. It serves until the grammar is edited: content decides, as times do not survive copying.
is_shipped = $(shell cmp -s $(1) grammar/generated/$(notdir $(1)) && echo yes)

$(GEN)/lexer.c: grammar/lexer.re
	@mkdir -p $(@D)
	$(if $(call is_shipped,$<),cat grammar/generated/lexer.c >$@, \
		$(RE2C) -W -Werror --no-generation-date --no-version -o $@ $<)

# Lemon leaves an unchanged header alone, hence the rule with nothing to do.
$(GEN)/parser.c: grammar/parser.y
	@mkdir -p $(@D)
	$(if $(call is_shipped,$<),cat grammar/generated/parser.h >$(@D)/parser.h && \
		cat grammar/generated/parser.c >$@,$(LEMON) -q -d$(@D) $<)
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
$(GEN)/parser.o: GENERATED_FLAGS := \
	-Wno-unused-parameter -Wno-unused-variable -Wno-missing-prototypes

$(GENERATED_OBJECTS): %.o: %.c
	$(CC) $(TNS_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(GENERATED_FLAGS) -c -o $@ $<
