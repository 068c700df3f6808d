# tns-functions.7, generated from the help of the built-ins.
FUNCTIONS_PAGE := $(BUILD)/man/tns-functions.7

$(BUILD)/scripts/manual/functions: %: %.o $(ALL_BUT_MAIN)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

$(FUNCTIONS_PAGE): $(BUILD)/scripts/manual/functions
	@mkdir -p $(@D)
	$< > $@

-include $(BUILD)/scripts/manual/functions.d
