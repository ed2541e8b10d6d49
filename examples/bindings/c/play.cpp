// Models, predictions and sessions.
#include "boundary.hpp"
#include "maniera/backend/cpu.hpp"
#include "maniera/maia/any_maia.hpp"
#include "maniera/maia/game_session.hpp"
#include "maniera/maia/provenance.hpp"
#include "maniera/maia/ratings.hpp"
#include "spares.hpp"

namespace maniera::c {
namespace {

using Network = AnyMaia<InferenceCpu>;

struct Model {
  using Handle = maniera_model;
  static constexpr const char* noun = "model";

  struct Worker {
    explicit Worker(const Model& model)
        : cpu(model.threads, model.precision), predictor(model.network, cpu) {}

    InferenceCpu cpu;
    Predictor<InferenceCpu, Network> predictor;
  };

  Model(const Weights& weights, const Options& options)
      : settings{weights.source, weights.metadata, {}},
        threads(options.threads),
        precision(options.precision),
        network(memory, weights) {
    if (is_official_maia(weights)) settings.metadata["license"] = OfficialMaia::license;
  }

  [[nodiscard]] chess::History history_of(const maniera_position& position) const {
    require(position.fen == nullptr || *position.fen != 0,
            "the FEN is empty; leave it out for the standard start");
    chess::History history = chess::history_of_line(position.fen != nullptr ? position.fen : "",
                                                    position.moves != nullptr ? position.moves : "");
    Ratings::checked(settings, position.rating, position.opponent_rating)
        .assign(history.ratings, history.board().turn);
    return history;
  }

  Weights settings;
  int threads;
  cpu::Precision precision;
  InferenceCpu memory;
  Network network;
  Spares<Worker> workers;
};

struct Session {
  using Handle = maniera_session;
  static constexpr const char* noun = "session";

  Session(std::shared_ptr<Model> of_model, const SessionOptions& options)
      : model(std::move(of_model)), cpu(1, model->precision), game(model->network, cpu, options) {}

  std::shared_ptr<Model> model;
  InferenceCpu cpu;
  GameSession<InferenceCpu, Network> game;
  std::mutex turn;
};

template <class Body>
maniera_status with_game(maniera_session* handle, const Body& body) {
  return guard([&] {
    const std::shared_ptr<Session> session = find<Session>(handle);
    const std::lock_guard lock(session->turn);
    body(session->game);
  });
}

void write(const std::string& from, std::span<char> to) {
  std::ranges::fill(to.subspan(from.copy(to.data(), to.size() - 1)), '\0');
}

void write(const MoveProbability& from, maniera_move& to) {
  write(chess::to_uci(from.move), to.uci);
  to.probability = from.probability();
}

void write(const Prediction& from, maniera_prediction& to) {
  static_assert(chess::MoveList::capacity <= MANIERA_MOST_MOVES);
  to.win = from.wdl[0];
  to.draw = from.wdl[1];
  to.loss = from.wdl[2];
  to.count = from.policy.size();
  for (std::size_t i = 0; i < to.count; ++i) write(from.policy[i], to.moves[i]);
}

}  // namespace

maniera_status give_model(maniera_model** model, const maniera_options* options,
                          const std::function<Weights(const OnNote&)>& open) noexcept {
  return give(model, [&] {
    const Options checked(options);
    const Weights weights = open(checked.listeners.note);
    note_if_edited(weights, checked.listeners.note);
    return std::make_shared<Model>(weights, checked);
  });
}

}  // namespace maniera::c

using namespace maniera;

maniera_status maniera_model_setting(const maniera_model* model, const char* key, const char** value) {
  return c::guard([&] {
    const Metadata& settings = c::find<c::Model>(model)->settings.metadata;
    const auto found = settings.find(c::text(key, "key"));
    c::needed(value, "value") = found != settings.end() ? found->second.c_str() : nullptr;
  });
}

maniera_status maniera_predict(const maniera_model* model, const maniera_position* positions, size_t count,
                               const maniera_listeners* listeners, maniera_prediction* predictions) {
  return c::guard([&] {
    const std::shared_ptr<c::Model> own = c::find<c::Model>(model);
    const std::span asked = c::array(positions, count, "positions");
    const std::span answers = c::array(predictions, count, "predictions");
    const OnProgress progress = c::listeners_of(listeners).progress;
    const auto predict_all = [&](c::Model::Worker& worker) {
      for (Index added = 0, answered = 0; added < std::ssize(asked);) {
        if (const auto error = catch_error([&] { worker.predictor.add(own->history_of(asked[added])); }))
          fail(error->kind, count > 1 ? concat("position ", added, ": ") : "", error->what());
        if (++added < std::ssize(asked) && !worker.predictor.is_full()) continue;
        report(progress, {"predicting", answered, std::ssize(asked)});
        for (const Prediction& prediction : worker.predictor.answer())
          c::write(prediction, answers[answered++]);
      }
    };
    own->workers.use(predict_all, *own);
  });
}

maniera_status maniera_session_start(const maniera_model* model, const maniera_position* start,
                                     double temperature, uint64_t seed, maniera_session** session) {
  return c::give(session, [&] {
    const std::shared_ptr<c::Model> own = c::find<c::Model>(model);
    require(temperature >= 0, "the temperature must be 0 or more, not ", temperature);
    const chess::History history = own->history_of(c::or_defaults(start));
    const chess::Board& first = history[0].board;
    auto made = std::make_shared<c::Session>(
        own, SessionOptions{temperature, seed, chess::to_fen(first), history.ratings});
    for (const chess::Move move : chess::moves_between(chess::History(first), history)) made->game.play(move);
    return made;
  });
}

maniera_status maniera_session_play(maniera_session* session, const char* move) {
  return c::with_game(session, [&](auto& game) { game.play(c::text(move, "move")); });
}

maniera_status maniera_session_undo(maniera_session* session) {
  return c::with_game(session, [](auto& game) { game.undo(); });
}

maniera_status maniera_session_predict(maniera_session* session, maniera_prediction* prediction) {
  return c::with_game(session,
                      [&](auto& game) { c::write(game.predict(), c::needed(prediction, "prediction")); });
}

maniera_status maniera_session_choose(maniera_session* session, maniera_move* move) {
  return c::with_game(session, [&](auto& game) {
    const chess::Move chosen = game.choose();
    c::write(*std::ranges::find(game.predict().policy, chosen, &MoveProbability::move),
             c::needed(move, "move"));
  });
}

maniera_status maniera_session_san(maniera_session* session, const char* move, char* san) {
  return c::with_game(session, [&](auto& game) {
    c::write(chess::to_san(game.board(), chess::move_from_text(game.board(), c::text(move, "move"))),
             c::array(san, MANIERA_MOVE_BYTES, "san"));
  });
}

maniera_status maniera_session_state(maniera_session* session, maniera_state* state) {
  return c::with_game(session, [&](auto& game) {
    const chess::Ending ending = game.ending();
    c::needed(state, "state").ending = ending == chess::Ending::none ? nullptr : name(ending);
    state->plies = game.moves().size();
    c::write(chess::to_fen(game.board()), state->fen);
  });
}
