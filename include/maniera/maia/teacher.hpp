// A teacher: the weighted geometric mean of several general models, which predicts better than any of them.
// A personal model keeps the ratio of the teacher to its base, and multiplies its own network's answer by it.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "maniera/io/model_file.hpp"
#include "maniera/maia/evaluate.hpp"
#include "maniera/maia/provenance.hpp"

namespace maniera {

/// What a teacher keeps of a model: its network, with the matrices rounded to halve the file.
inline Weights as_teacher(const Weights& model, const std::string& file_name) {
  Weights network = model.without(persona::all).without(adapter::pool);
  for (auto& [name, tensor] : network.tensors) {
    if (tensor.shape.rank() >= 2) tensor = io::decode(io::encode(tensor, io::Precision::half), name);
  }
  for (const char* key : {trained_games_key, "curve", "checksum", "format", "format_version"})
    network.metadata.erase(key);
  if (is_official_maia(model)) network.metadata["license"] = OfficialMaia::license;
  network.metadata["precision"] = "half";
  network.metadata["base"] = file_name;
  network.metadata["base_checksum"] = checksum_of_values(model);
  return network;
}

/// The part persona::teacher for a model that starts from `base`: that and up to four `others` of its kind,
/// each weighted by how well it predicts the games. It is empty if none of the others comes near the base.
template <Backend B, LoadablePolicy Model = Maia<B>>
Weights choose_teacher(B& device, const io::Path& base, std::span<const io::Path> others,
                       std::span<const chess::PlayedGame> games, const OnProgress& progress = {}) {
  constexpr std::size_t most_networks = 5, most_games = 60;
  // A model whose NLL is higher by this much weighs 1 / e. Among the Maias, that is about four levels.
  constexpr double nats = 0.04;
  struct Member {
    io::Path file;
    double weight = 0;
  };
  std::vector<Member> members{{base}};
  const std::string kind =
      std::ssize(others) > std::ranges::count(others, base) ? io::load_weights(base).text("kind") : "";
  for (const io::Path& file : others) {
    if (file != base && io::load_weights(file).text("kind") == kind) members.push_back({file});
  }
  if (members.size() == 1) return {};
  for (Index done = 0; Member & member : members) {
    // A rank must not be cancelled alone.
    if (ranks_of(device).size() == 1) report(progress, {"choosing the teacher", done++, std::ssize(members)});
    const Model model(device, io::load_weights(member.file).without(persona::all));
    const MoveMatching score = total(evaluate_games(model, games.first(std::min(games.size(), most_games))));
    if (score.positions == 0) return {};
    member.weight = -score.nll() / nats;
  }
  if (ranks_of(device).size() == 1)
    report(progress, {"choosing the teacher", std::ssize(members), std::ssize(members)});
  const double best = std::ranges::max(members, {}, &Member::weight).weight;
  for (Member& member : members) member.weight = std::exp(member.weight - best);
  std::ranges::stable_sort(members.begin() + 1, members.end(), std::greater(), &Member::weight);
  while (members.size() > most_networks || (members.size() > 1 && members.back().weight < 0.1))
    members.pop_back();
  if (members.size() == 1) return {};

  double sum = 0;
  for (const Member& member : members) sum += member.weight;
  Weights teacher;
  for (Index number = 0; const auto& [file, weight] : members) {
    Weights network = as_teacher(io::load_weights(file), file.filename().string());
    network.metadata["exponent"] = with_decimals(weight / sum - (number == 0 ? 1 : 0), 4);
    teacher.add(std::move(network), concat(number++, '.'));
  }
  return teacher;
}

}  // namespace maniera
