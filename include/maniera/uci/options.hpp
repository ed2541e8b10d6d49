// The engine's options: their values, and how UCI lists and sets them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "maniera/core/error.hpp"
#include "maniera/core/text.hpp"
#include "maniera/maia/ratings.hpp"
#include "maniera/search/puct.hpp"

namespace maniera::play {

struct UciOptions {
  static constexpr double highest_temperature = 10;
  static constexpr int fresh_seed = -1;
  static constexpr int largest_seed = std::numeric_limits<std::int32_t>::max();

  std::string weights_file;
  double temperature = 0;
  int seed = fresh_seed;
  int multi_pv = 1;
  bool human_pause = false;
  /// Milliseconds.
  int move_overhead = 100;
  bool show_wdl = false;
  bool searches = false;
  search::Options tree{};
  bool keeps_tree = true;
  bool own_book = true;
  /// For a model that takes ratings. 0 leaves each to the model; so does `limits_strength` if it is off.
  int rating = 0, opponent_rating = 0;
  bool limits_strength = true;
  /// As the protocol has it: title, rating, computer or human, and name.
  std::string opponent{};

  [[nodiscard]] Ratings ratings() const {
    const std::vector<std::string_view> words = split(opponent);
    const int announced = words.size() > 1 ? parse_number<int>(words[1]).value_or(0) : 0;
    Ratings given;
    if (rating > 0 && limits_strength) given.own = rating;
    if (opponent_rating > 0 || announced > 0)
      given.opponent = opponent_rating > 0 ? opponent_rating : announced;
    return given;
  }

  /// The `option` lines, with the present values as defaults.
  [[nodiscard]] std::string declarations(const RatingScale& scale = {}) const {
    std::string lines;
    UciOptions shown = *this;
    shown.rating = std::clamp(rating > 0 ? rating : scale.usual, RatingScale::lowest_taught,
                              RatingScale::highest_taught);
    shown.for_each([&](std::string_view name, const auto& value, auto... range) {
      lines += concat("option name ", name, " type ", declaration(value, range...), '\n');
    });
    return lines;
  }

  /// Names match in any case. Returns the name as it is declared.
  std::string_view set(std::string_view wanted, std::string_view text) {
    std::string_view found;
    for_each([&](std::string_view name, auto& value, auto... range) {
      if (to_lower(std::string(name)) != to_lower(std::string(wanted))) return;
      read(name, text, value, range...);
      found = name;
    });
    require(!found.empty(), "there is no option ", in_quotes(wanted));
    return found;
  }

 private:
  static constexpr std::string_view empty = "<empty>";

  template <class Visit>
  void for_each(Visit visit) {
    visit("WeightsFile", weights_file);
    visit("Temperature", temperature, 0.0, highest_temperature);
    visit("Seed", seed, fresh_seed, largest_seed);
    visit("MultiPV", multi_pv, 1, 256);
    visit("HumanPause", human_pause);
    visit("Move Overhead", move_overhead, 0, 60'000);
    visit("UCI_ShowWDL", show_wdl);
    visit("Search", searches);
    visit("Exploration", tree.exploration, 0.0, 100.0);
    visit("RootNoise", tree.noise, 0.0, 1.0);
    visit("RolloutWeight", tree.rollout_weight, 0.0, 1.0);
    visit("RolloutPlies", tree.rollout_plies, 0, search::Options::longest_rollout);
    visit("BatchSize", tree.batch, 1, search::Options::largest_batch);
    visit("TreeMemory", tree.megabytes, 1, search::Options::most_megabytes);
    visit("KeepTree", keeps_tree);
    visit("OwnBook", own_book);
    visit("UCI_LimitStrength", limits_strength);
    visit("UCI_Elo", rating, RatingScale::lowest_taught, RatingScale::highest_taught);
    visit("OpponentElo", opponent_rating, 0, RatingScale::highest);
    visit("UCI_Opponent", opponent);
  }

  static std::string declaration(const std::string& value) {
    return "string default " + printable(value.empty() ? empty : value);
  }
  static std::string declaration(bool value) { return concat("check default ", value ? "true" : "false"); }
  static std::string declaration(int value, int least, int most) {
    return concat("spin default ", value, " min ", least, " max ", most);
  }
  /// UCI has no type for fractions.
  static std::string declaration(double value, double /*least*/, double /*most*/) {
    return declaration(format_number(value));
  }

  static void read(std::string_view /*name*/, std::string_view text, std::string& value) {
    value = text == empty ? "" : text;
  }
  static void read(std::string_view name, std::string_view text, bool& value) {
    const std::string word = to_lower(std::string(text));
    require(word == "true" || word == "false", name, " must be true or false, not ", in_quotes(text));
    value = word == "true";
  }
  template <class Number>
  static void read(std::string_view name, std::string_view text, Number& value, Number least, Number most) {
    const NumberRange<Number> range{least, most};
    const std::optional<Number> number = range.parse(text);
    require(number.has_value(), name, " must be ", range, ", not ", in_quotes(text));
    value = *number;
  }
};

}  // namespace maniera::play
