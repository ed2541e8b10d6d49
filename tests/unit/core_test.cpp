#include <zlib.h>

#include <numeric>
#include <set>

#include "maniera/backend/prepared.hpp"
#include "maniera/chess/fen.hpp"
#include "maniera/core/arena.hpp"
#include "maniera/core/checksum.hpp"
#include "maniera/core/half.hpp"
#include "maniera/io/file.hpp"
#include "support/helpers.hpp"

TEST_CASE("an arena settles when passes of huge tensors vary in size") {
  static std::array<char, 1> nowhere;
  Arena arena({[](std::size_t) -> void* { return nowhere.data(); }, [](void*) {}});
  Random random(0);
  Index needed = 0;
  for (int pass = 0; pass < 300; ++pass) {
    arena.reset();
    const Index moves = 24'000 + pass + random.below(1300);
    needed = 0;
    for (int layer = 0; layer < 8; ++layer) {
      for (const Index bytes : {16'384, 1024, 36'000, layer == 7 ? 81'920 : 4096}) {
        arena.allocate<char>(moves * bytes);
        needed += moves * bytes;
      }
    }
  }
  CHECK(arena.reserved_bytes() < needed * 3 / 2);
}

TEST_CASE("an arena repeats its addresses and stops growing") {
  Arena arena(host_memory, 4096);
  const auto pass = [&] {
    arena.reset();
    return std::vector{arena.allocate<float>(3), arena.allocate<float>(5000), arena.allocate<float>(700)};
  };
  const std::vector<float*> first = pass();
  const Index reserved = arena.reserved_bytes();
  CHECK(pass() == first);
  CHECK(arena.reserved_bytes() == reserved);
  for (float* pointer : first) CHECK(reinterpret_cast<std::uintptr_t>(pointer) % Arena::alignment == 0);
  const auto scoped = [&] {
    const Arena::Scope scope(arena);
    return arena.allocate<float>(9);
  };
  const float* inner = scoped();
  CHECK(arena.allocate<float>(9) == inner);
}

TEST_CASE("a shuffle visits every index once, in an order that depends on the seed") {
  for (const Index size : {1, 2, 3, 16, 17, 1000}) {
    std::set<Index> seen;
    Index agreements = 0;
    for (Index i = 0; i < size; ++i) {
      seen.insert(shuffled_index(i, size, 1));
      agreements += shuffled_index(i, size, 1) == shuffled_index(i, size, 2);
    }
    CHECK((std::ssize(seen) == size && *seen.begin() == 0 && *seen.rbegin() == size - 1));
    CHECK(agreements < 10);
  }
}

TEST_CASE("random numbers have the right moments, and hashes their published value") {
  const std::vector<double> values = normal_values<double>(40'000, 3);
  CHECK(std::abs(std::reduce(values.begin(), values.end()) / 40'000) < 0.02);
  CHECK(std::abs(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 40'000 - 1) < 0.03);
  CHECK(hash(0) == 0xe220a8397b1dcdaf);
}

TEST_CASE("the checksum is zlib's") {
  std::string bytes;
  for (Random random(1); bytes.size() < 40; bytes += static_cast<char>(random.bits())) {
    CHECK(extend_crc32(7, bytes) == crc32(7, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  }
}

TEST_CASE("half precision round-trips and rounds to even") {
  int wrong = 0;
  for (unsigned code = 0; code < 65536; ++code) {
    if (const float value = from_half(code); !std::isnan(value)) wrong += to_half(value) != code;
  }
  CHECK(wrong == 0);
  CHECK(from_half(0x3c00) == 1);
  CHECK(from_half(0x8001) == -0x1p-24F);
  CHECK(to_half(2049) == to_half(2048));
  CHECK(to_half(2051) == to_half(2052));
  CHECK(std::isinf(from_half(to_half(1e5))));
}

TEST_CASE("text from files is made safe to show") {
  CHECK(in_quotes("a\n\x1b[2Jb") == "'a??[2Jb'");
  CHECK(to_utf8("H\xfc"
                "bner") ==
        "H\xc3\xbc"
        "bner");
  CHECK(to_utf8("H\xc3\xbc"
                "bner") ==
        "H\xc3\xbc"
        "bner");
  CHECK(!parse_number<int>("12x"));
}

TEST_CASE("bytes that are not UTF-8 are Windows-1252, wherever they are shown") {
  CHECK(to_utf8("\x8a\x9e\x80\x81\xe9") == "Šž€\uFFFDé");
  CHECK(escape_xml("<\x8a&\">") == "&lt;Š&amp;&quot;&gt;");
  CHECK(to_utf8(std::string(5000, '\x80')).size() == 15'000);
}

TEST_CASE("an error has a kind, and the handler hears only those that the caller gets") {
  static std::vector<std::string> heard;
  error_handler = [](const std::string& message) { heard.push_back(message); };
  const std::optional<Error> caught = catch_error([] { Shape{-1}; });
  const std::string passed_on = error_of([] { require(false, "passed on"); });
  error_handler = nullptr;
  CHECK(caught.value().kind == ErrorKind::misuse);
  CHECK(heard == std::vector{passed_on});
  CHECK(catch_error([] { io::InputFile("/absent/file"); }).value().kind == ErrorKind::file);
  CHECK(catch_error([] { chess::from_fen("nonsense"); }).value().kind == ErrorKind::input);
}

TEST_CASE("models that take turns keep their prepared weights, and a model in training has one place") {
  Prepared prepared;
  Index made = 0;
  const auto use = [&](op::WeightVersion version) {
    const auto* held = prepared.get<op::WeightVersion>(version, &made, 0, 1, [&](op::WeightVersion* room) {
      *room = version;
      ++made;
    });
    CHECK(*held == version);
    return held;
  };
  const op::WeightVersion* first = use(100);
  for (op::WeightVersion step = 101; step < 130; ++step) CHECK(use(step) == first);
  for (const Index models : {6, 20, 3}) {
    for (int round = 0; round < 6; ++round) {
      made = 0;
      for (Index model = 0; model < models; ++model) use(1000 * models + model);
    }
    CHECK(made == (models == 20 ? 20 : 0));
  }
}
