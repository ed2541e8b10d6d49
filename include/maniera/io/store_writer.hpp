// Writes a store in one pass over the games. Its tables wait on disk, so memory grows with nothing but the
// games of the busiest player, at four bytes each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "maniera/io/disk_sort.hpp"
#include "maniera/io/names.hpp"
#include "maniera/io/store.hpp"

namespace maniera::io {

class StoreWriter {
 public:
  /// Players with fewer than `min_games` are left out of the index; their games stay.
  explicit StoreWriter(const Path& path, Index min_games = 1, Index run_length = 1 << 18)
      : out_(path),
        folder_(absolute(path).parent_path()),
        min_games_(min_games),
        seats_(folder_, run_length) {
    std::string head(store_signature);
    put_fixed(head, store_version, 4);
    write(head);
  }

  /// It is indexed under both players' names, or only under that of `side`.
  void add(const chess::Game& game, std::optional<chess::Color> side = {}) {
    require(games_ < INT32_MAX, "a store holds at most ", INT32_MAX, " games");
    add_game_row();
    write(detail::RecordWriter::encode(game));
    const std::array keys{name_key(game.players[0]), name_key(game.players[1])};
    for (const chess::Color color : {chess::white, chess::black}) {
      const bool indexed = side ? color == *side : color == chess::white || keys[0] != keys[1];
      if (indexed && !is_anonymous(keys[color]))
        seats_.add({hash_text(keys[color]), hash(game.fingerprint(), color),
                    static_cast<std::uint64_t>(2 * games_ + color)});
    }
    ++games_;
    plies_ += game.plies();
  }

  [[nodiscard]] Index games() const { return games_; }

  void commit() {
    add_game_row();
    std::string tail;
    put_fixed(tail, written_, 8);
    game_table_.for_each_piece([&](std::string_view piece) { write(piece); });
    write_index();
    if (written_ % Layout::block != 0) end_block();
    for (const Index count : {games_, indexed_seats_, players_}) put_fixed(tail, count, 8);
    std::uint32_t checksum = 0;
    checksums_.for_each_piece([&](std::string_view piece) {
      checksum = extend_crc32(checksum, piece);
      out_.write(piece);
    });
    put_fixed(tail, extend_crc32(checksum, tail), 4);
    out_.write(tail);
    out_.commit();
  }

 private:
  using Layout = detail::StoreLayout;

  /// In this order, a player's seats come together and duplicates follow their original.
  struct Seat {
    std::uint64_t player, moves, code;

    auto operator<=>(const Seat&) const = default;
  };

  void add_game_row() {
    std::string row;
    for (const Index count : {written_, plies_}) put_fixed(row, count, 6);
    game_table_.append(row);
  }

  void write_index() {
    ScratchFile player_table(folder_);
    std::vector<std::uint32_t> codes;
    Seat last{};
    const auto end_player = [&] {
      if (std::ssize(codes) < std::max<Index>(min_games_, 1)) return codes.clear();
      std::string bytes;
      put_fixed(bytes, last.player, 8);
      put_fixed(bytes, indexed_seats_, 4);
      player_table.append(std::exchange(bytes, {}));
      std::ranges::sort(codes);
      for (const std::uint32_t code : codes) put_fixed(bytes, code, Layout::seat);
      write(bytes);
      indexed_seats_ += std::ssize(codes);
      ++players_;
      codes.clear();
    };
    seats_.drain([&](const Seat& seat) {
      if (seat.player != last.player) end_player();
      if (codes.empty() || seat.moves != last.moves) codes.push_back(static_cast<std::uint32_t>(seat.code));
      last = seat;
    });
    end_player();
    player_table.for_each_piece([&](std::string_view piece) { write(piece); });
  }

  void write(std::string_view bytes) {
    out_.write(bytes);
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, Layout::block - written_ % Layout::block);
      block_checksum_ = extend_crc32(block_checksum_, part);
      bytes.remove_prefix(part.size());
      written_ += std::ssize(part);
      if (written_ % Layout::block == 0) end_block();
    }
  }

  void end_block() {
    std::string bytes;
    put_fixed(bytes, std::exchange(block_checksum_, 0), 4);
    checksums_.append(bytes);
  }

  OutputFile out_;
  Path folder_;
  Index min_games_;
  DiskSort<Seat> seats_;
  ScratchFile game_table_{folder_}, checksums_{folder_};
  std::uint32_t block_checksum_ = 0;
  Index written_ = 0, games_ = 0, plies_ = 0, indexed_seats_ = 0, players_ = 0;
};

}  // namespace maniera::io
