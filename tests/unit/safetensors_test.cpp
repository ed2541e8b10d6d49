#include "maniera/io/safetensors.hpp"

#include "support/helpers.hpp"

namespace {

Weights sample_weights() {
  return {.metadata = {{"note", "a \"quoted\"\n\\ \xc3\xbc"}},
          .tensors = {{"a", {{2, 2}, {1, -2, 0.1F, 4}}}, {"b", {{1}, {0.1F}}}}};
}

std::string with_header(const std::string& json) {
  return std::string(io::bytes_of(std::vector<std::uint64_t>{json.size()})) + json + std::string(8, '\0');
}

}  // namespace

TEST_CASE("weights round-trip, exactly or in half precision") {
  const TemporaryFolder folder;
  io::save_safetensors(folder.path / "w", sample_weights());
  const Weights loaded = io::load_safetensors(folder.path / "w");
  CHECK(loaded.tensors == sample_weights().tensors);
  CHECK(loaded.text("note") == sample_weights().text("note"));
  io::save_safetensors(folder.path / "w", sample_weights(), io::Precision::half);
  CHECK(io::load_safetensors(folder.path / "w").tensors["a"].values[2] == 0.0999755859375F);
  CHECK(io::load_safetensors(folder.path / "w").tensors["b"].values[0] == 0.1F);
}

TEST_CASE("no cut or changed byte of a file changes what is loaded unnoticed") {
  const TemporaryFolder folder;
  io::save_safetensors(folder.path / "w", sample_weights());
  const std::string bytes = contents(folder.path / "w");
  int unnoticed = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 1;
    for (const std::string& damaged : {changed, bytes.substr(0, i)}) {
      unnoticed += error_of([&] { io::load_safetensors(folder.write("damaged", damaged)); }) == "(no error)";
      unnoticed += error_of([&] { io::parse_safetensors(damaged, "damaged"); }) == "(no error)";
    }
  }
  CHECK(unnoticed == 0);
}

TEST_CASE("weights load from memory as from a file") {
  const TemporaryFolder folder;
  io::save_safetensors(folder.path / "w", sample_weights());
  const std::string bytes = contents(folder.path / "w");
  const Weights parsed = io::parse_safetensors(bytes, "the resource");
  CHECK(parsed.tensors == sample_weights().tensors);
  CHECK_FAILS_WITH(parsed.text("kind"), "the resource lacks");
  CHECK_FAILS_WITH(io::parse_safetensors(bytes + "x", "the resource"), "the resource is damaged");
  CHECK_FAILS_WITH(io::parse_safetensors({}, "the resource"), "not a safetensors file");
}

TEST_CASE("a file over the limit is refused unread") {
  const TemporaryFolder folder;
  const io::Path path = folder.write("w", with_header("{}"));
  resize_file(path, io::largest_tensor_file + 1);  // Sparse, so it takes no room.
  CHECK_FAILS_WITH(io::load_safetensors(path), "larger than the limit of 4 GB");
}

TEST_CASE("a header is checked before it is believed") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& version, const std::string& entry) {
    const std::string json =
        R"({"__metadata__":{"format":"maniera","format_version":")" + version + R"("},"t":{)" + entry + "}}";
    return io::load_safetensors(folder.write("w", with_header(json)));
  };
  CHECK_FAILS_WITH(load("2", ""), "format version 2");
  CHECK_FAILS_WITH(load("1", R"("dtype":"F32","shape":[4611686018427387906,4],"data_offsets":[0,8])"),
                   "larger than the file");
  CHECK_FAILS_WITH(load("1", R"("dtype":"F32","shape":[1],"data_offsets":[0,8])"), "do not fit its shape");
  CHECK_FAILS_WITH(load("1", R"("dtype":"I64","shape":[1],"data_offsets":[0,8])"), "unsupported type 'I64'");
  CHECK_FAILS_WITH(io::load_safetensors(folder.write("w", with_header("{}"))), "not one of maniera's");
}

TEST_CASE("a failed save leaves the old file whole and nothing beside it") {
  const TemporaryFolder folder;
  const io::Path path = folder.write("w", "old");
  Weights broken = sample_weights();
  broken.tensors["b"].values[0] = NAN;
  CHECK_FAILS_WITH(io::save_safetensors(path, broken), "not finite");
  io::OutputFile(path).write("never committed");
  CHECK(contents(path) == "old");
  CHECK(io::list_folder(folder.path).size() == 1);
  CHECK_FAILS_WITH(io::OutputFile(folder.path), "not a regular file");
}
