// Writes a graph in ONNX's format. The numbers of the fields are those of onnx.proto.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "maniera/io/protobuf.hpp"
#include "maniera/io/safetensors.hpp"

namespace maniera::onnx {

/// The name of a value in a graph.
using Value = std::string;
using Integers = std::vector<std::int64_t>;

/// An extent of an input or output: a number, or the name of one that the caller chooses.
struct Extent {
  Extent(Index fixed) : size(fixed) {}
  Extent(const char* free) : name(free) {}

  Index size = 0;
  const char* name = nullptr;
};

class Graph {
  using Message = io::detail::MessageWriter;

 public:
  /// As lc0's converter has it. It is the first with LayerNormalization.
  static constexpr int opset = 17;

  struct Attribute {
    Attribute(const char* name, int value) { message.bytes(1, name).integer(3, value).integer(20, 2); }
    Attribute(const char* name, double value) {
      message.bytes(1, name).real(2, static_cast<float>(value)).integer(20, 1);
    }
    Attribute(const char* name, const Integers& values) {
      message.bytes(1, name).integer(20, 7);
      for (const std::int64_t value : values) message.integer(8, value);
    }

    Message message;
  };

  Value input(const char* name, const std::vector<Extent>& shape) {
    graph_.message(11, describe(name, shape));
    return name;
  }

  void output(const char* name, const Value& value, const std::vector<Extent>& shape) {
    graph_.message(1, Message().bytes(1, value).bytes(2, name).bytes(3, name).bytes(4, "Identity"));
    graph_.message(12, describe(name, shape));
  }

  /// `operation` is one of ONNX's operators, and has one result.
  Value node(const char* operation, const std::vector<Value>& inputs,
             const std::vector<Attribute>& attributes = {}) {
    Value result = fresh_name(operation);
    Message message;
    for (const Value& value : inputs) message.bytes(1, value);
    message.bytes(2, result).bytes(3, result).bytes(4, operation);
    for (const Attribute& attribute : attributes) message.message(5, attribute.message);
    graph_.message(1, message);
    return result;
  }

  Value floats(const HostTensor& tensor, std::string_view name = "constant") {
    return constant(name, float_type, tensor.shape, io::bytes_of(tensor.values));
  }
  Value scalar(double value) { return floats({{}, {static_cast<float>(value)}}); }
  Value integers(const Integers& values) {
    return constant("integers", int64_type, {std::ssize(values)}, io::bytes_of(values));
  }

  Value add(const Value& a, const Value& b) { return node("Add", {a, b}); }
  Value times(const Value& a, const Value& b) { return node("Mul", {a, b}); }
  Value times(const Value& a, double factor) { return times(a, scalar(factor)); }
  Value matmul(const Value& a, const Value& b) { return node("MatMul", {a, b}); }
  Value relu(const Value& x) { return node("Relu", {x}); }
  Value softmax(const Value& x) { return node("Softmax", {x}, {{"axis", -1}}); }
  /// An extent of 0 stays as it is, and one of -1 takes the rest.
  Value reshape(const Value& x, const Integers& shape) { return node("Reshape", {x, integers(shape)}); }
  Value transpose(const Value& x, const Integers& order) { return node("Transpose", {x}, {{"perm", order}}); }
  Value slice(const Value& x, Index axis, Index begin, Index end) {
    return node("Slice", {x, integers({begin}), integers({end}), integers({axis})});
  }
  Value gather(const Value& x, int axis, const Integers& places) {
    return node("Gather", {x, integers(places)}, {{"axis", axis}});
  }
  Value concat(const std::vector<Value>& parts, int axis) { return node("Concat", parts, {{"axis", axis}}); }
  Value mean(const Value& x, const Integers& axes, bool keeps_axes = false) {
    return node("ReduceMean", {x}, {{"axes", axes}, {"keepdims", keeps_axes ? 1 : 0}});
  }
  /// The extents [begin, end) of x.
  Value extents(const Value& x, int begin, int end) {
    return node("Shape", {x}, {{"start", begin}, {"end", end}});
  }

  /// The bytes of a file.
  [[nodiscard]] std::string model(std::string_view name, const Metadata& properties) const {
    constexpr int format_of_opset = 8;
    require(graph_.encoded().size() < (std::size_t{1} << 31) - (1 << 20), "ONNX cannot hold 2 GB or more");
    Message file;
    file.integer(1, format_of_opset).bytes(2, "maniera").message(7, Message(graph_).bytes(2, name));
    file.message(8, Message().integer(2, opset));
    for (const auto& [key, value] : properties)
      file.message(14, Message().bytes(1, key).bytes(2, to_utf8(value)));
    return file.encoded();
  }

 private:
  static constexpr int float_type = 1, int64_type = 7;

  Value fresh_name(std::string_view stem) { return maniera::concat('/', stem, '_', ++names_); }

  Value constant(std::string_view stem, int type, const Shape& shape, std::string_view bytes) {
    Value name = fresh_name(stem);
    Message tensor;
    for (const Index extent : shape) tensor.integer(1, extent);
    graph_.message(5, tensor.integer(2, type).bytes(8, name).bytes(9, bytes));
    return name;
  }

  static Message describe(const char* name, const std::vector<Extent>& shape) {
    Message extents;
    for (const Extent& extent : shape)
      extents.message(
          1, extent.name != nullptr ? Message().bytes(2, extent.name) : Message().integer(1, extent.size));
    const Message tensor = Message().integer(1, float_type).message(2, extents);
    return Message().bytes(1, name).message(2, Message().message(1, tensor));
  }

  Message graph_;
  Index names_ = 0;
};

}  // namespace maniera::onnx
