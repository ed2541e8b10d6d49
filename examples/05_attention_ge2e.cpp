// Attention and the GE2E loss on a toy. A game is 8 moves of noise, but for one marked move that bears its
// player's signature. GE2E asks only that a player's games lie together, and attention learns where to look.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/io/file.hpp"
#include "maniera/nn/ge2e.hpp"
#include "maniera/nn/layers.hpp"
#include "maniera/optim/optimizer.hpp"

using namespace maniera;

constexpr Index players = 4, games = 4, moves = 8, width = 8, steps = 400;

// The players are new at every step, so there is nobody to learn by heart. Game g marks its move (g + 5) % 8.
std::vector<float> toy_batch(Index step) {
  std::vector<float> x = normal_values<float>(players * games * moves * width, hash(step));
  for (Index row = 0; row < players * games * moves; ++row) {
    const Index game = row / moves;
    const bool marked = row % moves == (game + 5) % moves;
    if (marked) std::ranges::copy(normal_values<float>(width, hash(step, game / games)), &x[row * width]);
    x[row * width] = marked ? 3 : 0;
  }
  return x;
}

// A row for each move of the first game, darker where it looks: softmax(query . key / sqrt(width)).
std::string attention_picture(const std::vector<float>& qkv) {
  std::string svg = R"(<svg xmlns="http://www.w3.org/2000/svg" width="320" height="320" viewBox="0 0 8 8">)";
  svg += R"(<path d="M0 0H8V8H0" fill="white"/>)";
  for (Index from = 0; from < moves; ++from) {
    std::array<double, moves> scores{};
    for (Index to = 0; to < moves; ++to) {
      for (Index c = 0; c < width; ++c)
        scores[to] += qkv[from * 3 * width + c] * qkv[(to * 3 + 1) * width + c] / std::sqrt(width);
    }
    double sum = 0;
    for (const double score : scores) sum += std::exp(score);
    for (Index to = 0; to < moves; ++to) {
      svg += concat(R"(<rect width="1" height="1" fill="navy" stroke="gray" stroke-width=".02" x=")", to,
                    R"(" y=")", from, R"(" fill-opacity=")", std::exp(scores[to]) / sum, "\"/>\n");
    }
  }
  return svg + "</svg>\n";
}

int main(int argc, char** argv) try {
  require(argc == 2, "usage: 05_attention_ge2e PICTURE.svg");
  io::OutputFile picture(argv[1]);
  Cpu device;
  Parameters parameters(device);
  const Linear<Cpu> to_qkv({parameters}, width, 3 * width);
  Ge2eLoss<Cpu> ge2e({parameters});
  parameters.initialise(0);
  Optimizer optimizer(parameters, {.rate = warmup_then_linear(0.03, steps)});
  const Segments each_game = Segments::uniform(players * games * moves, moves);

  std::cout << "guessing would lose " << std::log(players) << '\n';
  Tape tape(device);
  for (Index step = 0; step <= steps; ++step) {
    tape.reset();
    const auto qkv = to_qkv(tape.input({each_game.rows, width}, toy_batch(step)));
    const auto vectors = unit_rows(segment_mean(attention(qkv, 1, each_game), each_game));
    // Each game has to pick the centre of its own player's other games.
    const auto loss = ge2e(vectors.reshaped({players, games, width}));
    if (step % 100 == 0) std::cout << "step " << step << ", loss " << loss.item() << '\n';
    if (step == steps) picture.write(attention_picture(qkv.to_vector()));
    tape.backward(loss);
    optimizer.step();
  }
  picture.commit();
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
