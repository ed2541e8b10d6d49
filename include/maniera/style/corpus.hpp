// The players that an encoder is made from: all in memory, or in a store of which only a sample is loaded.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "maniera/io/store.hpp"
#include "maniera/style/batch.hpp"
#include "maniera/style/profile.hpp"
#include "maniera/style/roster.hpp"

namespace maniera::style {

/// Seen players with fewer than `least_games` to train on are left out of training.
class Corpus {
 public:
  Corpus(std::vector<chess::Player> everyone, const RosterOptions& options, Index least_games,
         std::uint64_t seed)
      : sample_(std::move(everyone)),
        roster_(sample_, options, seed),
        training_sample_(roster_.training_set(sample_)) {
    for (const chess::Player& player : sample_) {
      names_.push_back(player.name);
      digest_ = maniera::digest(player.games, hash(digest_, hash_text(player.name)));
    }
    left_out_ = static_cast<Index>(std::erase_if(training_sample_, [&](const chess::Player& player) {
      return games_with_moves(player) < least_games;
    }));
    training_players_ = training_sample_;
    check_enough(least_games);
  }

  /// The store must outlive it.
  Corpus(const io::Store& store, const RosterOptions& options, Index least_games, std::uint64_t seed)
      : store_(&store), digest_(store.checksum()) {
    // A dump is mostly players with a game or two, who could serve no group.
    std::vector<Index> numbers;
    for (Index number = 0; number < store.players(); ++number) {
      if (store.games_of(number) < std::max(least_games, 2 * fewest_games)) continue;
      numbers.push_back(number);
      names_.push_back(store.name(number));
    }
    left_out_ = store.players() - std::ssize(numbers);
    roster_ = Roster(names_, [&](Index place) { return fingerprints(numbers[place]); }, options, seed);
    for (Index place = 0; place < std::ssize(numbers); ++place) {
      const Exposure exposure = roster_.exposure(names_[place]);
      const bool trains =
          exposure == Exposure::seen && std::ssize(entries(numbers[place], least_games)) == least_games;
      if (trains) trained_.push_back(numbers[place]);
      left_out_ += exposure == Exposure::seen && !trains ? 1 : 0;
      if (trains || exposure == Exposure::validation) add_to_sample(numbers[place], trains);
    }
    training_players_.count = std::ssize(trained_);
    training_players_.name = [this](Index player) { return store_->name(trained_[player]); };
    training_players_.entries = [this](Index player) { return entries(trained_[player]); };
    training_players_.game = [this](Index, Index code) {
      return std::make_shared<const chess::PlayedGame>(
          store_->game({code / 2, static_cast<chess::Color>(code % 2)}));
    };
    check_enough(least_games);
  }

  Corpus(const Corpus&) = delete;
  Corpus& operator=(const Corpus&) = delete;

  /// More players to train on. Left out is one with too few games, and one who may be on the roster or held
  /// out: who has such a player's name, or a game of theirs.
  void add_crowd(std::vector<chess::Player> crowd, Index least_games) {
    precondition(crowd_.empty(), "a corpus has one crowd");
    std::unordered_set<std::string> names;
    for (const std::string& name : names_) names.insert(io::name_key(name));
    std::unordered_set<std::uint64_t> known;
    for (const chess::Player& player : sample_) {
      for (const chess::Game& game : player.games) known.insert(game.fingerprint());
    }
    for (Index number = 0; store_ != nullptr && number < store_->players(); ++number) {
      if (!names.contains(io::name_key(store_->name(number)))) continue;
      for (const std::uint64_t fingerprint : fingerprints(number)) known.insert(fingerprint);
    }
    left_out_ += static_cast<Index>(std::erase_if(crowd, [&](const chess::Player& player) {
      return games_with_moves(player) < least_games || names.contains(io::name_key(player.name)) ||
             std::ranges::any_of(player.games,
                                 [&](const auto& game) { return known.contains(game.fingerprint()); });
    }));
    crowd_ = std::move(crowd);
    for (const chess::Player& player : crowd_) digest_ = maniera::digest(player.games, digest_);
    training_players_ = training_players_.with_crowd(crowd_);
  }

  [[nodiscard]] const Roster& roster() const { return roster_; }
  /// Of all who are on the roster or held out.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] Index left_out() const { return left_out_; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] const TrainingPlayers& training_players() const { return training_players_; }
  /// Players to validate and calibrate on, and the training games of the seen among them.
  [[nodiscard]] const std::vector<chess::Player>& sample() const { return sample_; }
  [[nodiscard]] const std::vector<chess::Player>& training_sample() const { return training_sample_; }
  [[nodiscard]] const std::vector<chess::Player>& crowd() const { return crowd_; }

 private:
  static constexpr std::size_t sampled_seen = 120, sampled_validation = 30;

  static Index games_with_moves(const chess::Player& player) {
    return std::ranges::count_if(player.games, [](const auto& game) { return game.own_moves() > 0; });
  }

  void check_enough(Index least_games) const {
    require(training_players_.count >= 2, "too few games: fewer than 2 players have the ", least_games,
            " to train on that a batch takes");
  }

  [[nodiscard]] std::vector<std::uint64_t> fingerprints(Index player) const {
    std::vector<std::uint64_t> all;
    for (const io::Store::Seat seat : store_->seats(player))
      all.push_back(store_->record(seat.game).fingerprint());
    return all;
  }

  /// As in a folder, a game that either of its players keeps back is not for training.
  [[nodiscard]] bool is_for_training(const io::detail::RecordReader& record) const {
    return !roster_.withholds(record.player(chess::white), record.fingerprint()) &&
           !roster_.withholds(record.player(chess::black), record.fingerprint());
  }

  [[nodiscard]] std::vector<TrainingPlayers::Entry> entries(Index player, Index most = INT32_MAX) const {
    std::vector<TrainingPlayers::Entry> list;
    for (const auto [game, side] : store_->seats(player)) {
      io::detail::RecordReader record = store_->record(game);
      if (record.own_moves(side) > 0 && is_for_training(record))
        list.push_back({2 * game + side, record.own_moves(side), record.tags().date, side});
      if (std::ssize(list) == most) break;
    }
    TrainingPlayers::put_in_order(list);
    return list;
  }

  /// The store's players are in the order of a hash, so the first are as good a sample as any.
  void add_to_sample(Index number, bool trains) {
    if (trains ? training_sample_.size() == sampled_seen
               : sample_.size() - training_sample_.size() == sampled_validation)
      return;
    chess::Player& reserved = sample_.emplace_back(chess::Player{store_->name(number), {}});
    if (trains) training_sample_.push_back(reserved);
    const std::vector<io::Store::Seat> seats = store_->seats(number);
    const Index most = trains ? default_max_games : 2 * default_max_games;
    for (Index i = 0; i < std::ssize(seats); ++i) {
      const io::Store::Seat seat = seats[shuffled_index(i, std::ssize(seats), 0)];
      auto& games =
          (trains && is_for_training(store_->record(seat.game)) ? training_sample_.back() : reserved).games;
      if (std::ssize(games) < most) games.push_back(store_->game(seat));
    }
  }

  const io::Store* store_ = nullptr;
  std::vector<chess::Player> sample_;
  Roster roster_;
  std::vector<chess::Player> training_sample_, crowd_;
  std::vector<std::string> names_;
  /// The training players' numbers in the store.
  std::vector<Index> trained_;
  TrainingPlayers training_players_;
  Index left_out_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace maniera::style
