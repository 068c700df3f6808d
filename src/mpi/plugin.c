/* plugin.c: the one file that sees MPI. It is built with mpicc, as a shared object. */
#include "mpi/plugin.h"

#include <mpi.h>
#include <stdlib.h>

#define QUOTE(text) #text
#define SPELL(number) QUOTE(number)
#if defined(OPEN_MPI)
#define BUILT_FOR "Open MPI " SPELL(OMPI_MAJOR_VERSION) "." SPELL(OMPI_MINOR_VERSION)
#elif defined(MPICH_VERSION)
#define BUILT_FOR "MPICH " MPICH_VERSION
#else
#define BUILT_FOR "an MPI " SPELL(MPI_VERSION) "." SPELL(MPI_SUBVERSION) " library"
#endif

enum { TAG_DATA, TAG_ALARM };

static MPI_Request transfers[MOST_TRANSFERS];
static int transfer_count;

static MPI_Request *new_transfer(void) { return &transfers[transfer_count++]; }

static int count_sharers(MPI_Comm node, int first_core) {
    MPI_Comm cores;
    int count;
    MPI_Comm_split(node, first_core, 0, &cores);
    MPI_Comm_size(cores, &count);
    MPI_Comm_free(&cores);
    return count;
}

static Seat join(int first_core) {
    Seat seat;
    MPI_Comm node;
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &seat.self);
    MPI_Comm_size(MPI_COMM_WORLD, &seat.count);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &seat.local_self);
    MPI_Comm_size(node, &seat.local_count);
    seat.core_sharers = count_sharers(node, first_core);
    MPI_Comm_free(&node);
    return seat;
}

static void leave(void) { MPI_Finalize(); }

static void abort_all(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

static void send_to(int to, const void *bytes, size_t size) {
    MPI_Isend(bytes, (int)size, MPI_BYTE, to, TAG_DATA, MPI_COMM_WORLD, new_transfer());
}

static void receive_from(int from, void *bytes, size_t size) {
    MPI_Irecv(bytes, (int)size, MPI_BYTE, from, TAG_DATA, MPI_COMM_WORLD, new_transfer());
}

static void broadcast(void *bytes, size_t size) {
    MPI_Ibcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD, new_transfer());
}

static void share(const void *own, void *all, size_t size) {
    MPI_Iallgather(own, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD,
                   new_transfer());
}

static void sum(uint64_t *words, size_t count) {
    MPI_Iallreduce(MPI_IN_PLACE, words, (int)count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD,
                   new_transfer());
}

static bool is_done(void) {
    MPI_Status statuses[MOST_TRANSFERS];
    int done;
    MPI_Testall(transfer_count, transfers, &done, statuses);
    if (done) transfer_count = 0;
    return done;
}

static void raise_alarm(const void *bytes, size_t size) {
    MPI_Send(bytes, (int)size, MPI_BYTE, 0, TAG_ALARM, MPI_COMM_WORLD);
}

static int take_alarm(void *bytes, size_t size) {
    MPI_Status status;
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, MPI_COMM_WORLD, &found, &status);
    if (!found) return -1;
    MPI_Recv(bytes, (int)size, MPI_BYTE, status.MPI_SOURCE, TAG_ALARM, MPI_COMM_WORLD, &status);
    return status.MPI_SOURCE;
}

const Plugin tns_mpi_plugin = {.version = PLUGIN_VERSION,
                               .built_for = BUILT_FOR,
                               .join = join,
                               .leave = leave,
                               .abort = abort_all,
                               .send = send_to,
                               .receive = receive_from,
                               .broadcast = broadcast,
                               .share = share,
                               .sum = sum,
                               .is_done = is_done,
                               .raise_alarm = raise_alarm,
                               .take_alarm = take_alarm};
