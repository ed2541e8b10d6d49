// Uses each target that it was given. The reference back end keeps the build short.
#include <iostream>

#include "maniera/backend/cuda.hpp"
#include "maniera/backend/ref.hpp"
#include "maniera/chess/notation.hpp"
#include "maniera/io/safetensors.hpp"
#include "maniera/maia/predict.hpp"
#if defined(WITH_io)
#include "maniera/io/model_file.hpp"
#endif

using namespace maniera;

int main(int, char** argv) {
#if defined(WITH_io)
  const Weights weights = io::load_weights(argv[1]);
#else
  const Weights weights = io::load_safetensors(argv[1]);
#endif
  Ref<float> device;
  const MoveProbability best = predict(Maia(device, weights), chess::History()).policy[0];
  std::cout << chess::to_uci(best.move) << ' ' << best.probability() << '\n' << MODELS << '\n';
#if defined(MANIERA_CUDA)
  std::cout << Cuda::obstacle().value_or("a GPU is ready") << '\n';
#endif
}
