# The plug-in for --mpi. `make` builds it if there is an MPICC, and `make mpi` insists.
MPICC ?= mpicc
MPI_PLUGIN := $(BUILD)/tns-mpi.so
HAS_MPI := $(shell command -v $(firstword $(MPICC)))

.PHONY: mpi
mpi: $(MPI_PLUGIN)
all: $(if $(HAS_MPI),$(MPI_PLUGIN))

$(MPI_PLUGIN): src/mpi/plugin.c src/mpi/plugin.h
	@mkdir -p $(@D)
	$(MPICC) -std=c11 $(WARNINGS) -Isrc $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -o $@ $<

tidy/src/mpi/%: LANGUAGE_FLAGS += $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))
