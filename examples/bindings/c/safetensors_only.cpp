// How libmaniera_inference opens a model. libmaniera has files.cpp and memory.cpp in its place.
#include "boundary.hpp"
#include "maniera/io/safetensors.hpp"

using namespace maniera;

maniera_status maniera_model_load(const char* path, const maniera_options* options, maniera_model** model) {
  return c::give_model(model, options,
                       [path](const OnNote&) { return io::load_safetensors(c::text(path, "path")); });
}

maniera_status maniera_model_load_memory(const maniera_bytes* file, const maniera_options* options,
                                         maniera_model** model) {
  return c::give_model(model, options, [file](const OnNote&) {
    const c::Bytes bytes(c::needed(file, "file"), "the model");
    return io::parse_safetensors(bytes.content, bytes.name);
  });
}
