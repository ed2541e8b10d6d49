// How long a player thinks: a distribution of time from the position, the policy and the clock.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "maniera/chess/material.hpp"
#include "maniera/maia/prediction.hpp"
#include "maniera/maia/usual_pace.hpp"
#include "maniera/models/persona.hpp"

namespace maniera {

/// In seconds, as the mover begins to think.
struct Clocks {
  double own, opponent, increment;
};

/// The log of the time is a linear function of some cues, plus noise. The noise has any shape, and its width
/// is a second such function.
struct Pace {
  /// The first `clock_cues` know only the clocks and the move's number.
  static constexpr Index cues = 36, clock_cues = 14, quantiles = 32;
  using Cues = std::array<double, cues>;

  Cues mean{}, spread{};
  /// Of the noise over its width, each at the middle of an equal share.
  std::array<double, quantiles> shape{};

  /// Half a second is added, since a premove takes none.
  static double log_time(double seconds) { return std::log(seconds + 0.5); }

  /// `chosen` is the move that the mover comes to. `policy` may have any order.
  static Cues cues_of(const chess::Board& board, std::span<const MoveProbability> policy,
                      const std::array<double, 3>& wdl, const MoveProbability& chosen, const Clocks& clocks) {
    // Nobody's games say what they would do with days.
    const auto held = [](double seconds) { return std::clamp(seconds, 0.0, 7200.0); };
    const double left = held(clocks.own), share = log_time(left / 40 + 0.75 * held(clocks.increment));
    const double lead = std::clamp(log_time(left) - log_time(held(clocks.opponent)), -2.0, 2.0);
    const double number = std::min(board.move_number, 80);
    const double start = std::exp(-number / 3), opening = std::exp(-number / 10), late = number / 40;
    const double hurry = std::exp(-left / 10), pressure = std::exp(-left / 60);
    const double adds = clocks.increment > 0 ? 1 : 0;

    double entropy = 0, top = 0;
    for (const MoveProbability& entry : policy) {
      entropy -= entry.probability() * entry.log_probability;
      top = std::max(top, entry.probability());
    }
    const double doubt = std::sqrt(std::max(entropy, 0.0)), likelihood = chosen.probability();
    const double surprise = std::min(-chosen.log_probability, 8.0) / 2, score = wdl[0] - wdl[2];
    const double in_check = board.in_check(board.turn) ? 1 : 0,
                 takes = board.captured_by(chosen.move) != 0 ? 1 : 0;
    const int material = chess::material_lead(board);
    // What the mover can win at once, as after a capture that calls for another.
    const double winnable = chess::searched_lead(board, 0) > material ? 1 : 0;
    const double pieces = std::popcount(board.occupied()) / 16.0;
    return {1,
            share,
            share * share / 3,
            start,
            opening,
            late,
            share * start,
            share * opening,
            share * late,
            hurry,
            pressure,
            adds,
            adds * pressure,
            lead,
            doubt,
            entropy,
            top,
            likelihood,
            surprise,
            doubt * share,
            likelihood * share,
            doubt * opening,
            likelihood * opening,
            doubt * pressure,
            std::log(static_cast<double>(policy.size())),
            in_check,
            takes,
            winnable,
            takes * winnable,
            takes * likelihood,
            score,
            std::abs(score),
            pieces,
            pieces * share,
            board.rule50 == 0 ? 1.0 : 0.0,
            std::clamp(material / 500.0, -1.0, 1.0)};
  }

  [[nodiscard]] double expected_log_time(const Cues& at) const {
    return std::inner_product(at.begin(), at.end(), mean.begin(), 0.0);
  }
  [[nodiscard]] double width(const Cues& at) const {
    return std::clamp(std::inner_product(at.begin(), at.end(), spread.begin(), 0.0), 0.1, 2.0);
  }

  /// The time that this share of such moves stays under.
  [[nodiscard]] double seconds(const Cues& at, double share) const {
    const double place = std::clamp(share * quantiles - 0.5, 0.0, quantiles - 1.0);
    const Index below = std::min(static_cast<Index>(place), quantiles - 2);
    const double noise = std::lerp(shape[below], shape[below + 1], place - static_cast<double>(below));
    return std::max(0.0, std::exp(std::min(expected_log_time(at) + width(at) * noise, 10.0)) - 0.5);
  }

  /// The model's own, or else the usual one.
  static Pace of(const Weights& model) {
    Pace pace{usual_pace::mean, usual_pace::spread, usual_pace::shape};
    if (!model.has_part(persona::pace)) return pace;
    for_each_list(pace, [&](const std::string& key, std::span<double> numbers) {
      const std::vector<std::string_view> words = split(model.text(key));
      require(words.size() == numbers.size(), model.source, " has ", words.size(), " numbers as ", key,
              ", not ", numbers.size());
      for (std::size_t i = 0; i < words.size(); ++i) {
        const std::optional<double> number = NumberRange<double>{-1e3, 1e3}.parse(words[i]);
        require(number.has_value(), model.source, " has ", in_quotes(words[i]), " in ", key);
        numbers[i] = *number;
      }
    });
    return pace;
  }

  void write_to(Metadata& metadata) const {
    for_each_list(*this, [&](const std::string& key, std::span<const double> numbers) {
      std::string& text = metadata[key] = "";
      for (const double number : numbers) text += (text.empty() ? "" : " ") + with_decimals(number, 3);
    });
  }

 private:
  template <class Self, class Visit>
  static void for_each_list(Self& pace, Visit visit) {
    visit(concat(persona::pace, "mean"), pace.mean);
    visit(concat(persona::pace, "spread"), pace.spread);
    visit(concat(persona::pace, "shape"), pace.shape);
  }
};

}  // namespace maniera
