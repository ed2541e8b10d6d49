// A libFuzzer target for each parser; run.sh names one in MANIERA_FUZZ_TARGET. Bad input may only end in an
// Error, and what is accepted must be sound.
#include <cstdlib>
#include <map>

#include "maniera/go/planes.hpp"
#include "maniera/io/engine_client.hpp"
#include "maniera/io/go_games.hpp"
#include "maniera/maia/provenance.hpp"
#include "maniera/maia/selection.hpp"
#include "maniera/models/maia3.hpp"
#include "maniera/report/curve.hpp"
#include "maniera/style/roster.hpp"
#include "maniera/style/similarity.hpp"
#include "maniera/train/training.hpp"
#include "maniera/uci/commands.hpp"
#include "maniera/uci/options.hpp"
#include "seeds.hpp"

namespace {

using namespace maniera;

void insist(bool condition) {
  if (!condition) std::abort();
}

template <class Work>
void attempt(Work work) {
  try {
    work();
  } catch (const Error& error) {
    insist(*error.what() != '\0');
  }
}

/// Legal, and the same after a trip through a store.
void check_game(const chess::Game& game) {
  chess::Board board = game.start();
  for (const chess::Move move : game.moves) {
    insist(std::ranges::count(chess::legal_moves(board), move) == 1);
    board.play(move);
  }
  const std::string source = "record";
  const std::string record = io::detail::RecordWriter::encode(game);
  const chess::Game stored = io::detail::RecordReader(record, source).game();
  insist(stored.moves == game.moves && stored.players == game.players &&
         stored.clocks.size() == game.clocks.size());
  Selection::Doubts doubts;
  Selection{.future = true, .speed = "blitz", .since = 2020'01'01}.takes(game, doubts);
  std::ignore = io::detail::are_close(io::name_key(game.players[0]), io::name_key(game.players[1]));
}

void games(std::string_view bytes) {
  io::MemoryStream stream(bytes, "input");
  io::ReadReport report;
  io::read_games(stream, report, check_game);
}

void sgf(std::string_view bytes) {
  io::MemoryStream stream(bytes, "input");
  io::ReadReport report;
  io::read_go_games(stream, report, [](const go::Game& game) {
    // Not an Error, which would pass for a refusal of the input.
    insist(!catch_any_error([&] {
      go::Planes planes;
      go::append_planes(planes, game.before(game.plies()), go::Features::alphago_with_komi);
    }));
  });
}

void fen(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  const chess::Board board = chess::from_fen(bytes.substr(0, end));
  insist(chess::parse_fen(chess::to_fen(board)).board.same_position(board));
  std::ignore = chess::parse_move(board, bytes.substr(std::min(end + 1, bytes.size())));
  for (const chess::Move move : chess::legal_moves(board))
    insist(chess::parse_move(board, chess::to_san(board, move)).move == move);
}

void uci(std::string_view bytes) {
  play::UciOptions options;
  for (const std::string_view line : split(bytes, "\n")) {
    const std::vector<std::string_view> words = split(line);
    if (words.empty()) continue;
    const play::Words arguments = play::Words(words).subspan(1);
    attempt([&] {
      if (words[0] == "position") play::parse_position(arguments);
      if (words[0] == "go") play::parse_go(arguments, chess::white);
      if (words[0] == "info") io::detail::score_in(words);
      if (words[0] != "setoption") return;
      const play::SetOption option = play::parse_setoption(arguments);
      options.set(option.name, option.value);
    });
  }
  insist(!options.declarations().empty());
}

void load_as_maia(const Weights& weights) {
  Ref<float> device;
  const Maia model(device, weights);
}

void lc0(std::string_view bytes) {
  const Weights weights = io::parse_lc0(bytes, "input");
  for (const auto& [name, tensor] : weights.tensors) insist(std::ssize(tensor.values) == tensor.shape.size());
  load_as_maia(weights);
}

void safetensors(std::string_view bytes) {
  const Weights weights = io::parse_safetensors(bytes, "input");
  for (const auto& [name, tensor] : weights.tensors)
    insist(std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); }));
  attempt([&] { load_as_maia(weights); });
  attempt([&] { io::recognise_model(weights); });
  attempt([&] { RatingScale::of(weights); });
  attempt([&] { Selection::of(weights); });
  attempt([&] { std::ignore = GameSet(weights); });
  attempt([&] { reporting::stored_curve(weights); });
  attempt([&] { std::ignore = style::Roster(weights); });
  attempt([&] { detail::Journal::of(weights); });
}

/// A pickle, whose storages are all there but may have the wrong sizes.
void pickle(std::string_view bytes) {
  static const io::TorchStorages storages = fuzz::torch_members().storages;
  const Weights weights = io::parse_torch_tensors(bytes, storages, "input");
  for (const auto& [name, tensor] : weights.tensors) insist(std::ssize(tensor.values) == tensor.shape.size());
  Ref<float> device;
  const Maia3 model(device, io::recognise_model(weights));
}

void torch(std::string_view bytes) {
  io::MemoryStream stream(bytes, "input");
  io::read_torch_file(stream, 1 << 20);
}

void gallery(std::string_view bytes) {
  style::Gallery loaded = style::Gallery::of(io::parse_tensor_file(bytes, "input"), "input");
  loaded.remove_if([](Index player) { return player % 3 == 2; });
  // The program compares the width with its encoder's.
  if (loaded.width() != style::habit_count + 2) return;
  const style::Profile query{3, std::vector<float>(loaded.width(), 1), {{1, 2}}};
  insist(std::ssize(style::Comparer(loaded)(query)) == loaded.size());
}

void store(std::string_view bytes) {
  const io::Store opened(bytes, "input");
  for (Index game = 0; game < opened.games(); ++game) attempt([&] { check_game(opened.game(game)); });
  for (Index player = 0; player < opened.players(); ++player) {
    attempt([&] {
      std::ignore = opened.find_player(opened.name(player));
      for (const io::Store::Seat seat : opened.seats(player)) std::ignore = opened.game(seat);
    });
  }
  insist(opened.locate(opened.plies() / 2).ply >= 0);
}

void (*target)(std::string_view bytes) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::map<std::string, decltype(target)> targets{{"games", games},     {"sgf", sgf},
                                                        {"fen", fen},         {"uci", uci},
                                                        {"lc0", lc0},         {"safetensors", safetensors},
                                                        {"gallery", gallery}, {"store", store},
                                                        {"pickle", pickle},   {"torch", torch}};
  const char* name = std::getenv("MANIERA_FUZZ_TARGET");
  require(name != nullptr && targets.contains(name), "set MANIERA_FUZZ_TARGET to one of those in run.sh");
  target = targets.at(name);
  if (const io::Path corpus = (*argv)[*argc - 1]; io::is_folder(corpus)) fuzz::write_seeds(name, corpus);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  attempt([&] { target({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
