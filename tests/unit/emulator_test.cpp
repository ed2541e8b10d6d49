// The emulator and the doubles have to notice what is wrong, or the tests that pass on them mean nothing.
#include <cublas_v2.h>
#include <cudnn.h>
#include <dlfcn.h>

#include <set>

#include "cudnn.hpp"
#include "emulator/machine.hpp"
#include "emulator/planted_faults.hpp"
#include "status.hpp"
#include "support/helpers.hpp"

using cuda::Fault;

TEST_CASE("planted faults are caught by name", "[machine]") {
  CHECK(run_with(Fault::none)[3] == 252);
  for (const auto& planted : std::vector<std::pair<Fault, std::string>>{
           {Fault::shared_race, "race: thread"},
           {Fault::global_overrun, "out of bounds: thread 255 writes"},
           {Fault::shared_overrun, "out of bounds: thread 255 at byte 1024"},
           {Fault::host_pointer, "host memory"},
           {Fault::misaligned, "misaligned"},
           {Fault::misaligned_matrix, "misaligned"},
           {Fault::divergent_barrier, "divergent barrier"},
           {Fault::divergent_warp, "divergent warp"},
           {Fault::too_much_shared, "invalid argument"}}) {
    CHECK_FAILS_WITH(run_with(planted.first), planted.second);
  }
  CHECK(std::isnan(run_with(Fault::read_before_write)[7]));
  CHECK(std::isnan(run_with(Fault::copy_not_awaited)[0]));
}

TEST_CASE("a race in global memory gives other bits under other seeds", "[machine]") {
  std::set<float> winners;
  for (emulator::settings.seed = 1; emulator::settings.seed < 5; ++emulator::settings.seed)
    winners.insert(run_with(Fault::global_race)[0]);
  CHECK(winners.size() > 1);
  emulator::settings = {};
}

TEST_CASE("a copy runs late, and a capture forbids waiting and allocating", "[machine]") {
  const cuda::Stream stream = cuda::make_stream();
  const cuda::PinnedBytes pinned = cuda::pinned_bytes(1);
  const cuda::DeviceBytes device = cuda::device_bytes(1);
  *pinned = 'a';
  CHECK(cudaMemcpyAsync(device.get(), pinned.get(), 1, cudaMemcpyHostToDevice, stream.get()) == cudaSuccess);
  *pinned = 'b';
  char arrived = 0;
  CHECK(cudaMemcpyAsync(&arrived, device.get(), 1, cudaMemcpyDeviceToHost, stream.get()) == cudaSuccess);
  CHECK(arrived == 'b');
  CHECK(cudaMemcpyAsync(device.get(), pinned.get(), 2, cudaMemcpyHostToDevice, stream.get()) ==
        cudaErrorInvalidValue);

  CHECK(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal) == cudaSuccess);
  CHECK(cudaStreamSynchronize(stream.get()) == cudaErrorStreamCaptureUnsupported);
  CHECK_FAILS_WITH(cuda::device_bytes(1), "capturing");
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream.get(), &graph) == cudaErrorStreamCaptureInvalidated);
}

TEST_CASE("the cuBLAS double refuses short strides and mixed types", "[machine]") {
  const cuda::Stream stream = cuda::make_stream();
  const cuda::DeviceBytes memory = cuda::device_bytes(1024);
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  cublasSetStream(handle, stream.get());
  const float one = 1;
  const auto multiply = [&](cublasOperation_t first, int stride, cudaDataType a, cudaDataType b,
                            cublasComputeType_t compute) {
    return cublasGemmEx(handle, first, CUBLAS_OP_N, 2, 3, 4, &one, memory.get(), a, stride, memory.get(), b,
                        4, &one, memory.get() + 512, CUDA_R_32F, 2, compute, CUBLAS_GEMM_DEFAULT);
  };
  CHECK(multiply(CUBLAS_OP_N, 2, CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F) == CUBLAS_STATUS_SUCCESS);
  CHECK(multiply(CUBLAS_OP_T, 2, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F) == CUBLAS_STATUS_INVALID_VALUE);
  CHECK(multiply(CUBLAS_OP_N, 2, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F) == CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(multiply(CUBLAS_OP_N, 2, CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F_FAST_TF32) ==
        CUBLAS_STATUS_NOT_SUPPORTED);
  CHECK(cublasSetWorkspace(handle, memory.get() + 16, 256) == CUBLAS_STATUS_INVALID_VALUE);
  cublasDestroy(handle);
}

TEST_CASE("the real cuDNN takes the back end's descriptors, and refuses what the double refuses",
          "[machine]") {
  using namespace maniera;
  const auto verdicts = [](const cuda::CudnnFunctions& calls) {
    std::string taken;
    for (const auto pass :
         {cuda::ConvPass::forward, cuda::ConvPass::backward_data, cuda::ConvPass::backward_weights}) {
      // The last two have no boards, and an even side that changes the board's size.
      for (const op::ConvShape& shape : {op::ConvShape{2, 8, 8, 64, 64, 3, 3},
                                         {1, 9, 7, 3, 5, 5, 1},
                                         {0, 8, 8, 4, 4, 3, 3},
                                         {2, 8, 8, 4, 4, 2, 3}}) {
        for (const bool is_half : {false, true})
          taken +=
              catch_error([&] { const cuda::CudnnGraph graph(calls, shape, pass, is_half, 16); }) ? 'n' : 'y';
      }
    }
    return taken;
  };
  // Deep binding keeps the real library's own calls away from the doubles.
  const std::string real =
      verdicts({{"cuDNN", "cudnnGetErrorString", dlopen(REAL_CUDNN, RTLD_NOW | RTLD_DEEPBIND)}});
  CHECK(real == "yyyynnnnyyyynnnnyyyynnnn");
  CHECK(real == verdicts({}));
}
