// Reads gzip, zstd and bzip2, told by content, and writes gzip. Links their libraries, unless
// MANIERA_NO_ARCHIVES is defined: such files and zip archives are then refused by name.
#pragma once

#if !defined(MANIERA_NO_ARCHIVES)
#include <bzlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "maniera/io/file.hpp"

namespace maniera::io {

namespace detail {

#if !defined(MANIERA_NO_ARCHIVES)
/// One call of a decoder.
struct Decoded {
  std::size_t consumed;
  std::size_t produced;
  bool frame_ended;
  const char* problem;
};

class GzipCodec {
 public:
  static constexpr const char* name = "gzip";

  GzipCodec() { require(inflateInit2(&state_, 16 + MAX_WBITS) == Z_OK, "out of memory for gzip"); }
  GzipCodec(const GzipCodec&) = delete;
  GzipCodec& operator=(const GzipCodec&) = delete;
  ~GzipCodec() { inflateEnd(&state_); }

  Decoded decode(std::span<char> input, std::span<char> output) {
    state_.next_in = reinterpret_cast<Bytef*>(input.data());
    state_.avail_in = static_cast<uInt>(input.size());
    state_.next_out = reinterpret_cast<Bytef*>(output.data());
    state_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&state_, Z_NO_FLUSH);
    Decoded decoded{input.size() - state_.avail_in, output.size() - state_.avail_out, status == Z_STREAM_END,
                    nullptr};
    if (status == Z_STREAM_END) {
      inflateReset(&state_);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      decoded.problem = state_.msg != nullptr ? state_.msg : zError(status);
    }
    return decoded;
  }

 private:
  z_stream state_{};
};

class ZstdCodec {
 public:
  static constexpr const char* name = "zstd";

  ZstdCodec() {
    require(state_ != nullptr, "out of memory for zstd");
    // Lichess's monthly dumps may use a longer window than zstd accepts by default.
    ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  Decoded decode(std::span<char> input, std::span<char> output) {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const std::size_t status = ZSTD_decompressStream(state_.get(), &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
      fail(ErrorKind::memory,
           "out of memory for a zstd window, which may be up to 2 GB; compress without long mode");
    return {in.pos, out.pos, status == 0, ZSTD_isError(status) != 0 ? ZSTD_getErrorName(status) : nullptr};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Bzip2Codec {
 public:
  static constexpr const char* name = "bzip2";

  Bzip2Codec() { begin(); }
  Bzip2Codec(const Bzip2Codec&) = delete;
  Bzip2Codec& operator=(const Bzip2Codec&) = delete;
  ~Bzip2Codec() { BZ2_bzDecompressEnd(&state_); }

  Decoded decode(std::span<char> input, std::span<char> output) {
    state_.next_in = input.data();
    state_.avail_in = static_cast<unsigned>(input.size());
    state_.next_out = output.data();
    state_.avail_out = static_cast<unsigned>(output.size());
    const int status = BZ2_bzDecompress(&state_);
    const Decoded decoded{input.size() - state_.avail_in, output.size() - state_.avail_out,
                          status == BZ_STREAM_END, status < 0 ? "its data is invalid" : nullptr};
    if (decoded.frame_ended) {
      BZ2_bzDecompressEnd(&state_);
      begin();
    }
    return decoded;
  }

 private:
  void begin() { require(BZ2_bzDecompressInit(&state_, 0, 0) == BZ_OK, "out of memory for bzip2"); }

  bz_stream state_{};
};

/// Reads frame after frame. A file that ends inside one is an error, never a shorter file.
template <class Codec>
class Decompressor final : public Stream {
 public:
  explicit Decompressor(Stream& packed) : Stream(packed.name()), packed_(packed) {}

 private:
  std::size_t read_some(std::span<char> buffer) override {
    while (true) {
      if (pending_.empty()) pending_ = std::span(input_).first(packed_.read(input_));
      const bool exhausted = pending_.empty();
      // Tapes and some servers pad a file with zeros, and scripts add a line break. No frame starts so.
      if (between_frames_ && !exhausted && (pending_[0] == 0 || pending_[0] == '\n' || pending_[0] == '\r')) {
        pending_ = pending_.subspan(1);
        continue;
      }
      if (exhausted && between_frames_) return 0;
      const Decoded decoded = codec_.decode(pending_, buffer);
      if (decoded.problem != nullptr) fail(name(), " is damaged: ", Codec::name, " says ", decoded.problem);
      pending_ = pending_.subspan(decoded.consumed);
      between_frames_ = decoded.frame_ended;
      if (decoded.produced > 0) return decoded.produced;
      require(!exhausted || between_frames_, name(), " is truncated: its ", Codec::name, " data ends early");
    }
  }

  Stream& packed_;
  Codec codec_;
  std::vector<char> input_ = std::vector<char>(1 << 16);
  std::span<char> pending_;
  bool between_frames_ = false;
};

template <class Codec>
std::unique_ptr<Stream> unpack(Stream& packed) {
  return std::make_unique<Decompressor<Codec>>(packed);
}
#else
struct GzipCodec {
  static constexpr const char* name = "gzip";
};
struct ZstdCodec {
  static constexpr const char* name = "zstd";
};
struct Bzip2Codec {
  static constexpr const char* name = "bzip2";
};

template <class Codec>
std::unique_ptr<Stream> unpack(Stream& packed) {
  fail(packed.name(), " is packed with ", Codec::name, ", which this build does not read; unpack it");
}
#endif

/// A file cut within its signature is still that kind of file.
inline bool has_signature(Stream& stream, std::string_view signature) {
  const std::string_view start = stream.peek(signature.size());
  return !start.empty() && signature.starts_with(start);
}

}  // namespace detail

/// What `packed` holds, or null if it is not compressed. `packed` must outlive the result.
inline std::unique_ptr<Stream> decompressor_for(Stream& packed) {
  using namespace detail;
  if (has_signature(packed, "\x1f\x8b")) return unpack<GzipCodec>(packed);
  if (has_signature(packed, "BZh")) return unpack<Bzip2Codec>(packed);
  const std::string_view magic = packed.peek(4);
  const bool skippable_frame =
      magic.size() == 4 && (magic[0] & 0xf0) == 0x50 && magic.ends_with("\x2a\x4d\x18");
  if (skippable_frame || has_signature(packed, "\x28\xb5\x2f\xfd")) return unpack<ZstdCodec>(packed);
  return nullptr;
}

/// The limit holds both before and after decompression.
inline std::string read_decompressed(Stream& stream, std::size_t limit) {
  std::string bytes = read_all(stream, limit);
  MemoryStream packed(bytes, stream.name());
  const std::unique_ptr<Stream> unpacked = decompressor_for(packed);
  return unpacked ? read_all(*unpacked, limit) : std::move(bytes);
}

/// Without a name or a time, so the same bytes give the same file.
inline std::string gzip([[maybe_unused]] std::string bytes) {
#if defined(MANIERA_NO_ARCHIVES)
  fail("this build does not write gzip");
#else
  require(bytes.size() < std::size_t{1} << 31, "cannot gzip 2 GB or more");
  z_stream state{};
  require(
      deflateInit2(&state, Z_DEFAULT_COMPRESSION, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK,
      "out of memory for gzip");
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> end(&state, deflateEnd);
  std::string packed(deflateBound(&state, static_cast<uLong>(bytes.size())), '\0');
  state.next_in = reinterpret_cast<Bytef*>(bytes.data());
  state.avail_in = static_cast<uInt>(bytes.size());
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = static_cast<uInt>(packed.size());
  require(deflate(&state, Z_FINISH) == Z_STREAM_END, "gzip failed");
  packed.resize(state.total_out);
  return packed;
#endif
}

}  // namespace maniera::io
