// Asks a chess site as it wants to be asked: by name, one request at a time, and after a pause if it says so.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "maniera/core/interrupt.hpp"
#include "maniera/core/progress.hpp"
#include "maniera/io/http.hpp"

namespace maniera::io {

struct FetchOptions {
  /// An e-mail address or user name at which the site can reach whoever runs this. Chess.com asks for one.
  std::string contact{};
  /// In place of the site's own address.
  std::string server{};
  /// After a failure that may pass.
  Index retries = 4;
  /// Its progress counts games, of an unknown total of 0.
  Listeners listeners{};
  /// Whether Ctrl-C and SIGTERM save what has come before they end the download.
  bool handles_signals = false;
};

namespace detail {

class SiteClient {
 public:
  /// `games` says how many have come.
  SiteClient(const FetchOptions& options, std::function<Index()> games)
      : options_(options), games_(std::move(games)) {}

  /// `receive` may fail with an Error.
  HttpResponse get(const std::string& url, const char* accept,
                   const std::function<void(std::string_view)>& receive) const {
    const std::string contact = options_.contact.empty() ? "" : "; contact: " + options_.contact;
    std::optional<Error> error;
    HttpResponse response =
        http_get({url, accept, "maniera/0.1 (fetches one player's games" + contact + ')', 60},
                 [&](std::string_view piece) {
                   if (!error) error = catch_any_error([&] { piece.empty() ? listen() : receive(piece); });
                   return !error;
                 });
    if (error) fail(*error);
    return response;
  }

  /// Repeats `attempt` until it has no problem, or one that will not pass, or the retries are spent. An
  /// attempt that brings new games restores them.
  HttpResponse persist(const std::string& what, const std::function<HttpResponse()>& attempt) const {
    constexpr long longest_wait = 900, usual_wait_when_limited = 60;
    for (Index failures = 0;; ++failures) {
      const Index before = games_();
      HttpResponse response = attempt();
      if (games_() > before) failures = 0;
      const long status = response.status;
      const bool may_pass = status < 400 || status == 408 || status == 429 || status >= 500;
      if (response.problem.empty() || !may_pass || failures >= options_.retries) return response;
      const long growth = 1L << std::min<Index>(failures, 6);
      const long seconds = response.retry_after > 0 ? response.retry_after
                           : status == 429          ? std::min(usual_wait_when_limited * growth, longest_wait)
                                                    : growth;
      if (seconds > longest_wait) return {429, concat("the site asks us to wait for ", seconds, " s")};
      tell(options_.listeners.note, what, ": ", response.problem, "; trying again in ", seconds, " s");
      for (long tenth = 0; tenth < 10 * seconds; ++tenth) {
        listen();
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
    }
  }

  void note(const std::string& line) const { tell(options_.listeners.note, line); }

  /// What a refusal means.
  [[nodiscard]] std::string explain(const HttpResponse& response) const {
    const bool wants_contact = response.status == 403 && options_.contact.empty();
    return response.problem + (wants_contact ? concat("; the site may want to know who asks, so give ",
                                                      Setting{"contact", "a contact"})
                                             : "");
  }

 private:
  void listen() const {
    require(!options_.handles_signals || !Interrupts::requested(), ErrorKind::cancelled, "interrupted");
    report(options_.listeners.progress, {"fetching", games_(), 0});
  }

  const FetchOptions& options_;
  std::function<Index()> games_;
};

}  // namespace detail
}  // namespace maniera::io
