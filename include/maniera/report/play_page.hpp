// The page on which a browser plays, with a model inside it.
#pragma once

#include <string>
#include <string_view>

#include "maniera/io/safetensors.hpp"
#include "maniera/report/markup.hpp"

namespace maniera::reporting {

namespace detail {

inline std::string base64(std::string_view bytes) {
  constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= static_cast<unsigned char>(group[i]) << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? letters[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace detail

/// `page` is the text of io::shipped_page(). The model takes the place of its own, and plays as `name`.
inline std::string play_page(std::string page, const Weights& model, const std::string& name) {
  constexpr std::string_view opening = "<script id=\"model\"", closing = "</script>";
  constexpr std::size_t largest = std::size_t{200} << 20;
  const std::size_t begin = page.rfind(opening), end = page.find(closing, begin);
  require(end != std::string::npos, "the page has no place for a model; build it again");
  const std::string bytes = io::serialise_safetensors(model);
  require(bytes.size() <= largest, model.source, " is too large for a page, whose limit is ", largest >> 20,
          " MB");
  const Markup inside = element("script", {{"id", "model"}, {"type", "text/plain"}, {"data-name", name}},
                                Markup::verbatim(detail::base64(bytes)));
  return page.replace(begin, end + closing.size() - begin, inside.source());
}

}  // namespace maniera::reporting
