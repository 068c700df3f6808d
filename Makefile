BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# Results must not depend on the compiler's choices, so nothing is contracted into FMA.
LANGUAGE_FLAGS = -std=c11 -D_GNU_SOURCE -D_DARWIN_C_SOURCE -pthread -ffp-contract=off $(WARNINGS) \
	-Isrc -I. -I$(BUILD)/gen
TNS_CFLAGS = $(LANGUAGE_FLAGS) -MMD -MP
TNS_LIBS = -lz -lm -ldl -pthread

TARGET := $(shell $(CC) -dumpmachine)

ifneq ($(findstring darwin,$(TARGET)),)
HOMEBREW_PREFIX ?= $(firstword $(wildcard /opt/homebrew /usr/local))
LANGUAGE_FLAGS += -isystem $(HOMEBREW_PREFIX)/include
TNS_LIBS += -L$(HOMEBREW_PREFIX)/lib
endif

# The inner loops are built once for each instruction set, and one is picked at run time.
ifneq ($(filter x86_64%,$(TARGET)),)
ISAS := baseline avx2 avx512
else
ISAS := neon
endif
ISA_FLAGS_avx2 := -mavx2 -mfma -mf16c
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512vl -mavx512bw -mavx512dq \
	-mprefer-vector-width=512
KERNEL_LEVEL ?= -O3
KERNEL_FLAGS := $(KERNEL_LEVEL) -g1 -fwrapv -fno-math-errno -fno-trapping-math \
	-fno-strict-aliasing -fopenmp-simd
ifeq ($(findstring clang,$(shell $(CC) --version)),)
# GCC's -O3 would turn short fixed loops into string instructions, and make several copies of each.
KERNEL_FLAGS += -fno-tree-loop-distribute-patterns -fno-loop-unroll-and-jam -fno-split-loops \
	-fno-version-loops-for-strides -fno-ipa-cp-clone
# It would also copy a Shape or Layout with a string instruction, which is slow to start, and fill
# in its few axes with a call.
COPY_FLAGS := -fno-tree-loop-distribute-patterns \
	$(if $(filter x86_64%,$(TARGET)),-mstringop-strategy=libcall)
# The machine writes small structs a word at a time, and a vector's load would stall on them.
$(BUILD)/src/device/cpu/execute.o $(BUILD)/src/device/cpu/machine.o: \
	COPY_FLAGS += $(if $(filter x86_64%,$(TARGET)),-mgeneral-regs-only)
else
# One template serves every op, and those that call libm cannot vectorise.
KERNEL_FLAGS += -Wno-pass-failed
endif

SOURCES := $(filter-out src/mpi/%,$(wildcard src/*/*.c src/*/*/*.c))
KERNELS := $(wildcard kernels/cpu/*.c)
kernel_objects = $(foreach isa,$(2),$(KERNELS:%.c=$(1)/%.$(isa).o))
# A build for checking compiles the loops of OWN_ISAS, and borrows the others from PLAIN_BUILD.
OWN_ISAS ?= $(ISAS)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(call kernel_objects,$(BUILD),$(OWN_ISAS)) \
	$(call kernel_objects,$(PLAIN_BUILD),$(filter-out $(OWN_ISAS),$(ISAS)))
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)

.DEFAULT_GOAL := all
include grammar/rules.mk
OBJECTS += $(GENERATED_OBJECTS)
ALL_BUT_MAIN := $(filter-out $(BUILD)/src/cli/main.o,$(OBJECTS))
include scripts/manual/rules.mk src/mpi/rules.mk
MANUAL := $(wildcard man/*.[17]) $(FUNCTIONS_PAGE)
include scripts/package/rules.mk

.PHONY: all objects programs test test-sanitize bench clean
.DELETE_ON_ERROR:

all: $(BUILD)/tns $(FUNCTIONS_PAGE) $(FILLED)
objects: $(OBJECTS)
programs: all $(UNIT_TESTS)

$(BUILD)/tns: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

$(UNIT_TESTS): %: %.o $(ALL_BUT_MAIN)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(TNS_CFLAGS) $(COPY_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

define kernel_rule
$(BUILD)/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(CC) $$(TNS_CFLAGS) $$(CPPFLAGS) $$(CFLAGS) $$(KERNEL_FLAGS) -DISA=$(1) $$(ISA_FLAGS_$(1)) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call kernel_rule,$(isa))))

# Tests. TESTS picks some: make test TESTS='transcripts -k softmax'

test: programs
	TNS=$(BUILD)/tns tests/run $(TESTS)

SANITIZE := -O1 -g1 -fno-omit-frame-pointer -fno-sanitize-recover=all
# By default a sanitizer exits with 1, which some tests expect.
test-sanitize: export ASAN_OPTIONS = exitcode=99
test-sanitize: export UBSAN_OPTIONS = exitcode=99:print_stacktrace=1
# All instruction sets share their source, so only the best that this machine has is instrumented.
# Such loops do not vectorise, and unrolled they take minutes to compile. To relocate a sanitizer's
# tables would take a third of each short run.
BEST_ISA = $(shell $(BUILD)/tns --devices | head -1 | grep -ow $(ISAS:%=-e %) | head -1)
SANITIZED = KERNEL_LEVEL=-Og PLAIN_BUILD=$(BUILD) OWN_ISAS=$(BEST_ISA) TNS_ISA=$(BEST_ISA) \
	LDFLAGS='$(LDFLAGS) $(if $(findstring linux,$(TARGET)),-no-pie)'
WITH_ASAN = BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE) -fsanitize=address,undefined' CPPFLAGS=-DTHINNING=3
# The tests that run threads, pipes or signals.
THREADED := unit python -k tests/unit -k test_stream -k test_long_text -k test_archives \
	-k test_changing -k test_saving -k test_repl -k test_profile
test-sanitize: $(BUILD)/tns
	$(MAKE) test $(SANITIZED) $(WITH_ASAN) TESTS='$(or $(TESTS),$(ASAN_TESTS))'
	$(MAKE) test $(SANITIZED) BUILD=$(BUILD)/tsan CFLAGS='$(SANITIZE) -fsanitize=thread' \
		CPPFLAGS=-DTHINNING=11 TESTS='$(or $(TESTS),$(THREADED))'

include tests/fuzz/rules.mk tests/mpi/rules.mk $(wildcard tests/devices/*/rules.mk)

# It measures this machine, so it is built for this machine, and its products are fused.
$(BUILD)/limits: tests/bench/limits.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE_FLAGS) -O2 -ffp-contract=fast $(if $(filter x86_64%,$(TARGET)),-march=native) -o $@ $< -lm

bench: $(BUILD)/tns $(BUILD)/limits
	tests/bench/run $(BUILD)/tns $(DEVICE:%=--device %) $(BENCH)

# Lint. `scripts/bootstrap lint` installs the tools, ruff and mypy into $(BUILD)/venv.

C_FILES := $(SOURCES) $(KERNELS) src/mpi/plugin.c \
	$(wildcard tests/*/*.[ch] src/*/*.h src/*/*/*.h kernels/*/*.h \
	kernels/*/*.inc scripts/*/*.c tests/devices/*/*.[ch] tests/devices/*/*.inc tests/devices/*/*/*.[ch])
SCRIPTS = $(shell grep -rlIE '^.!/.*$(1)$$' .ci grammar scripts tests)
PYTHON_FILES = $(sort $(call SCRIPTS,python3) $(shell find grammar scripts tests -name '*.py'))
PYTHON_TESTS := $(wildcard tests/*/test_*.py tests/devices/*/test_*.py)
VENV_TOOL = PATH="$(BUILD)/venv/bin:$$PATH"
LACKING_HEADERS := $(if $(wildcard $(CUDA_HOME)/include/cublas_v2.h),,tests/devices/cuda/%) \
	$(if $(HAS_MPI),,src/mpi/%)
TIDY := $(addprefix tidy/,$(filter-out $(LACKING_HEADERS),$(filter %.c,$(C_FILES))))

.PHONY: lint lint-format lint-includes lint-warnings lint-scripts lint-manual $(TIDY)
lint: lint-format lint-includes lint-scripts lint-manual lint-warnings $(TIDY)

lint-format:
	clang-format --dry-run -Werror $(C_FILES)

lint-includes:
	scripts/check-includes

lint-scripts:
	shellcheck $(call SCRIPTS,sh) scripts/package/templates/bash/tns
	$(VENV_TOOL) ruff check --quiet $(PYTHON_FILES)
	$(VENV_TOOL) ruff format --quiet --diff $(PYTHON_FILES)
	$(VENV_TOOL) MYPYPATH=tests sh -ec 'for file; do mypy --no-error-summary "$$file"; done' - \
		$(filter-out $(PYTHON_TESTS),$(PYTHON_FILES))

lint-manual: $(MANUAL)
	mandoc -Tlint $^

ifeq ($(filter -Werror,$(CFLAGS)),)
lint-warnings:
	$(MAKE) programs BUILD=$(BUILD)/werror CFLAGS='-O2 -Werror' KERNEL_LEVEL=-O0
else
lint-warnings: programs
endif

$(TIDY): tidy/%: % | $(GENERATED_OBJECTS)
	clang-tidy --quiet $< -- $(LANGUAGE_FLAGS) $(if $(filter kernels/%,$<),-DISA=$(firstword $(ISAS)))

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
