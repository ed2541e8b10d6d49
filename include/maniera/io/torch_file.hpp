// PyTorch's .pt files, which are zip archives. Links libzip.
#pragma once

#include <optional>
#include <string>

#include "maniera/io/torch_tensors.hpp"
#include "maniera/io/zip.hpp"

namespace maniera::io {

struct TorchMembers {
  std::string pickle;
  TorchStorages storages;
};

/// No more than `limit` bytes are unpacked.
inline TorchMembers read_torch_members(Stream& stream, std::size_t limit) {
  const std::string& source = stream.name();
  std::optional<std::string> pickled;
  TorchStorages storages;
  ZipArchive(stream).for_each_file([&](Stream& member, const Path& path) {
    std::string bytes = read_all(member, limit);
    limit -= bytes.size();
    if (path.parent_path().filename() == "data" && path.parent_path().has_parent_path()) {
      storages[path.filename().string()] = std::move(bytes);
    } else if (path.filename() == "data.pkl") {
      require(!pickled, source, " has more than one data.pkl");
      pickled = std::move(bytes);
    } else if (path.filename() == "byteorder") {
      require(bytes == "little", source, " has the byte order ", in_quotes(bytes), ", not 'little'");
    }
    return true;
  });
  require(pickled.has_value(), source,
          " is a zip archive without data.pkl, so it is no PyTorch file; unpack it");
  return {std::move(*pickled), std::move(storages)};
}

/// As parse_torch_tensors().
inline Weights read_torch_file(Stream& stream, std::size_t limit) {
  TorchMembers members = read_torch_members(stream, limit);
  return parse_torch_tensors(members.pickle, std::move(members.storages), stream.name());
}

}  // namespace maniera::io
