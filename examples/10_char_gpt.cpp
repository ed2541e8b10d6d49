// A character-level GPT. It learns the file that you name, or else a song, and writes on from its end.
#include <fstream>
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/nn/transformer.hpp"
#include "maniera/optim/optimizer.hpp"

using namespace maniera;
using Tokens = std::vector<std::int32_t>;
constexpr Index vocabulary = 256, context = 32, dim = 48, n_heads = 4, batch = 16, steps = 400;

struct Gpt {
  explicit Gpt(const Scope<Cpu>& scope)
      : tokens(scope / "tokens", vocabulary, dim),
        places(scope.declare("places", {context, dim}, Role::bias, {.radius = 0.1})),
        norm(scope / "norm", dim) {
    for (const char* name : {"0", "1"})
      blocks.emplace_back(scope / name, dim, n_heads, dim / n_heads, 4 * dim);
  }

  // From rows of `context` tokens to the logits of each token's successor.
  Var<Cpu> operator()(Tape<Cpu>& tape, const Tokens& ids) const {
    Var<Cpu> x = tokens(tape, ids).reshaped({std::ssize(ids) / context, context, dim}) + places.on(tape);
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
  constexpr std::array song{"the cow says moo\n", "the pig says oink\n", "the duck says quack\n"};
  for (Index verse = 0; argc == 1 && verse < 1000; ++verse) text += song[hash(verse) % song.size()];
  require(std::ssize(text) > 20 * context, "name a readable file of over ", 20 * context, " bytes");
  const std::vector<unsigned char> bytes(text.begin(), text.end());
  const Tokens all(bytes.begin(), bytes.end());

  Cpu cpu(0);
  Parameters parameters(cpu);
  const Gpt gpt({parameters});
  parameters.initialise(1);
  Optimizer optimizer(parameters, {.rate = warmup_then_linear(0.005, steps), .max_norm = 1});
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
  for (Index step = 0, unseen_from = std::ssize(all) * 9 / 10; step <= steps; ++step) {
    if (step % 100 == 0)
      std::cout << "unseen loss " << loss_within(unseen_from, std::ssize(all)).item() << '\n';
    tape.backward(loss_within(0, unseen_from));
    optimizer.step();
  }

  Tokens window(all.end() - context, all.end());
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
