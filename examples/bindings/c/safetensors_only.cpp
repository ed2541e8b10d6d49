// How libmaniera_inference opens a model. libmaniera has files.cpp and memory.cpp in its place.
#include "boundary.hpp"
#include "maniera/io/safetensors.hpp"

using namespace maniera;

namespace {

template <class Read>
Weights whole_model(std::string_view start, const std::string& name, Read read) {
  const char* const advice = "; libmaniera_inference reads only what `maniera export` saves as .safetensors";
  require(io::detail::looks_like_safetensors(start), name, " is not a safetensors file", advice);
  Weights model = read();
  require(model.text("kind") != "adapter", name, " is an adapter", advice);
  return model;
}

}  // namespace

maniera_status maniera_model_load(const char* path, const maniera_options* options, maniera_model** model) {
  return c::give_model(model, options, [path](const OnNote&) {
    io::InputFile file(c::text(path, "path"));
    return whole_model(file.peek(9), file.name(), [&] { return io::load_safetensors(path); });
  });
}

maniera_status maniera_model_load_memory(const maniera_bytes* file, const maniera_options* options,
                                         maniera_model** model) {
  return c::give_model(model, options, [file](const OnNote&) {
    const c::Bytes bytes(c::needed(file, "file"), "the model");
    return whole_model(bytes.content, bytes.name,
                       [&] { return io::parse_safetensors(bytes.content, bytes.name); });
  });
}
