// A character-level GPT. It learns the file that you name, or else a song, and then writes some of its own.
#include <fstream>
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/nn/transformer.hpp"
#include "maniera/optim/optimizer.hpp"

using namespace maniera;
using Tokens = std::vector<std::int32_t>;
constexpr Index vocabulary = 256, context = 48, width = 48, heads = 4, batch = 16, steps = 500;

struct Gpt {
  explicit Gpt(const Scope<Cpu>& scope)
      : tokens(scope / "tokens", vocabulary, width),
        places(scope.declare("places", {context, width}, Role::bias, {.radius = 0.1})),
        norm(scope / "norm", width) {
    for (const char* name : {"0", "1"})
      blocks.emplace_back(scope / name, width, heads, width / heads, 4 * width);
  }

  // From rows of `context` tokens to the logits of each token's successor.
  Var<Cpu> operator()(Tape<Cpu>& tape, const Tokens& ids) const {
    Var<Cpu> x = tokens(tape, ids).reshaped({std::ssize(ids) / context, context, width}) + places.on(tape);
    for (const auto& block : blocks) x = block.batched(x, {.causal = true});
    return tokens.logits(norm(x)).reshaped({std::ssize(ids), vocabulary});  // Tied to the embedding.
  }

  Embedding<Cpu> tokens;
  const Parameter<Cpu>& places;
  RmsNorm<Cpu> norm;
  std::vector<TransformerBlock<Cpu>> blocks;
};

int main(int argc, char** argv) try {
  std::string text = argc > 1 ? concat(std::ifstream(argv[1], std::ios::binary).rdbuf()) : "";
  for (int n = 99; argc == 1 && n > 0; --n) text += concat(n, " bottles on the wall, ", n, " bottles.\n");
  const Index unseen_from = std::ssize(text) * 9 / 10;
  require(std::ssize(text) > 20 * context, "name a readable file of over ", 20 * context, " bytes");
  Tokens all;
  for (const char letter : text) all.push_back(static_cast<unsigned char>(letter));

  Cpu cpu(0);
  Parameters parameters(cpu);
  const Gpt gpt({parameters});
  parameters.initialise(1);
  Optimizer optimizer(parameters, {.rate = warmup_then_linear(0.01, steps), .max_norm = 1});
  Tape tape(cpu);
  Random random(1);
  const auto loss_within = [&](Index begin, Index end) {
    Tokens ids, next;
    for (Index row = 0; row < batch; ++row) {
      const auto start = all.begin() + begin + random.below(end - begin - context);
      ids.insert(ids.end(), start, start + context);
      next.insert(next.end(), start + 1, start + context + 1);
    }
    tape.reset();
    return cross_entropy(gpt(tape, ids), next);
  };
  for (Index step = 0; step <= steps; ++step) {
    if (step % 100 == 0)
      std::cout << "unseen loss " << loss_within(unseen_from, std::ssize(all)).item() << '\n';
    tape.backward(loss_within(0, unseen_from));
    optimizer.step();
  }

  Tokens window(all.begin(), all.begin() + context);
  for (int written = 0; written < 200; ++written) {
    tape.reset();
    const auto odds = softmax(slice(gpt(tape, window), 0, context - 1, context)).to_vector();
    int token = 0;
    for (double rest = random.uniform(); token + 1 < vocabulary && (rest -= odds[token]) > 0;) ++token;
    window.erase(window.begin());
    std::cout << static_cast<char>(window.emplace_back(token));
  }
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
