// Reads a Python pickle as data. Nothing in it is run: a call is only noted, and only of a listed global.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/core/hex.hpp"
#include "maniera/io/bytes.hpp"

namespace maniera::io {

struct Pickled {
  enum Kind : std::uint8_t { other, integer, string, global, tuple, list, dictionary, call, persistent };

  Kind kind = other;
  std::int64_t number = 0;
  /// A string; or "module\nname" of a global, or of what is called.
  std::string_view text{};
  /// A dictionary's keys and values take turns. A call has its arguments, and a persistent id that id.
  std::vector<const Pickled*> items{};
};

/// Protocol 2, which PyTorch writes. `bytes` must outlive it. Its memory is in proportion to their number.
class Pickle {
 public:
  static constexpr std::size_t largest = 4 << 20;
  static constexpr std::string_view ordered_dictionary = "collections\nOrderedDict";

  Pickle(std::string_view bytes, std::span<const std::string_view> allowed_globals, std::string source)
      : rest_(bytes), allowed_(allowed_globals), source_(std::move(source)) {
    require(bytes.size() <= largest, source_, " has a pickle beyond the limit of ", largest >> 20, " MB");
    for (char opcode = take(1)[0]; opcode != '.'; opcode = take(1)[0]) obey(opcode);
    check(stack_.size() == 1 && marks_.empty());
  }
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  [[nodiscard]] const Pickled& root() const { return *stack_[0]; }

 private:
  void check(bool condition) const { require(condition, source_, " is damaged: its pickle is malformed"); }

  std::string_view take(std::size_t count) {
    check(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  std::uint64_t take_unsigned(std::size_t width) { return get_fixed(take(width)); }

  void push(Pickled value) { stack_.push_back(&values_.emplace_back(std::move(value))); }

  /// An integer too long for 64 bits is no size, so it stays unread.
  void push_signed(std::size_t width) {
    const std::string_view bytes = take(width);
    if (width == 0 || width > 8) return push({width == 0 ? Pickled::integer : Pickled::other});
    const std::size_t spare = 64 - 8 * width;
    push({Pickled::integer, static_cast<std::int64_t>(get_fixed(bytes) << spare) >> spare});
  }

  [[nodiscard]] std::size_t above_mark() const {
    return stack_.size() - (marks_.empty() ? 0 : marks_.back());
  }

  Pickled& top() {
    check(above_mark() > 0);
    return *stack_.back();
  }

  std::vector<const Pickled*> pop(std::size_t count) {
    check(count <= above_mark());
    std::vector<const Pickled*> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<const Pickled*> pop_to_mark() {
    check(!marks_.empty());
    std::vector<const Pickled*> items = pop(above_mark());
    marks_.pop_back();
    return items;
  }

  void extend(Pickled::Kind kind, const std::vector<const Pickled*>& items) {
    check(top().kind == kind && (kind == Pickled::list || items.size() % 2 == 0));
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void push_global() {
    const std::size_t middle = rest_.find('\n');
    check(middle != std::string_view::npos);
    const std::string_view name = take(rest_.find('\n', middle + 1));
    take(1);
    require(name == ordered_dictionary || std::ranges::count(allowed_, name) > 0, source_, " refers to ",
            in_quotes(concat(name.substr(0, middle), '.', name.substr(middle + 1))),
            ", which is not allowed; save only a state_dict() of floating-point tensors");
    push({Pickled::global, 0, name});
  }

  void push_call() {
    const std::vector<const Pickled*> parts = pop(2);
    check(parts[0]->kind == Pickled::global && parts[1]->kind == Pickled::tuple);
    if (parts[0]->text != ordered_dictionary) return push({Pickled::call, 0, parts[0]->text, {parts[1]}});
    check(parts[1]->items.empty());
    push({Pickled::dictionary});
  }

  void recall(std::uint64_t key) {
    check(memo_.contains(key));
    stack_.push_back(memo_[key]);
  }

  void obey(char opcode) {
    switch (opcode) {
      case '\x80': {
        const std::uint64_t protocol = take_unsigned(1);
        return require(protocol <= 3, source_, " has a pickle of protocol ", protocol,
                       "; save it with PyTorch's default, 2");
      }
      case '(': return marks_.push_back(stack_.size());
      case 'c': return push_global();
      case 'R': return push_call();
      case 'Q': return push({Pickled::persistent, 0, {}, pop(1)});
      case 'b': return static_cast<void>(pop(1));  // An object's attributes.
      case ')': return push({Pickled::tuple});
      case '\x85': return push({Pickled::tuple, 0, {}, pop(1)});
      case '\x86': return push({Pickled::tuple, 0, {}, pop(2)});
      case '\x87': return push({Pickled::tuple, 0, {}, pop(3)});
      case 't': return push({Pickled::tuple, 0, {}, pop_to_mark()});
      case '}': return push({Pickled::dictionary});
      case 's': return extend(Pickled::dictionary, pop(2));
      case 'u': return extend(Pickled::dictionary, pop_to_mark());
      case ']': return push({Pickled::list});
      case 'a': return extend(Pickled::list, pop(1));
      case 'e': return extend(Pickled::list, pop_to_mark());
      case 'X': return push({Pickled::string, 0, take(take_unsigned(4))});
      case 'K': return push({Pickled::integer, static_cast<std::int64_t>(take_unsigned(1))});
      case 'M': return push({Pickled::integer, static_cast<std::int64_t>(take_unsigned(2))});
      case 'J': return push_signed(4);
      case '\x8a': return push_signed(take_unsigned(1));
      case 'G': return push({Pickled::other, 0, take(8)});  // A double.
      case '\x88':
      case '\x89':
      case 'N': return push({});  // True, False and None.
      case 'q': return static_cast<void>(memo_[take_unsigned(1)] = &top());
      case 'r': return static_cast<void>(memo_[take_unsigned(4)] = &top());
      case 'h': return recall(take_unsigned(1));
      case 'j': return recall(take_unsigned(4));
      default: {
        std::string code = "0x";
        append_hex(code, static_cast<std::uint8_t>(opcode), 2);
        fail(source_, " has the pickle opcode ", code, ", which is not allowed; save only a state_dict()");
      }
    }
  }

  std::string_view rest_;
  std::span<const std::string_view> allowed_;
  std::string source_;
  std::deque<Pickled> values_;
  std::vector<Pickled*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, Pickled*> memo_;
};

}  // namespace maniera::io
