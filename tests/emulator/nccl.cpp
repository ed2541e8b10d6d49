// A test double for the NCCL calls that the back end makes, compiled against the real header. Ranks are
// processes with an emulator each, and their sums go through MPI in the order of the stream.
#include <nccl.h>

#include <cstring>

#include "internal.hpp"
#include "maniera/core/system.hpp"
#if defined(MANIERA_MPI)
#include <mpi.h>
#endif

struct ncclComm {
  int size;
#if defined(MANIERA_MPI)
  MPI_Comm ranks = MPI_COMM_NULL;
#endif
};

namespace {

/// Whether all the ranks give the same value.
bool all_agree([[maybe_unused]] const ncclComm& communicator, [[maybe_unused]] long value) {
#if defined(MANIERA_MPI)
  long extremes[2] = {value, -value};
  if (communicator.size > 1) MPI_Allreduce(MPI_IN_PLACE, extremes, 2, MPI_LONG, MPI_MAX, communicator.ranks);
  return extremes[0] == -extremes[1];
#else
  return communicator.size == 1;
#endif
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "the double of NCCL refused a call"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  const long mark = maniera::system::process_id();
  std::memcpy(uniqueId->internal, &mark, sizeof mark);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  long mark = 0;
  std::memcpy(&mark, commId.internal, sizeof mark);
  if (rank < 0 || rank >= nranks || mark == 0) return ncclInvalidArgument;
  *comm = new ncclComm{nranks};
#if defined(MANIERA_MPI)
  if (nranks > 1) MPI_Comm_dup(MPI_COMM_WORLD, &(*comm)->ranks);
#endif
  return all_agree(**comm, mark) ? ncclSuccess : ncclInvalidUsage;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  if (sendbuff != recvbuff || datatype != ncclFloat || op != ncclSum ||
      !emulator::heap::is_allocated(recvbuff, 4 * count))
    return ncclInvalidArgument;
  const long call = 2 * static_cast<long>(count) + (emulator::is_capturing(stream) ? 1 : 0);
  const cudaError_t status = emulator::enqueue(stream, [=] {
    if (!all_agree(*comm, call)) return emulator::fault("the ranks' calls to NCCL differ");
#if defined(MANIERA_MPI)
    if (comm->size > 1)
      MPI_Allreduce(MPI_IN_PLACE, recvbuff, static_cast<int>(count), MPI_FLOAT, MPI_SUM, comm->ranks);
#endif
  });
  return status == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  return *asyncError = ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) { return ncclCommDestroy(comm); }
