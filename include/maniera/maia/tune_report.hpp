// What a fine-tuning run tells its caller.
#pragma once

#include "maniera/maia/fit_pace.hpp"
#include "maniera/maia/gain.hpp"
#include "maniera/maia/tune_options.hpp"

namespace maniera {

/// What a run did, and the scores on the test games of the base and of the model that had not seen them.
struct TuneReport {
  Index train_games = 0, validation_games = 0, test_games = 0;
  Index steps = 0;
  /// As in Personal.
  double blend = 0;
  /// Whether the model was then trained again, on the held-out games too.
  bool learnt_from_all = false;
  TestScores before{}, after{};
  /// Of the personal model without its book, and of its network alone. They are empty if it has no persona.
  TestScores without_book{}, network_alone{};
  /// The networks of the teacher that it holds or has learnt from.
  Index teachers = 0;
  SearchTilt tilt{};
  PaceScore pace{};
  /// For a model that takes ratings: the player's, and what is added to it. Else 0.
  int rating = 0, rating_offset = 0;
  /// Neither `automatic` nor `by_games`.
  AdapterChoice adapter{AdapterChoice::whole};

  /// From min_ply on.
  [[nodiscard]] Gain gain() const { return gain_over_games(before.from_min_ply, after.from_min_ply); }
};

}  // namespace maniera
