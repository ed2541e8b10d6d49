// The tensors of a state dict, from the members of a file that torch.save() wrote.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "maniera/io/pickle.hpp"
#include "maniera/io/safetensors.hpp"

namespace maniera::io {

/// The bytes of each storage, by its key.
using TorchStorages = std::map<std::string, std::string, std::less<>>;

namespace detail {

inline constexpr std::array<std::string_view, 5> torch_globals{
    "torch\nFloatStorage", "torch\nHalfStorage", "torch\nBFloat16Storage", "torch._utils\n_rebuild_parameter",
    "torch._utils\n_rebuild_tensor_v2"};

/// A tensor's place in a storage, all of which has been checked.
class TorchView {
 public:
  TorchView(const Pickled& saved, const TorchStorages& storages, std::string where)
      : where_(std::move(where)) {
    const bool is_parameter = saved.text == torch_globals[3];
    const Pickled& call = is_parameter ? item(*saved.items[0], 0, Pickled::call) : saved;
    check(call.text == torch_globals.back());
    const Pickled& arguments = *call.items[0];
    const Pickled& id = item(item(arguments, 0, Pickled::persistent), 0, Pickled::tuple);
    const auto type =
        std::ranges::find(torch_globals, item(id, 1, Pickled::global).text) - torch_globals.begin();
    check(item(id, 0, Pickled::string).text == "storage" && type < 3);
    dtype_ = std::array{"F32", "F16", "BF16"}[type];
    width_ = type == 0 ? 4 : 2;
    const auto storage = storages.find(key_ = item(id, 2, Pickled::string).text);
    require(storage != storages.end(), where_, " has no data in the file");
    const Index stored = std::ssize(storage->second) / width_, offset = count(arguments, 1);
    require(count(id, 4) == stored && offset < stored, where_, " is empty, or its data has the wrong size");
    start_ = storage->second.data() + offset * width_;

    const Pickled &extents = item(arguments, 2, Pickled::tuple),
                  &strides = item(arguments, 3, Pickled::tuple);
    check(extents.items.size() == strides.items.size() && std::ssize(extents.items) <= Shape::max_rank);
    for (Index left = stored - 1 - offset; std::size_t(shape_.rank()) < extents.items.size();) {
      const Index extent = count(extents, shape_.rank()),
                  stride = extent > 1 ? count(strides, shape_.rank()) : 0;
      require(extent > 0 && extent <= stored / shape_.size() && (stride == 0 || extent - 1 <= left / stride),
              where_, " is empty, or reaches beyond its data");
      left -= (extent - 1) * stride;
      shape_.append(extent);
      strides_.push_back(stride);
    }
  }

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] Index bytes() const { return shape_.size() * width_; }

  /// The same for tensors that are tied.
  [[nodiscard]] std::string identity() const {
    std::string text = concat(static_cast<const void*>(start_), dtype_, shape_);
    for (const Index stride : strides_) text += concat(' ', stride);
    return text;
  }

  [[nodiscard]] HostTensor read() const {
    RawTensor raw{dtype_, shape_, {}};
    raw.bytes.reserve(bytes());
    append_from(0, start_, raw.bytes);
    return decode(raw, where_);
  }

 private:
  void check(bool condition) const { require(condition, where_, " is malformed"); }

  [[nodiscard]] const Pickled& item(const Pickled& of, std::size_t place, Pickled::Kind kind) const {
    check(place < of.items.size() && of.items[place]->kind == kind);
    return *of.items[place];
  }

  [[nodiscard]] Index count(const Pickled& of, std::size_t place) const {
    const Index number = item(of, place, Pickled::integer).number;
    check(number >= 0);
    return number;
  }

  void append_from(int axis, const char* from, std::string& to) const {
    if (axis == shape_.rank() || (axis + 1 == shape_.rank() && strides_[axis] == 1)) {
      to.append(from, shape_.part(axis, shape_.rank()).size() * width_);
      return;
    }
    for (Index i = 0; i < shape_[axis]; ++i) append_from(axis + 1, from + i * strides_[axis] * width_, to);
  }

  std::string where_, dtype_, key_;
  Index width_ = 0;
  const char* start_ = nullptr;
  Shape shape_;
  std::vector<Index> strides_;
};

/// A checkpoint has the state dict under a key.
inline const Pickled& state_dict_in(const Pickled& root, const std::string& source) {
  require(root.kind == Pickled::dictionary, source, " holds no state_dict()");
  for (const std::string_view key : {"model_state_dict", "state_dict", "model"}) {
    for (std::size_t i = 0; i < root.items.size(); i += 2) {
      if (root.items[i]->text == key && root.items[i + 1]->kind == Pickled::dictionary)
        return *root.items[i + 1];
    }
  }
  return root;  // NOLINT(bugprone-return-const-ref-from-parameter): its caller holds the root.
}

}  // namespace detail

/// Under PyTorch's names and in its shapes. Tensors that are tied are read once: under each later name, the
/// metadata has the first, as safetensors' save_model() does it.
inline Weights parse_torch_tensors(std::string_view pickled, TorchStorages storages,
                                   const std::string& source) {
  const Pickle pickle(pickled, detail::torch_globals, source);
  const std::vector<const Pickled*>& entries = detail::state_dict_in(pickle.root(), source).items;
  Index room = 0;
  for (const auto& [key, bytes] : storages) room += std::ssize(bytes);
  Weights weights{source, {}, {}};
  std::map<std::string, std::string> first_names;
  std::map<std::string, std::map<std::string, detail::TorchView>> by_storage;
  for (std::size_t i = 0; i < entries.size(); i += 2) {
    if (entries[i + 1]->kind != Pickled::call) continue;
    require(entries[i]->kind == Pickled::string && entries[i]->text.size() <= 256, source,
            " has a tensor whose name is no short string");
    const std::string name(entries[i]->text);
    const detail::TorchView view(*entries[i + 1], storages, source + ": " + in_quotes(name));
    if (const auto [first, is_new] = first_names.emplace(view.identity(), name); !is_new) {
      weights.metadata[name] = first->second;
      continue;
    }
    room -= view.bytes();
    require(room >= 0, source, " has tensors that together are larger than its data");
    by_storage[view.key()].emplace(name, view);
  }
  // Each storage goes once it is read, so that the file is in memory only once.
  for (const auto& [key, views] : by_storage) {
    for (const auto& [name, view] : views) weights.tensors[name] = view.read();
    storages.erase(key);
  }
  return weights;
}

}  // namespace maniera::io
