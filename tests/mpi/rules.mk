# make test-mpi: tns under this machine's MPI, on loopback. MPIRUN must be the launcher of MPICC.
MPIRUN ?= mpirun

.PHONY: test-mpi test-mpi-sanitize
test-mpi: all $(MPI_PLUGIN)
	TNS=$(BUILD)/tns MPIRUN='$(MPIRUN)' tests/run mpi $(TESTS)

# A sample, on the build that test-sanitize makes.
test-mpi-sanitize: export ASAN_OPTIONS = exitcode=99
test-mpi-sanitize: export UBSAN_OPTIONS = exitcode=99:print_stacktrace=1
test-mpi-sanitize: $(BUILD)/tns
	$(MAKE) test-mpi $(SANITIZED) $(WITH_ASAN) TESTS='$(or $(TESTS),-k test_sample)'
