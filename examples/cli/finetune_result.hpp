// What maniera finetune prints.
#pragma once

#include "maniera/maia/finetune_player.hpp"
#include "output.hpp"

namespace cli {

struct FinetuneResult : FinetuneReport {
  io::Path out;
  Index min_ply;

  [[nodiscard]] Json document() const {
    Json document = summary(&TestScores::from_min_ply, after);
    document.update(
        {{"with_openings", summary(&TestScores::with_openings, after)},
         {"unseen_positions", summary(&TestScores::unseen, after)},
         {"base_model", base.string()},
         {"steps", steps},
         {"resumed_from_step", resumed_steps},
         {"blend", blend},
         {"kept_base", blend == 0},
         {"trained_on", learnt_from_all ? "all" : "train"},
         {"games", {{"train", train_games}, {"validation", validation_games}, {"test", test_games}}}});
    if (rating > 0) document.update({{"rating", rating}, {"rating_offset", rating_offset}});
    if (!has_persona()) return document;
    for (const auto& [name, scores] :
         {std::pair{"without_book", &without_book}, {"network_alone", &network_alone}}) {
      document[name] = summary(&TestScores::from_min_ply, *scores);
      document[name]["with_openings"] = summary(&TestScores::with_openings, *scores);
    }
    document["teachers"] = teachers;
    if (tilt.depth > 0) document["search"] = {{"depth", tilt.depth}, {"strength", tilt.strength}};
    if (pace.moves > 0)
      document["pace"] = {
          {"moves", pace.moves}, {"correlation", pace.correlation}, {"clock_alone", pace.of_clock_alone}};
    if (adapter.is_demanded()) document["adapter"] = adapter.name();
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
              << "gain      " << points(&TestScores::from_min_ply, after) << '\n'
              << "          " << points(&TestScores::with_openings, after) << " with the openings\n";
    if (total(before.unseen).positions > 0)
      std::cout << "          " << points(&TestScores::unseen, after)
                << " in positions never seen in training\n";
    if (has_persona()) print_persona();
    if (blend == 0 && steps > 0)
      std::cout << "Training did not beat the base on the validation games, so the saved "
                << (has_persona() ? "network is the base's.\n" : "model is the base.\n");
    if (learnt_from_all)
      std::cout << "The saved model was then trained again on all the games, the held-out ones too.\n";
  }

 private:
  using Moves = std::vector<MoveMatching> TestScores::*;

  [[nodiscard]] bool has_persona() const { return !without_book.from_min_ply.empty(); }

  void print_persona() const {
    std::cout << "          " << points(&TestScores::with_openings, without_book)
              << " with the openings, but without the book\n"
              << "          " << points(&TestScores::from_min_ply, network_alone) << " by the network alone"
              << (rating > 0 ? "\n" : ", which is all that lc0's format can carry\n");
    if (rating > 0)
      std::cout << "rating    " << rating
                << (rating_offset == 0
                        ? "\n"
                        : concat(", and plays like the base at ", rating + rating_offset, '\n'));
    if (tilt.depth > 0)
      std::cout << "search    a pawn won by ply " << tilt.depth << " multiplies a move's odds by "
                << fixed(std::exp(tilt.strength), 2) << '\n';
    if (!std::isnan(pace.correlation + pace.of_clock_alone))
      std::cout << "pace      correlation " << fixed(pace.correlation, 2) << " in log time, and "
                << fixed(pace.of_clock_alone, 2) << " from the clocks and the move's number alone\n";
    if (adapter.is_demanded())
      std::cout << "It is saved as an adapter of " << (file_size(out) + 500) / 1000 << " KB, which needs "
                << io::display(base) << (teachers > 0 ? " and its teacher.\n" : ".\n");
  }

  [[nodiscard]] Json summary(Moves moves, const TestScores& scores) const {
    return to_json(gain_over_games(before.*moves, scores.*moves));
  }

  [[nodiscard]] std::string points(Moves moves, const TestScores& scores) const {
    return in_points(gain_over_games(before.*moves, scores.*moves).accuracy, 7);
  }
};

}  // namespace cli
