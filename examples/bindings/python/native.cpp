// maniera._native: the C interface with Python's types, without the GIL, and open to Ctrl-C.
#include <maniera.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace nb = nanobind;

namespace {

/// Names and paths need not be UTF-8.
nb::object string_of(const char* text) {
  if (text == nullptr) return nb::none();
  return nb::steal(PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace"));
}

using Text = std::optional<nb::bytes>;

/// It refuses bytes with a NUL, which C would cut short.
const char* text_of(const nb::bytes& given) {
  char* text = nullptr;
  if (PyBytes_AsStringAndSize(given.ptr(), &text, nullptr) != 0) throw nb::python_error();
  return text;
}

const char* text_of(const Text& given) { return given ? text_of(*given) : nullptr; }

void check(maniera_status status, const std::string& where = "") {
  if (status == MANIERA_OK) return;
  const nb::object message = string_of((where + maniera_error_message()).c_str());
  const nb::object error = nb::module_::import_("maniera._errors").attr("error_of")(status, message);
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

/// Python ends a daemon thread that wants the GIL at exit by unwinding it, which C's frames do not survive.
/// Such a thread sleeps here instead, until the process has ended.
template <class Action>
void or_sleep_at_exit(const Action& action) {
  struct Sleeper {
    ~Sleeper() {
      while (is_unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool is_unwinding = true;
  } sleeper;
  action();
  sleeper.is_unwinding = false;
}

/// Runs calls of the library without the GIL. An exception of a listener or a signal's handler cancels.
class Job {
 public:
  explicit Job(nb::handle progress = nb::none()) : progress_(progress) {}

  template <class Call>
  maniera_status attempt(const Call& call) {
    thread_ = PyEval_SaveThread();
    const maniera_status status = call();
    // The library says where a cancelled run has saved itself.
    if (status == MANIERA_ERROR_CANCELLED && is_training_) note(this, maniera_error_message());
    or_sleep_at_exit([&] { PyEval_RestoreThread(thread_); });
    if (thrown_) std::rethrow_exception(thrown_);
    return status;
  }

  template <class Call>
  void run(const Call& call) {
    check(attempt(call));
  }

  maniera_listeners listeners{progress, note, this};

 private:
  using Clock = std::chrono::steady_clock;

  template <class Action>
  void with_gil(const Action& action) {
    or_sleep_at_exit([&] {
      PyEval_RestoreThread(thread_);
      try {
        action();
      } catch (const std::exception&) {
        if (!thrown_) thrown_ = std::current_exception();
      }
      PyEval_SaveThread();
    });
  }

  static int progress(void* user, const maniera_progress* now) {
    Job& job = *static_cast<Job*>(user);
    job.is_training_ = std::string_view(now->stage) == "training";
    // Taking the GIL from a busy thread costs milliseconds, so signals alone are looked for only now and
    // then.
    if (!job.thrown_ &&
        (!job.progress_.is_none() || Clock::now() - job.looked_ > std::chrono::milliseconds(50))) {
      job.with_gil([&] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (!job.progress_.is_none()) job.progress_(now->stage, now->done, now->total, now->loss);
      });
      job.looked_ = Clock::now();
    }
    return job.thrown_ ? 1 : 0;
  }

  static void note(void* user, const char* line) {
    static_cast<Job*>(user)->with_gil(
        [&] { nb::module_::import_("maniera._errors").attr("note")(string_of(line)); });
  }

  nb::handle progress_;
  PyThreadState* thread_ = nullptr;
  std::exception_ptr thrown_;
  Clock::time_point looked_ = Clock::now();
  bool is_training_ = false;
};

template <class T>
struct Owned {
  Owned() = default;
  Owned(Owned&& other) noexcept : handle(std::exchange(other.handle, nullptr)) {}
  ~Owned() { maniera_free(handle); }

  T* handle = nullptr;
};

using Model = Owned<maniera_model>;
using Session = Owned<maniera_session>;
using Games = Owned<maniera_games>;
using Position = std::tuple<Text, Text, int, int>;
using Recipe = std::tuple<int, int, double, std::uint64_t, bool, bool>;

maniera_position position_of(const Position& given) {
  const auto& [fen, moves, rating, opponent_rating] = given;
  return {text_of(fen), text_of(moves), rating, opponent_rating};
}

template <class T>
auto array_of(std::vector<T> values) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* own) noexcept { delete static_cast<std::vector<T>*>(own); });
  return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

/// Predictions, one after another.
struct Columns {
  void add(const maniera_prediction& prediction) {
    wdl.insert(wdl.end(), {prediction.win, prediction.draw, prediction.loss});
    for (std::size_t i = 0; i < prediction.count; ++i) {
      // NumPy's U5.
      moves.insert(moves.end(), prediction.moves[i].uci, prediction.moves[i].uci + 5);
      probabilities.push_back(prediction.moves[i].probability);
    }
    offsets.push_back(std::ssize(probabilities));
  }

  nb::tuple arrays() {
    return nb::make_tuple(array_of(std::move(moves)), array_of(std::move(probabilities)),
                          array_of(std::move(offsets)), array_of(std::move(wdl)));
  }

  std::vector<std::uint32_t> moves;
  std::vector<double> probabilities, wdl;
  std::vector<std::int64_t> offsets{0};
};

nb::tuple predict(const Model& model, const std::vector<Position>& given) {
  std::vector<maniera_position> positions(given.size());
  std::ranges::transform(given, positions.begin(), position_of);
  // A prediction has room for any position, so a buffer of a few passes is used again.
  const std::size_t most = std::min<std::size_t>(positions.size(), 960);
  const auto answers = std::make_unique_for_overwrite<maniera_prediction[]>(most);
  Columns columns;
  Job job;
  const auto attempt = [&](std::size_t first, std::size_t count) {
    return job.attempt([&] {
      return maniera_predict(model.handle, &positions[first], count, &job.listeners, answers.get());
    });
  };
  for (std::size_t first = 0; first < positions.size(); first += most) {
    const std::size_t count = std::min(most, positions.size() - first);
    const maniera_status status = attempt(first, count);
    // The library counts from the start of this part, so the position at fault is found again.
    for (std::size_t i = first; status != MANIERA_OK && first > 0 && i < first + count; ++i)
      check(attempt(i, 1), "position " + std::to_string(i) + ": ");
    check(status);
    for (std::size_t i = 0; i < count; ++i) columns.add(answers[i]);
  }
  return columns.arrays();
}

void define_play(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("predict", predict)
      .def("setting",
           [](const Model& model, const nb::bytes& key) {
             const char* value = nullptr;
             check(maniera_model_setting(model.handle, text_of(key), &value));
             return string_of(value);
           })
      .def("session", [](const Model& model, const Position& given, double temperature, std::uint64_t seed) {
        Session session;
        const maniera_position start = position_of(given);
        check(maniera_session_start(model.handle, &start, temperature, seed, &session.handle));
        return session;
      });
  module.def("load", [](const nb::bytes& source, bool is_path, int threads, const nb::bytes& precision) {
    Model model;
    Job job;
    const maniera_options options{threads, text_of(precision), job.listeners};
    const maniera_bytes file{source.c_str(), source.size(), nullptr};
    const char* path = is_path ? text_of(source) : nullptr;
    job.run([&] {
      return is_path ? maniera_model_load(path, &options, &model.handle)
                     : maniera_model_load_memory(&file, &options, &model.handle);
    });
    return model;
  });

  nb::class_<Session>(module, "Session")
      .def("play", [](Session& game,
                      const nb::bytes& move) { check(maniera_session_play(game.handle, text_of(move))); })
      .def("undo", [](Session& game) { check(maniera_session_undo(game.handle)); })
      .def("choose",
           [](Session& game) {
             maniera_move move;
             Job().run([&] { return maniera_session_choose(game.handle, &move); });
             return string_of(move.uci);
           })
      .def("predict",
           [](Session& game) {
             maniera_prediction prediction;
             Job().run([&] { return maniera_session_predict(game.handle, &prediction); });
             Columns columns;
             columns.add(prediction);
             return columns.arrays();
           })
      .def("state", [](Session& game) {
        maniera_state state;
        check(maniera_session_state(game.handle, &state));
        return nb::make_tuple(string_of(state.fen), string_of(state.ending));
      });
}

Games read_games(const std::vector<nb::bytes>& sources, bool are_paths, const Text& player,
                 nb::handle progress) {
  std::vector<const char*> paths;
  std::vector<maniera_bytes> files;
  for (const nb::bytes& source : sources)
    are_paths ? paths.push_back(text_of(source)) : files.push_back({source.c_str(), source.size(), nullptr});
  const char* name = text_of(player);
  Games games;
  Job job(progress);
  job.run([&] {
    return are_paths
               ? maniera_games_read(paths.data(), paths.size(), name, &job.listeners, &games.handle)
               : maniera_games_read_memory(files.data(), files.size(), name, &job.listeners, &games.handle);
  });
  return games;
}

nb::tuple finetune(const Games& games, const Text& base, const nb::bytes& out, const Recipe& given,
                   int threads, const nb::bytes& precision, nb::handle progress) {
  const auto& [steps, batch_size, rate, seed, tests_on_latest, resumes] = given;
  const maniera_recipe recipe{steps, batch_size, rate, seed, tests_on_latest, resumes};
  const char *from = text_of(base), *to = text_of(out);
  Job job(progress);
  const maniera_options options{threads, text_of(precision), job.listeners};
  maniera_report r;
  job.run([&] { return maniera_finetune(games.handle, from, to, &recipe, &options, &r); });
  return nb::make_tuple(
      std::pair(r.base.accuracy, r.base.nll), std::pair(r.personal.accuracy, r.personal.nll),
      std::pair(r.gain_low, r.gain_high),
      std::tuple(r.train_games, r.validation_games, r.test_games, r.test_positions, r.steps));
}

nb::object style_vector(const Games& games, const Text& path, int k, int threads, nb::handle progress) {
  Job job(progress);
  const maniera_options options{threads, nullptr, job.listeners};
  Owned<maniera_encoder> encoder;
  const char* file = text_of(path);
  job.run([&] { return maniera_encoder_load(file, &options, &encoder.handle); });
  std::size_t width = 0;
  check(maniera_encoder_width(encoder.handle, &width));
  std::vector<float> vector(width);
  job.run([&] {
    return maniera_style_vector(encoder.handle, games.handle, k, &job.listeners, vector.data(), width);
  });
  return array_of(std::move(vector));
}

nb::tuple identify(const Games& games, const nb::bytes& candidates, const Text& encoder, int k, int threads,
                   nb::handle progress) {
  Job job(progress);
  const maniera_options options{threads, nullptr, job.listeners};
  const char *among = text_of(candidates), *by = text_of(encoder);
  Owned<maniera_ranking> ranking;
  job.run([&] { return maniera_identify(games.handle, among, by, k, &options, &ranking.handle); });
  maniera_identification found;
  check(maniera_ranking_read(ranking.handle, &found));
  nb::list matches;
  for (const maniera_match* match = found.matches; match != found.matches + found.count; ++match)
    matches.append(nb::make_tuple(string_of(match->player), match->score, match->probability));
  return nb::make_tuple(string_of(found.answer), found.probability_of_none, matches);
}

}  // namespace

NB_MODULE(_native, module) {
  using nb::arg;
  // A daemon thread's objects are alive at exit.
  nb::set_leak_warnings(false);
  module.attr("version") = maniera_version();
  module.def("set_models_folder",
             [](const nb::bytes& folder) { check(maniera_set_models_folder(text_of(folder))); });
  define_play(module);
  nb::class_<Games>(module, "Games").def("describe", [](const Games& games) {
    const char* player = nullptr;
    std::size_t count = 0;
    check(maniera_games_describe(games.handle, &player, &count));
    return nb::make_tuple(string_of(player), count);
  });
  module.def("read_games", read_games, arg(), arg(), arg().none(), arg().none());
  module.def("finetune", finetune, arg(), arg().none(), arg(), arg(), arg(), arg(), arg().none());
  module.def("style_vector", style_vector, arg(), arg().none(), arg(), arg(), arg().none());
  module.def("identify", identify, arg(), arg(), arg().none(), arg(), arg(), arg().none());
}
