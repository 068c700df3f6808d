BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
# Results must not depend on the compiler's choices, so nothing is contracted into FMA.
TNS_CFLAGS = -std=c11 -D_GNU_SOURCE -D_DARWIN_C_SOURCE -pthread -ffp-contract=off $(WARNINGS) \
	-Isrc -I. -I$(BUILD)/gen -MMD -MP
TNS_LIBS = -lsleef -lm -ldl -pthread

# The inner loops are built once for each instruction set, and one is picked at run time.
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
ISAS := baseline avx2 avx512
else
ISAS := neon
endif
ISA_FLAGS_avx2 := -mavx2 -mfma -mf16c
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512vl -mavx512bw -mavx512dq \
	-mprefer-vector-width=512
KERNEL_FLAGS := -O3 -g1 -fwrapv -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fopenmp-simd

SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
KERNELS := $(wildcard kernels/cpu/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) \
	$(foreach isa,$(ISAS),$(KERNELS:%.c=$(BUILD)/%.$(isa).o))

.DEFAULT_GOAL := all
include grammar/rules.mk
OBJECTS += $(GENERATED_OBJECTS)

.PHONY: all objects clean
.DELETE_ON_ERROR:

all: $(BUILD)/tns
objects: $(OBJECTS)

$(BUILD)/tns: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(TNS_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

define kernel_rule
$(BUILD)/%.$(1).o: %.c
	@mkdir -p $$(@D)
	$$(CC) $$(TNS_CFLAGS) $$(CPPFLAGS) $$(CFLAGS) $$(KERNEL_FLAGS) -DISA=$(1) $$(ISA_FLAGS_$(1)) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call kernel_rule,$(isa))))

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
