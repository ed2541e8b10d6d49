// An engine's answers, kept between runs: a line of text for each, so that a run cut short loses none.
#pragma once

#include <cstdint>
#include <fstream>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "maniera/io/engine_client.hpp"

namespace maniera::quality {

/// Threads and processes may share one. A line that is damaged is only asked for again.
class EngineCache {
 public:
  /// With an empty path, or one that cannot be written, nothing outlasts it.
  explicit EngineCache(const io::Path& file) {
    if (file.empty()) return;
    std::ifstream in(file);
    for (std::string line; std::getline(in, line);) {
      const std::size_t end = line.rfind(' ');
      if (end != std::string::npos && sealed(line.substr(0, end)) == line) remember(split(line));
    }
    std::error_code ignored;
    create_directories(file.parent_path(), ignored);
    out_.open(file, std::ios::app);
  }

  [[nodiscard]] std::optional<io::Verdict> find(std::uint64_t question) const {
    const std::lock_guard lock(mutex_);
    const auto found = answers_.find(question);
    return found == answers_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(std::uint64_t question, const io::Verdict& answer) {
    const std::lock_guard lock(mutex_);
    answers_[question] = answer;
    out_ << '\n' + sealed(concat(question, ' ', answer.best.code(), ' ', format_number(answer.evaluation)))
         << std::flush;
  }

 private:
  static std::string sealed(const std::string& line) { return concat(line, ' ', hash_text(line) % 100'000); }

  void remember(const std::vector<std::string_view>& words) {
    if (words.size() != 4) return;
    const int code = parse_number<int>(words[1]).value_or(0);
    answers_[parse_number<std::uint64_t>(words[0]).value_or(0)] = {
        {code & 63, (code >> 6) & 63, static_cast<chess::Piece>(code >> 12)},
        parse_number<float>(words[2]).value_or(0)};
  }

  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, io::Verdict> answers_;
  std::ofstream out_;
};

}  // namespace maniera::quality
