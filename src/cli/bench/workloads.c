/* SPDX-License-Identifier: BSD-3-Clause */
/* The table of workloads. Those that can share a job stand together. */
#include "cli/bench/workloads.h"

#define SIZES   TW_BENCH_MPI, TW_BENCH_SIZE
#define DEPTHS  TW_BENCH_MPI, TW_BENCH_DEPTH
#define SENDERS TW_BENCH_MPI, TW_BENCH_SENDERS
#define SINGLE  TW_BENCH_MPI, TW_BENCH_NO_AXIS, "0"
#define UCP     TW_BENCH_UCP, TW_BENCH_SIZE
#define LIST    TW_BENCH_LIST, TW_BENCH_DEPTH
#define COUNTED TW_BENCH_COUNTED
#define CREATED (TW_BENCH_MPI_WINDOW | TW_BENCH_CRASHES_OMPI)
#define SAME    "the same with MPI_ANY_SOURCE"

const struct tw_bench_workload tw_bench_workloads[] = {
    {"latency", SIZES, "8,4k,64k,1m,0-64m", "half of a round trip", COUNTED},
    {"stream", SIZES, "8,1m,1-8m", "message rate and bandwidth, in batches of up to 64", COUNTED},
    {"exchange", SIZES, "8,2m,64-1m/3", "both ranks send at once", 0},
    {"overlap", SIZES, "16k,1m", "a send, while the receiver computes for 5 ms",
     COUNTED | TW_BENCH_BUSY_RECEIVER},
    {"both-compute", SIZES, "1m", "the time that an exchange adds to 1 ms of computing", 0},
    {"persistent", SIZES, "8", "latency with persistent requests", 0},
    {"ssend", SIZES, "8", "latency with MPI_Ssend", 0},
    {"probe-latency", SIZES, "8", "latency with MPI_Probe before each receive", 0},
    {"strided", SIZES, "2k,32k,512k,4m", "latency of 64-byte blocks with gaps between them", 0},
    {"self", SIZES, "64", "a message to oneself", 0},
    {"iprobe-empty", SINGLE, "MPI_Iprobe with nothing there", 0},
    {"barrier", SINGLE, "MPI_Barrier", 0},
    {"allreduce", SIZES, "8,400,64k", "MPI_Allreduce, a sum of doubles", 0},
    {"posted-exact", DEPTHS, "16,8k", "receives first, then shuffled messages", COUNTED},
    {"posted-wildcard", DEPTHS, "16,8k", SAME, COUNTED},
    {"unexpected-exact", DEPTHS, "16,8k", "messages first, then shuffled receives", COUNTED},
    {"unexpected-wildcard", DEPTHS, "16,8k", SAME, COUNTED},
    {"iprobe-posted-exact", DEPTHS, "8k", "MPI_Iprobe for messages that pass posted receives", 0},
    {"iprobe-posted-wildcard", DEPTHS, "8k", SAME, 0},
    {"iprobe-unexpected-exact", DEPTHS, "8k", "messages first, then shuffled MPI_Iprobe calls", 0},
    {"iprobe-unexpected-wildcard", DEPTHS, "8k", SAME, 0},
    {"mprobe-posted-exact", DEPTHS, "8k", "MPI_Mprobe for messages that pass posted receives", 0},
    {"mprobe-posted-wildcard", DEPTHS, "8k", SAME, 0},
    {"mprobe-unexpected-exact", DEPTHS, "8k", "messages first, then shuffled MPI_Mprobe calls", 0},
    {"mprobe-unexpected-wildcard", DEPTHS, "8k", SAME, 0},
    {"rma-put", SIZES, "8,64k", "MPI_Put and a flush", TW_BENCH_MPI_WINDOW},
    {"rma-get", SIZES, "8,64k", "MPI_Get and a flush", TW_BENCH_MPI_WINDOW},
    {"rma-atomic", SINGLE, "MPI_Fetch_and_op and a flush", TW_BENCH_MPI_WINDOW},
    {"rma-puts", SIZES, "16,512,8k", "up to 64 puts on a created window, and a flush", CREATED},
    {"rma-gets", SIZES, "16,512,8k", "the same with gets", CREATED},
    {"rma-fence", SIZES, "16,8k,256k", "both ranks put to a created window, between fences",
     CREATED},
    {"threads", SIZES, "8,16k", "exchanges by two threads in each rank", TW_BENCH_THREADED},
    {"many-to-one", SENDERS, "3", "streams of 8 bytes to one receiver", COUNTED},
    {"ucp-tag", UCP, "8,16k", "latency of UCP's tagged messages", 0},
    {"ucp-am", UCP, "8,4k,256k", "of its active messages", 0},
    {"ucp-stream", UCP, "8,16k", "of its streams", 0},
    {"ucp-wakeup", UCP, "8", "of tagged messages to a receiver that sleeps", 0},
    {"ucp-put", UCP, "8,64k", "a put and a flush, to registered memory", 0},
    {"ucp-get", UCP, "8,64k", "a get", 0},
    {"ucp-atomic", TW_BENCH_UCP, TW_BENCH_NO_AXIS, "0", "a fetch-and-add", 0},
    {"ucp-put-allocated", UCP, "8,64k", "a put and a flush, to memory that UCP allocated", 0},
    {"ucp-get-allocated", UCP, "8,64k", "a get", 0},
    {"ucp-atomic-allocated", TW_BENCH_UCP, TW_BENCH_NO_AXIS, "0", "a fetch-and-add", 0},
    {"list-add", LIST, "16,4k", "posting a receive to the uct_iface", COUNTED},
    {"list-del", LIST, "16,4k", "cancelling one", COUNTED},
    {"list-sync", LIST, "16,4k", "a post, an unexpected message and their SYNC", COUNTED},
    {0},
};
