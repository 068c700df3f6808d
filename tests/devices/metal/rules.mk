# make test-metal: the Metal driver and its shaders, on a Mac's GPU or else on the stand-in.
METAL_TESTS := tests/devices/metal
METAL_BUILD := $(BUILD)/$(METAL_TESTS)
STAND_IN := $(METAL_TESTS)/stand_in
STAND_IN_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(STAND_IN)/*.c))
SHADER_CACHE := $(METAL_BUILD)/shaders
STAND_IN_FLAGS := -DSHADER_CACHE='"$(abspath $(SHADER_CACHE))"' \
	-DSHADER_COMPILER='"$(abspath $(STAND_IN)/compile)"'
METAL_PROGRAMS := $(METAL_BUILD)/tns $(METAL_BUILD)/driver_test

ifeq ($(findstring darwin,$(TARGET)),)
# These programs differ from the release only in how they open libraries.
METAL_OBJECTS := $(ALL_BUT_MAIN) $(STAND_IN_OBJECTS)
METAL_PROGRAMS += $(METAL_BUILD)/misuse
$(METAL_PROGRAMS): LDFLAGS += -rdynamic -Wl,--wrap=library_load
$(METAL_PROGRAMS): | $(SHADER_CACHE)/begun
else
METAL_OBJECTS := $(ALL_BUT_MAIN)
endif

$(STAND_IN_OBJECTS): LANGUAGE_FLAGS += $(STAND_IN_FLAGS)
tidy/$(STAND_IN)/%: LANGUAGE_FLAGS += $(STAND_IN_FLAGS)

$(SHADER_CACHE)/begun: $(addprefix $(STAND_IN)/,compile entry.awk metal_stdlib)
	rm -rf $(@D) && mkdir -p $(@D) && touch $@

$(METAL_BUILD)/tns: $(BUILD)/src/cli/main.o
$(METAL_BUILD)/driver_test $(METAL_BUILD)/misuse: %: %.o
$(METAL_PROGRAMS): $(METAL_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TNS_LIBS)

.PHONY: test-metal
test-metal: $(BUILD)/tns $(METAL_PROGRAMS)
	TNS=$(METAL_BUILD)/tns TNS_TEST_DEVICE=metal tests/run device $(TESTS)

-include $(STAND_IN_OBJECTS:.o=.d) $(METAL_PROGRAMS:=.d)
