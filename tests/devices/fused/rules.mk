# The test of the generated kernels, which takes the name of any device.
FUSED_TEST := $(BUILD)/tests/devices/fused/fused_test

$(FUSED_TEST): %: %.o $(ALL_BUT_MAIN)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

-include $(FUSED_TEST).d
