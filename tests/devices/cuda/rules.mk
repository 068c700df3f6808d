# make test-cuda needs NVRTC and CUDA's headers, but no card: see standin.h.
CUDA_HOME ?= $(firstword $(wildcard $(abspath $(BUILD))/tools/cuda) /usr/local/cuda)
CUDA_TESTS := $(BUILD)/tests/devices/cuda
CUDA_STANDIN := $(CUDA_TESTS)/standin
CUDA_TEST_FLAGS = -isystem $(CUDA_HOME)/include -DKERNEL_FOLDER='"$(abspath $(CUDA_TESTS))/kernels"' \
	-DTRANSLATOR='"$(abspath tests/devices/cuda/ptx.py)"'
CUDA_RUN = TNS=$(BUILD)/tns TNS_TEST_DEVICE=cuda CUDA_HOME=$(CUDA_HOME) tests/run device $(TESTS)

.PHONY: test-cuda
test-cuda: $(BUILD)/tns $(addprefix $(CUDA_TESTS)/,api_check.o driver_test kernels/made) \
		$(CUDA_STANDIN)/libcublas.so $(BUILD)/tests/devices/fused/fused_test
	LD_LIBRARY_PATH=$(abspath $(CUDA_STANDIN)):$(CUDA_HOME)/lib $(CUDA_RUN)
	@if $(BUILD)/tns -d cuda 1 >/dev/null 2>&1; then echo 'On the card:'; $(CUDA_RUN); \
		else echo 'That was the stand-in: there is no card.'; fi

$(CUDA_TESTS)/%.o: TNS_CFLAGS += -fPIC $(CUDA_TEST_FLAGS)
tidy/tests/devices/cuda/%: LANGUAGE_FLAGS += $(CUDA_TEST_FLAGS)

$(CUDA_TESTS)/driver_test: %: %.o $(ALL_BUT_MAIN)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

$(CUDA_STANDIN)/libcuda.so.1: $(addprefix $(CUDA_TESTS)/,context.o memory.o module.o)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -o $@ $^ -ldl

# The driver asks for the release that the stand-in reports, which is that of the headers.
$(CUDA_STANDIN)/libcublas.so: $(CUDA_TESTS)/cublas.o $(CUDA_STANDIN)/libcuda.so.1
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^
	ln -sf $(@F) $@.$$(sed -n 's/^#define CUDA_VERSION \(..\).*/\1/p' $(CUDA_HOME)/include/cuda.h)

$(CUDA_TESTS)/kernels/made: tests/devices/cuda/ptx.py tests/devices/cuda/ptx.inc
	rm -rf $(@D) && mkdir -p $(@D) && touch $@

-include $(wildcard $(CUDA_TESTS)/*.d)
