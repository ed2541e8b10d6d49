// One HTTP request. Links libcurl.
#pragma once

#include <curl/curl.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "maniera/core/text.hpp"

namespace maniera::io {

struct HttpRequest {
  std::string url;
  std::string accept = "*/*";
  std::string user_agent = "maniera";
  /// How long the answer may stall.
  long patience_seconds = 20;
};

struct HttpResponse {
  /// 0 if no server answered.
  long status = 0;
  /// Empty if the whole body came with a status of success.
  std::string problem{};
  /// The seconds that the server asks us to wait; 0 if it does not say.
  long retry_after = 0;
};

/// Follows redirects. `receive` gets the body in pieces, and empty ones while it waits. It must not throw,
/// and returns whether to go on.
inline HttpResponse http_get(const HttpRequest& request, std::function<bool(std::string_view)> receive) {
  using Receive = decltype(receive);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, ("Accept: " + request.accept).c_str()), curl_slist_free_all);
  require(curl != nullptr, ErrorKind::network, "cannot start libcurl");
  const curl_write_callback on_data = [](char* data, std::size_t, std::size_t count, void* target) {
    return (*static_cast<Receive*>(target))({data, count}) ? count : 0;
  };
  const curl_xferinfo_callback on_wait = [](void* target, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return (*static_cast<Receive*>(target))({}) ? 0 : 1;
  };
  std::array<char, CURL_ERROR_SIZE> problem{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, printable(request.user_agent).c_str());
  curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &receive);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFOFUNCTION, on_wait);
  curl_easy_setopt(curl.get(), CURLOPT_XFERINFODATA, &receive);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, problem.data());
  for (const auto& [option, value] : {std::pair(CURLOPT_FOLLOWLOCATION, 1L),
                                      {CURLOPT_MAXREDIRS, 5L},
                                      {CURLOPT_FAILONERROR, 1L},
                                      {CURLOPT_NOSIGNAL, 1L},
                                      {CURLOPT_NOPROGRESS, 0L},
                                      {CURLOPT_CONNECTTIMEOUT, 10L},
                                      {CURLOPT_LOW_SPEED_LIMIT, 100L},
                                      {CURLOPT_LOW_SPEED_TIME, request.patience_seconds}})
    curl_easy_setopt(curl.get(), option, value);
  const CURLcode outcome = curl_easy_perform(curl.get());
  HttpResponse response;
  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_getinfo(curl.get(), CURLINFO_RETRY_AFTER, &retry_after);
  response.retry_after = static_cast<long>(retry_after);
  if (outcome != CURLE_OK)
    response.problem = printable(problem[0] != 0 ? problem.data() : curl_easy_strerror(outcome));
  if (outcome == CURLE_OK && response.status >= 300)
    response.problem = concat("the server answers ", response.status);
  return response;
}

}  // namespace maniera::io
