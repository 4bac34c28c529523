/* NCCL without communication: each rank assumes that the others sent what it did, and never waits
 * for them. The real libnccl still gives its version and the texts of errors.
 *
 * A gather returns the rank's own data for every rank, a broadcast leaves the receiver's buffer as
 * it is, and a reduction gives zeros. That passes DDP's checks, but cannot carry objects between
 * ranks. Sending, receiving, all-to-all and splitting a communicator are not covered; new_group()
 * splits one if init_process_group() was given a device_id. */
#include "standin.h"

#include <nccl.h>
#include <stdlib.h>

/* The header leaves the parameters of these unspecified. */
ncclResult_t ncclGroupStart(void);
ncclResult_t ncclGroupEnd(void);

struct ncclComm {
  int n_ranks;
  int rank;
};

typedef struct {
  void *to;
  size_t size;
} Receive;

/* The broadcasts between ncclGroupStart and ncclGroupEnd. PyTorch 2.16 gathers by one from each
 * rank, so what this rank sends in its own is what it receives in the others. */
typedef struct {
  int depth;
  const void *sent;
  size_t sent_size;
  int n_receives;
  Receive receives[MAX_DEVICES];
} Group;

static _Thread_local Group group;

static ncclResult_t as_nccl_result(cudaError_t error)
{
  return error == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
  *id = (ncclUniqueId){0};
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int n_ranks, ncclUniqueId id, int rank)
{
  if (enter_context() != cudaSuccess)
    return ncclUnhandledCudaError;
  *comm = malloc(sizeof **comm);
  if (*comm == NULL)
    return ncclSystemError;
  **comm = (struct ncclComm){n_ranks, rank};
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int n_ranks, ncclUniqueId id, int rank,
                                    ncclConfig_t *config)
{
  return ncclCommInitRank(comm, n_ranks, id, rank);
}

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
  free(comm);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
  return ncclCommDestroy(comm);
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count)
{
  *count = comm->n_ranks;
  return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
  *rank = comm->rank;
  return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error)
{
  *error = ncclSuccess;
  return ncclSuccess;
}

static size_t size_of(ncclDataType_t type)
{
  switch (type) {
  case ncclInt64:
  case ncclUint64:
  case ncclFloat64:
    return 8;
  case ncclInt32:
  case ncclUint32:
  case ncclFloat32:
    return 4;
  case ncclFloat16:
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
  /* Older headers hide this one from C. */
  case ncclBfloat16:
#endif
    return 2;
  default:
    return 1;
  }
}

ncclResult_t ncclAllGather(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclComm_t comm, cudaStream_t stream)
{
  size_t size = count * size_of(type);
  for (int rank = 0; rank < comm->n_ranks; rank++)
    copy_contents((char *)to + rank * size, from, size);
  return as_nccl_result(submit_work());
}

ncclResult_t ncclGroupStart(void)
{
  group.depth++;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
  if (group.depth == 0)
    return ncclInvalidUsage;
  if (--group.depth > 0)
    return ncclSuccess;
  for (int i = 0; i < group.n_receives; i++) {
    if (group.receives[i].size == group.sent_size)
      copy_contents(group.receives[i].to, group.sent, group.sent_size);
  }
  group = (Group){0};
  return ncclSuccess;
}

static void send_in_group(const void *from, void *to, size_t size)
{
  if (to != from)
    copy_contents(to, from, size);
  group.sent = from;
  group.sent_size = size;
}

/* A gather has no more receives than devices. Any further buffers keep what they hold. */
static void receive_in_group(void *to, size_t size)
{
  if (group.n_receives < MAX_DEVICES)
    group.receives[group.n_receives++] = (Receive){to, size};
}

ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type, int root,
                           ncclComm_t comm, cudaStream_t stream)
{
  ncclGroupStart();
  if (comm->rank == root)
    send_in_group(from, to, count * size_of(type));
  else
    receive_in_group(to, count * size_of(type));
  ncclGroupEnd();
  return as_nccl_result(submit_work());
}

ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                       cudaStream_t stream)
{
  return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

static ncclResult_t compute(void)
{
  return as_nccl_result(run_kernel());
}

IGNORING_ARGUMENTS(ncclAllReduce, compute);
IGNORING_ARGUMENTS(ncclReduce, compute);
IGNORING_ARGUMENTS(ncclReduceScatter, compute);
