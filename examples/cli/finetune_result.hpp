// What maniera finetune prints.
#pragma once

#include "maniera/maia/finetune_player.hpp"
#include "output.hpp"

namespace cli {

struct FinetuneResult : FinetuneReport {
  io::Path out;
  Index min_ply;

  [[nodiscard]] Json document() const {
    Json document = summary(&TestScores::from_min_ply);
    document.update(
        {{"with_openings", summary(&TestScores::with_openings)},
         {"unseen_positions", summary(&TestScores::unseen)},
         {"base_model", base.string()},
         {"steps", steps},
         {"resumed_from_step", resumed_steps},
         {"blend", blend},
         {"kept_base", blend == 0},
         {"trained_on", learnt_from_all ? "all" : "train"},
         {"games", {{"train", train_games}, {"validation", validation_games}, {"test", test_games}}}});
    return document;
  }

  void print_table() const {
    const auto row = [](const MoveMatching& score) {
      return fixed(100 * score.accuracy(), 2, 7) + "%" + fixed(score.nll(), 4, 8);
    };
    std::cout << count_of(test_games, "held-out game") << ", "
              << count_of(total(before.from_min_ply).positions, "position") << " from ply " << min_ply
              << " on\n"
              << "          accuracy     NLL\n"
              << "base      " << row(total(before.from_min_ply)) << "  " << io::display(base) << '\n'
              << "personal  " << row(total(after.from_min_ply)) << "  " << io::display(out) << '\n'
              << "gain      " << points(&TestScores::from_min_ply) << '\n'
              << "          " << points(&TestScores::with_openings) << " with the openings\n";
    if (total(before.unseen).positions > 0)
      std::cout << "          " << points(&TestScores::unseen) << " in positions never seen in training\n";
    if (blend == 0)
      std::cout
          << "Training did not beat the base on the validation games, so the saved model is the base.\n";
    if (learnt_from_all)
      std::cout << "The saved model was then trained again on all the games, the held-out ones too.\n";
  }

 private:
  using Moves = std::vector<MoveMatching> TestScores::*;

  [[nodiscard]] Json summary(Moves moves) const {
    return to_json(gain_over_games(before.*moves, after.*moves));
  }

  [[nodiscard]] std::string points(Moves moves) const {
    return in_points(gain_over_games(before.*moves, after.*moves).accuracy, 7);
  }
};

}  // namespace cli
