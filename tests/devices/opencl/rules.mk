# make test-opencl: the self-test and the engine's tests on the first OpenCL device, which in CI is
# PoCL; and the self-test again on Oclgrind, which finds races and overruns.
.PHONY: test-opencl
test-opencl: $(BUILD)/tns $(BUILD)/tests/devices/opencl_api_check.o
	TNS=$(BUILD)/tns TNS_TEST_DEVICE=opencl tests/run device $(TESTS)
