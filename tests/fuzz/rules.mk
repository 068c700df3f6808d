# Fuzzing. FUZZ picks targets: make fuzz FUZZ='npy json' FUZZ_SECONDS=600
# What a target has learnt stays in $(BUILD)/fuzz/corpus, and an input that breaks it goes to
# $(BUILD)/fuzz/findings. To see that again: $(BUILD)/fuzz/tests/fuzz/NAME_fuzz FILE
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ ?= $(notdir $(FUZZERS:_fuzz=))
FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang

.PHONY: fuzz

# Coverage inside the inner loops would slow them, and guide the search nowhere.
fuzz:
	$(MAKE) $(FUZZ:%=fuzz/%) BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' \
		CFLAGS='$(SANITIZE) -fsanitize=address,undefined,fuzzer-no-link' \
		CPPFLAGS=-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION KERNEL_LEVEL='-O1 -fno-sanitize=fuzzer-no-link'

# A program may hoard strings. Past this limit malloc fails, as it does on a full machine.
fuzz/%: export ASAN_OPTIONS = soft_rss_limit_mb=1500:allocator_may_return_null=1:quarantine_size_mb=32
fuzz/%: $(BUILD)/tests/fuzz/%_fuzz
	rm -rf $(BUILD)/seeds/$*
	mkdir -p $(addprefix $(BUILD)/,seeds/$* corpus/$* findings scratch)
	PYTHONPATH=tests tests/fuzz/seeds $* $(BUILD)/seeds/$* >$(BUILD)/seeds/$*.dict
	TMPDIR=$(BUILD)/scratch $< $(BUILD)/corpus/$* $(BUILD)/seeds/$* -dict=$(BUILD)/seeds/$*.dict \
		-artifact_prefix=$(BUILD)/findings/$*- -max_total_time=$(FUZZ_SECONDS) -max_len=4096 \
		-timeout=30 -close_fd_mask=3 -print_final_stats=1 $(FUZZ_FLAGS)

$(FUZZERS): %: %.o $(BUILD)/tests/fuzz/trial.o $(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(TNS_LIBS)

$(filter-out %/language_fuzz,$(FUZZERS)): $(BUILD)/tests/fuzz/reader.o

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
