// Style vectors and identification.
#include "maniera/backend/cpu.hpp"
#include "maniera/style/identify_player.hpp"
#include "maniera/style/style_vector.hpp"
#include "tuning.hpp"

namespace maniera::c {
namespace {

struct Encoder {
  using Handle = maniera_encoder;
  static constexpr const char* noun = "encoder";

  Encoder(Weights of_encoder, const Options& options)
      : weights(std::move(of_encoder)),
        width(StyleConfig::of(weights).embedding),
        threads(options.threads),
        precision(options.precision) {}

  Weights weights;
  std::size_t width;
  int threads;
  cpu::Precision precision;
};

struct Ranking {
  using Handle = maniera_ranking;
  static constexpr const char* noun = "ranking";

  explicit Ranking(style::NamedIdentification found) : result(std::move(found)) {
    for (const style::Match& match : result.ranking)
      matches.push_back({result.names[match.player].c_str(), match.score, match.probability});
  }

  style::NamedIdentification result;
  std::vector<maniera_match> matches;
};

}  // namespace
}  // namespace maniera::c

using namespace maniera;

maniera_status maniera_encoder_load(const char* path, const maniera_options* options,
                                    maniera_encoder** encoder) {
  return c::give(encoder, [&] {
    return std::make_shared<c::Encoder>(io::load_safetensors(path != nullptr ? path : io::shipped_encoder()),
                                        c::Options(options));
  });
}

maniera_status maniera_encoder_load_memory(const maniera_bytes* file, const maniera_options* options,
                                           maniera_encoder** encoder) {
  return c::give(encoder, [&] {
    const c::Bytes bytes(c::needed(file, "file"), "the encoder");
    return std::make_shared<c::Encoder>(io::parse_safetensors(bytes.content, bytes.name),
                                        c::Options(options));
  });
}

maniera_status maniera_encoder_width(const maniera_encoder* encoder, size_t* width) {
  return c::guard([&] { c::needed(width, "width") = c::find<c::Encoder>(encoder)->width; });
}

maniera_status maniera_style_vector(const maniera_encoder* encoder, const maniera_games* games, int k,
                                    const maniera_listeners* listeners, float* vector, size_t width) {
  return c::guard([&] {
    const std::shared_ptr<c::Encoder> own = c::find<c::Encoder>(encoder);
    precondition(width == own->width, "the encoder's vectors have ", own->width, " values, not ", width);
    require(k >= 0, "k must be 0 or more, not ", k);
    const std::span result = c::array(vector, width, "vector");
    Cpu cpu(own->threads, own->precision);
    std::ranges::copy(style_vector(StyleEncoder(cpu, own->weights), c::find<c::Games>(games)->games, k,
                                   c::listeners_of(listeners).progress),
                      result.begin());
  });
}

maniera_status maniera_identify(const maniera_games* games, const char* candidates, const char* encoder,
                                int k, const maniera_options* options, maniera_ranking** ranking) {
  return c::give(ranking, [&] {
    require(k >= -1, "k must be 0 or more, not ", k);
    style::IdentifyOptions job;
    if (encoder != nullptr) job.encoder = encoder;
    if (k >= 0) job.k = k;
    const c::Options checked(options);
    Cpu cpu(checked.threads, checked.precision);
    return std::make_shared<c::Ranking>(style::identify_player(
        cpu, *c::find<c::Games>(games), c::text(candidates, "candidates"), job, checked.listeners));
  });
}

maniera_status maniera_ranking_read(const maniera_ranking* ranking, maniera_identification* identification) {
  return c::guard([&] {
    const std::shared_ptr<c::Ranking> own = c::find<c::Ranking>(ranking);
    c::needed(identification, "identification") = {own->result.found() ? own->matches[0].player : nullptr,
                                                   own->result.probability_of_none, own->matches.data(),
                                                   own->matches.size()};
  });
}
