// Maia's forward pass, stage by stage, from the layers that models/maia.hpp is made of.
#include <iostream>

#include "maniera/backend/cpu.hpp"
#include "maniera/chess/line.hpp"
#include "maniera/io/safetensors.hpp"
#include "maniera/maia/predict.hpp"

using namespace maniera;

Var<Cpu> shown(const char* stage, const Var<Cpu>& x) {
  std::cout << stage << ' ' << x.shape() << '\n';
  return x;
}

int main(int argc, char** argv) try {
  require(argc == 3, "usage: 03_maia_forward MODEL.safetensors '1. e4 e5'");
  const Weights weights = io::load_safetensors(argv[1]);
  const MaiaConfig c = MaiaConfig::of(weights);

  // A layer finds its weights in the file by its name.
  Cpu cpu;
  Parameters parameters(cpu);
  const Scope<Cpu> root{parameters};
  const ConvBlock stem(root / "stem", chess::maia_planes, c.channels);
  std::vector<ResidualBlock<Cpu>> blocks;
  blocks.reserve(c.blocks);
  for (Index i = 0; i < c.blocks; ++i)
    blocks.emplace_back(root / "blocks" / concat(i), c.channels, c.se_channels);
  const ConvBlock head(root / "policy.block", c.channels, c.channels);
  const Conv<Cpu> to_moves(root / "policy.logits", c.channels, chess::policy_planes);
  parameters.load(weights);

  // The input is the last eight positions as the mover sees them, with a plane for each kind of piece.
  const chess::History history = chess::history_of_line("", argv[2]);
  chess::Planes planes;
  chess::append_maia_planes(planes, history);
  Tape tape(cpu, Gradients::off);
  Var<Cpu> x = shown("planes", expand_planes(tape, planes.squares, planes.values, chess::maia_planes));

  const NormMode frozen;
  x = shown("stem", stem(x, frozen));
  for (const ResidualBlock<Cpu>& block : blocks) x = shown("residual block", block(x, frozen));
  // For each square, a logit for each way to leave it. Only 1,858 of those stay on the board.
  x = shown("move planes", to_moves(head(x, frozen)));
  x = shown("logits", gather(x.reshaped({1, x.size()}), chess::policy_locations));

  // The softmax is over the legal moves alone.
  const chess::MoveList moves = chess::legal_moves(history.board());
  std::vector<double> logits;
  for (const chess::Move move : moves) logits.push_back(x.data()[chess::policy_index(history.board(), move)]);
  for (int i = 0; i < moves.size(); ++i)
    std::cout << chess::to_uci(moves[i]) << ' ' << std::exp(logits[i] - log_sum_exp(logits)) << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
