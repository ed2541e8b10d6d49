#include "maniera/style/identify.hpp"

#include <set>

#include "maniera/style/benchmark.hpp"
#include "support/helpers.hpp"

namespace {

constexpr Index profile_width = 5 + style::habit_count;

style::Profile random_profile(std::uint64_t seed) {
  Random random(seed);
  style::Profile profile{5 + random.below(20), normal_values<float>(profile_width, seed), {}};
  for (float& value : profile.dense) value = from_half(to_half(value));
  for (const Index bucket : random.choose(8, 20)) {
    profile.patterns.push_back(
        {static_cast<std::uint16_t>(bucket), static_cast<std::uint16_t>(1 + random.below(5))});
  }
  return profile;
}

style::Gallery random_gallery(Index players) {
  style::Gallery gallery("encoder", 3, profile_width);
  for (Index i = 0; i < players; ++i) gallery.add(concat("player \"", i), random_profile(i));
  return gallery;
}

/// The profile as one dense vector, with 20 buckets of patterns at its end.
std::vector<float> spelled_out(const style::Profile& profile) {
  std::vector<float> values = profile.dense;
  values.resize(profile_width + 20);
  for (const auto [bucket, games] : profile.patterns)
    values[profile_width + bucket] = 100.F * static_cast<float>(games) / static_cast<float>(profile.games);
  return values;
}

}  // namespace

TEST_CASE("the sparse search gives the cosines of the dense definition") {
  Rows all(0, profile_width + 20);
  for (Index i = 0; i < 6; ++i) all.append(spelled_out(random_profile(i)));
  std::vector<float> query = spelled_out(random_profile(99));
  add_to(query, mean_row(all), -1);
  all = style::centred(all);
  for (Index column = profile_width; column < all.width; ++column) {
    float variance = 0.3F;
    for (Index i = 0; i < 6; ++i) variance += all[i][column] * all[i][column] / 6;
    for (Index i = 0; i < 6; ++i) all[i][column] /= std::sqrt(variance);
    query[column] /= std::sqrt(variance);
  }
  const style::Gallery gallery = random_gallery(6);
  const std::vector<style::Similarity> actual = style::Comparer(gallery)(random_profile(99));
  for (Index i = 0; i < 6; ++i) {
    std::vector<float> expected;
    for (const auto& [first, count] :
         {std::pair<Index, Index>{0, 5}, {5, style::habit_count}, {profile_width, 20}}) {
      const auto a = all[i].subspan(first, count);
      const auto b = std::span(query).subspan(first, count);
      expected.push_back(dot(a, b) / std::sqrt(dot(a, a) * dot(b, b)));
    }
    CHECK(mismatch(actual[i], expected) < 1e-5);
  }
}

TEST_CASE("a gallery survives removal and its file") {
  const TemporaryFolder folder;
  style::Gallery gallery = random_gallery(6);
  CHECK(gallery.remove_if([](Index player) { return player == 1 || player == 5; }) == 2);
  gallery.save(folder.path / "g");
  style::Gallery expected("encoder", 3, profile_width);
  for (const Index i : {0, 2, 3, 4}) expected.add("", random_profile(i));
  const style::Gallery loaded = style::Gallery::load(folder.path / "g");
  CHECK((loaded.encoder() == "encoder" && loaded.k() == 3 && loaded.name(1) == "player \"2"));
  CHECK(style::Comparer(loaded)(random_profile(9)) == style::Comparer(expected)(random_profile(9)));

  io::TensorFile file = io::read_tensor_file(folder.path / "g");
  ++file.tensors["counts"].bytes[4];
  io::write_tensor_file(folder.path / "g", file);
  CHECK_FAILS_WITH(style::Gallery::load(folder.path / "g"), "do not form a gallery");
}

TEST_CASE("the fitted fusion recovers a known likelihood ratio") {
  // A cosine is N(0, 0.1^2) for another player and N(0.2, 0.1^2) for the same: the ratio is 20 c - 2.
  Random random(1);
  std::vector<style::Trial> trials(1500, {std::vector<style::Similarity>(50), 7});
  for (style::Trial& trial : trials) {
    for (style::Similarity& cosines : trial.cosines) {
      for (float& cosine : cosines) cosine = static_cast<float>(0.1 * random.normal());
    }
    trial.cosines[7][1] += 0.2F;
  }
  const style::Fusion fusion = style::fit_fusion(trials);
  CHECK(mismatch(fusion, std::vector{0, 20, 0, -2, 1}) < 0.08);
  CHECK(std::abs(fusion[style::sharpness_term] - 1) < 0.1);
  CHECK(std::abs(fusion[3] + 2) < 0.3);
}

TEST_CASE("probabilities stay calibrated when queries lift all their candidates alike") {
  // As above, so that the ratio between two candidates still has the slope 20.
  Random random(2);
  std::vector<style::Trial> trials(1500, {std::vector<style::Similarity>(50), 7});
  for (style::Trial& trial : trials) {
    const double lift = 0.1 * random.normal();
    for (style::Similarity& cosines : trial.cosines)
      cosines[1] = static_cast<float>(lift + 0.1 * random.normal());
    trial.cosines[7][1] += 0.2F;
  }
  const style::Fusion fusion = style::fit_fusion(trials);
  CHECK(fusion[1] < 15);
  CHECK(std::abs(fusion[1] * fusion[style::sharpness_term] - 20) < 1.5);

  std::vector<double> scores{0, std::log(2.0)};
  style::sharpen(scores, 2);
  CHECK(mismatch(scores, std::vector{std::log(0.6), std::log(2.4)}) < 1e-12);
}

TEST_CASE("calibration interpolates between sizes and holds beyond them") {
  style::Calibration calibration;
  for (Index cell = 0; cell < 25; ++cell) calibration.fusions[cell][0] = static_cast<float>(cell);
  CHECK(calibration.at(1, 3)[0] == 0);
  CHECK(calibration.at(10, 100)[0] == 8);
  CHECK(calibration.at(5000, 300)[0] == 24);
  CHECK(std::abs(calibration.at(55, 3)[0] - 12.5) < 0.05);
}

TEST_CASE("whitening makes the covariance within players the identity") {
  Cpu host(1);
  Rows mixing(0, 3);
  mixing.values = {2, 1, 0, 0, 0.5, 0.3F, 1, 0, 4};
  std::vector<Rows> players;
  style::Scatter scatter(host, 3);
  for (int player = 0; player < 4; ++player) {
    Rows noise(0, 3);
    noise.values = normal_values<float>(150, player);
    for (Index game = 0; game < 50; ++game) noise[game][0] += static_cast<float>(10 * player);
    scatter.add_player(players.emplace_back(style::product(host, noise, mixing)));
  }
  Rows covariance(3, 3);
  for (const Rows& games : players)
    style::add_scatter(host, style::product(host, style::centred(games), scatter.whitening(0)), covariance);
  CHECK(mismatch(covariance.values, std::vector{200, 0, 0, 0, 200, 0, 0, 0, 200}) < 1e-4);
  // The players differ along the first source of noise alone.
  const Rows kept = style::product(host, mixing, scatter.discriminant(0, 0));
  CHECK(dot(kept[0], kept[0]) > 0.8);
  CHECK(dot(kept[1], kept[1]) < 0.5);
}

TEST_CASE("no training game is reserved by either of its players, and the roster survives its file") {
  std::vector<chess::Player> players = simulated_players(10, 40, 12);
  for (std::size_t i = 0; i < 10; ++i) {
    for (std::size_t j = 0; j < 10; ++j) players[(i + 1) % 10].games.push_back(players[i].games[j]);
  }
  Weights stored;
  const style::Roster original(players, {.reserved_games = 8}, 5);
  original.write_to(stored.metadata);
  const style::Roster roster(stored);
  std::set<std::uint64_t> trained;
  for (const chess::Player& player : original.training_set(players)) {
    for (const chess::Game& game : player.games) trained.insert(game.fingerprint());
  }
  std::map<style::Exposure, int> counts;
  for (const chess::Player& player : players) {
    const style::Exposure exposure = roster.exposure(player.name);
    ++counts[exposure];
    const auto reserved = style::usable_games(player.games, 0, 99, 0, [&](const chess::Game& game) {
      return roster.is_reserved(player.name, game);
    });
    CHECK(reserved.size() == (exposure == style::Exposure::seen ? 8 : 50));
    CHECK(std::ranges::none_of(
        reserved, [&](const chess::Game* game) { return trained.contains(game->fingerprint()); }));
  }
  CHECK((counts[style::Exposure::unseen] == 2 && counts[style::Exposure::validation] == 2 &&
         trained.size() > 150));
}

TEST_CASE("nothing before move k reaches habits or patterns") {
  const std::string rest = " e4 e5 Bc4 Bc5 Qh5 Nf6 Qxf7#";
  const auto described = [&](const std::string& opening, Index k) {
    const chess::PlayedGame game{game_of(opening + rest), chess::white};
    chess::History history;
    history.replay(game, game.plies());
    return std::pair(style::habits(game, history, k), style::patterns(game, history, k));
  };
  const std::string one_order = "a3 a6 b3 b6 c3 c6 h3 h6 a4 a5";
  const std::string another = "h3 h6 c3 c6 a3 a6 a4 a5 b3 b6";
  CHECK(std::ssize(described(one_order, 5).first) == style::habit_count);
  CHECK((described(one_order, 5) == described(another, 5)));
  CHECK((described(one_order, 0).first != described(another, 0).first));
  CHECK((described(one_order, 0).second != described(another, 0).second));
}

TEST_CASE("a bootstrap interval is near the normal one") {
  std::vector<double> values(100);
  std::fill_n(values.begin(), 50, 1);
  const style::Interval interval = style::bootstrap(values, 0);
  CHECK(mismatch(std::vector{interval.mean, interval.low, interval.high}, std::vector{0.5, 0.402, 0.598}) <
        0.01);
}
