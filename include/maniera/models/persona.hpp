// What a personal model holds beside its network. maia/predict.hpp applies it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "maniera/chess/book.hpp"

namespace maniera {

/// The prefixes of the parts' settings and tensors. weights.without(persona::book) leaves the book out.
namespace persona {

inline constexpr const char* all = "persona.";
inline constexpr const char* teacher = "persona.teacher.";
inline constexpr const char* search = "persona.search.";
inline constexpr const char* book = "persona.book.";
inline constexpr const char* pace = "persona.pace.";

inline constexpr const char* book_counts = "persona.book.counts";
inline constexpr const char* book_habits = "persona.book.habits";

/// Each has a network's own names behind this prefix, and the setting `exponent`.
inline std::vector<std::string> teachers_in(const Weights& model) {
  std::vector<std::string> prefixes;
  while (model.metadata.contains(concat(teacher, prefixes.size(), ".exponent")))
    prefixes.push_back(concat(teacher, prefixes.size(), '.'));
  return prefixes;
}

}  // namespace persona

/// A pull toward the moves that a small search likes.
struct SearchTilt {
  static constexpr int deepest = 6;

  /// Plies, the move itself among them; 0 for no search.
  int depth = 0;
  /// What a pawn adds to a move's logit.
  double strength = 0;

  static SearchTilt of(const Weights& model) {
    if (!model.has_part(persona::search)) return {};
    return {model.number(concat(persona::search, "depth"), 1, deepest),
            model.number(concat(persona::search, "strength"), 0.0, 100.0)};
  }

  void write_to(Metadata& metadata) const {
    metadata[concat(persona::search, "depth")] = format_number(depth);
    metadata[concat(persona::search, "strength")] = format_number(strength);
  }
};

/// A model that has one as persona() gets a teacher, a book and a pace from fine-tuning.
template <class Network>
class Persona {
 public:
  /// The model's probabilities are multiplied by this network's to the power `exponent`.
  struct Teacher {
    std::unique_ptr<const Network> network;
    double exponent;
  };

  Persona() = default;

  template <class Device>
  Persona(Device& device, const Weights& model)
      : tilt(SearchTilt::of(model)),
        book(chess::Book::of(model, persona::book_counts)),
        habits(chess::Book::of(model, persona::book_habits)),
        settings_(without_prefix(model.metadata, persona::all)) {
    for (const std::string& prefix : persona::teachers_in(model)) {
      Weights teacher = model.part(prefix).without(persona::all);
      // They must all answer for the same ratings.
      for (const char* key : {"rating", "rating_offset"}) {
        if (model.metadata.contains(key)) teacher.metadata[key] = model.text(key);
      }
      teachers.push_back(
          {std::make_unique<const Network>(device, teacher), model.number(prefix + "exponent", -1.0, 1.0)});
    }
  }

  void write_to(Weights& model) const {
    for (std::size_t i = 0; i < teachers.size(); ++i)
      model.add(teachers[i].network->to_weights(), concat(persona::teacher, i, '.'));
    model.add({.metadata = settings_, .tensors = {}}, persona::all);
  }

  std::vector<Teacher> teachers;
  SearchTilt tilt;
  chess::Book book;
  /// For each position that the player has often had, the move that they have lately made in most games.
  chess::Book habits;

 private:
  Metadata settings_;
};

/// A layer that was added to a file in Python would otherwise be passed over.
template <class Entries>
void refuse_left_over(const Weights& model, const Entries& parameters) {
  if (!model.metadata.contains("edited")) return;
  for (const auto& [name, tensor] : model.tensors) {
    const auto is_it = [&key = name](const auto& entry) { return entry.name == key; };
    require(name.starts_with(persona::all) || name.starts_with("pool.") || name.starts_with("adapter.") ||
                std::ranges::any_of(parameters, is_it),
            model.source, " has the tensor ", in_quotes(name), ", which a network of its sizes has not");
  }
}

template <class Model>
concept HasPersona = requires(const Model& model) { model.persona().teachers; };

}  // namespace maniera
