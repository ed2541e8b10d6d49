// A model at rest, in host memory: what every file format reads into and writes from.
#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "maniera/core/tensor.hpp"
#include "maniera/core/text.hpp"

namespace maniera {

struct HostTensor {
  Shape shape;
  std::vector<float> values;

  bool operator==(const HostTensor&) const = default;
};

using Metadata = std::map<std::string, std::string>;

template <class Map>
Map without_prefix(const Map& entries, const std::string& prefix) {
  Map part;
  for (const auto& [key, value] : entries) {
    if (key.starts_with(prefix)) part[key.substr(prefix.size())] = value;
  }
  return part;
}

struct Weights {
  /// What messages call it: usually its file.
  std::string source = "the model";
  Metadata metadata;
  std::map<std::string, HostTensor> tensors;

  [[nodiscard]] const std::string& text(const std::string& key) const {
    const auto found = metadata.find(key);
    require(found != metadata.end(), source, " lacks the setting '", key, "'");
    return found->second;
  }

  template <class Number>
  [[nodiscard]] Number number(const std::string& key, Number least, Number most) const {
    const NumberRange<Number> range{least, most};
    const std::optional<Number> value = range.parse(text(key));
    require(value.has_value(), source, " has ", key, " = ", in_quotes(text(key)), ", which is not ", range);
    return *value;
  }

  [[nodiscard]] const HostTensor& tensor(const std::string& name, const Shape& shape) const {
    const auto found = tensors.find(name);
    require(found != tensors.end(), source, " lacks the tensor '", name, "'");
    require(found->second.shape == shape, source, ": '", name, "' is ", found->second.shape,
            " but should be ", shape);
    precondition(std::ssize(found->second.values) == shape.size(), "'", name, "' is ", shape, " but has ",
                 found->second.values.size(), " values");
    return found->second;
  }

  /// The settings and tensors whose names start with `prefix`, under the rest of their names.
  [[nodiscard]] Weights part(const std::string& prefix) const {
    return {source, without_prefix(metadata, prefix), without_prefix(tensors, prefix)};
  }

  [[nodiscard]] bool has_part(const std::string& prefix) const {
    const auto holds = [&](const auto& entries) {
      const auto first = entries.lower_bound(prefix);
      return first != entries.end() && first->first.starts_with(prefix);
    };
    return holds(metadata) || holds(tensors);
  }

  /// All but that part.
  [[nodiscard]] Weights without(const std::string& prefix) const {
    Weights rest{source, {}, {}};
    const auto stays = [&](const auto& entry) { return !entry.first.starts_with(prefix); };
    std::ranges::copy_if(metadata, std::inserter(rest.metadata, rest.metadata.end()), stays);
    std::ranges::copy_if(tensors, std::inserter(rest.tensors, rest.tensors.end()), stays);
    return rest;
  }

  /// The inverse of part().
  void add(Weights part, const std::string& prefix = "") {
    for (auto& [key, value] : part.metadata) metadata[prefix + key] = std::move(value);
    for (auto& [name, tensor] : part.tensors) tensors[prefix + name] = std::move(tensor);
  }

  /// Fails unless this holds `kind`, such as "maia".
  void expect_kind(const std::string& kind) const {
    require(text("kind") == kind, source, " holds a ", in_quotes(text("kind")), ", not a '", kind, "'");
  }
};

}  // namespace maniera
