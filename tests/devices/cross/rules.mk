# Builds for 64-bit ARM from another machine. `scripts/bootstrap devices` installs what they need.
ARM_CC ?= aarch64-linux-gnu-gcc
ARM_RUN ?= qemu-aarch64 -L /usr/aarch64-linux-gnu
ARM_ROOT ?= $(BUILD)/tools/arm64
ZIG ?= $(firstword $(wildcard $(BUILD)/tools/zig) zig)

ARM_HEADERS := -isystem $(ARM_ROOT)/usr/include -isystem $(ARM_ROOT)/usr/include/aarch64-linux-gnu
ARM_LIBS := $(ARM_ROOT)/usr/lib/aarch64-linux-gnu
NEON_TESTS ?= accuracy narrow order primitive fusion
# The references of the accuracy test take long doubles, which ARM has only in software.
NEON_ARGUMENTS_accuracy := 4000
NEON_ARGUMENTS_fusion := 120
NEON_PROGRAMS := $(NEON_TESTS:%=$(BUILD)/neon/tests/unit/%_test)

.PHONY: test-cross test-macos test-neon neon-programs $(NEON_TESTS:%=test-neon/%)
test-cross: test-neon test-macos

# Zig knows the headers and symbols of macOS's C library. The program cannot be run here.
test-macos: $(BUILD)/macos/libz.tbd
	$(MAKE) $(BUILD)/macos/tns BUILD=$(BUILD)/macos CC='$(ZIG) cc -target aarch64-macos.13.0' \
		CFLAGS='-O0 -g0 -fno-sanitize=undefined -Werror' KERNEL_LEVEL=-O0 \
		CPPFLAGS='$(ARM_HEADERS)' LDFLAGS=-L$(BUILD)/macos
	@echo 'macOS: compiled and linked'

# The linker gets the symbols that the library has on Linux, so it still reports any other.
$(BUILD)/macos/%.tbd: $(ARM_LIBS)/%.so tests/devices/cross/stub.awk
	@mkdir -p $(@D)
	nm -D --defined-only $< | $(AWK) -v library=$* -f $(lastword $^) >$@

# Only the inner loops differ from one processor to another, so only they are optimised.
neon-programs:
	$(MAKE) $(NEON_PROGRAMS) BUILD=$(BUILD)/neon CC='$(ARM_CC)' CFLAGS='-O0 -Werror' \
		CPPFLAGS='$(ARM_HEADERS)' LDFLAGS='-L$(ARM_LIBS) -Wl,-rpath,$(abspath $(ARM_LIBS))'

test-neon: $(NEON_TESTS:%=test-neon/%)
$(NEON_TESTS:%=test-neon/%): test-neon/%: neon-programs
	@said=$$($(ARM_RUN) $(BUILD)/neon/tests/unit/$*_test $(NEON_ARGUMENTS_$*)); status=$$?; \
		echo "NEON $*: $$said"; exit $$status
