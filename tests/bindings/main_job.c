/* The main job in C99: it reads games, cancels and resumes fine-tuning, plays, and identifies. Prints JSON.
 */
#include <maniera.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(status, call)                                                        \
  if ((call) != (status)) {                                                         \
    fprintf(stderr, "line %d: %s; %s\n", __LINE__, #call, maniera_error_message()); \
    exit(1);                                                                        \
  }
#define OK(call) EXPECT(MANIERA_OK, call)

static maniera_bytes content_of(const char* path) {
  enum { most = 1 << 23 };
  FILE* file = fopen(path, "rb");
  void* data = malloc(most);
  const maniera_bytes bytes = {data, fread(data, 1, most, file), path};
  fclose(file);
  return bytes;
}

static int stop_at_step(void* step, const maniera_progress* now) {
  return strcmp(now->stage, "training") == 0 && now->done >= *(double*)step;
}

static void print_note(void* user, const char* line) {
  (void)user;
  fprintf(stderr, "%s\n", line);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const char *pgn = argv[1], *base = argv[2], *candidates = argv[3];
  double step = 10;
  maniera_options options = {1, NULL, {stop_at_step, print_note, &step}};
  maniera_recipe recipe = {0};
  maniera_report report, in_memory;
  maniera_games *games, *same_games;
  recipe.steps = 40;

  OK(maniera_games_read(&pgn, 1, NULL, &options.listeners, &games));
  EXPECT(MANIERA_ERROR_CANCELLED,
         maniera_finetune(games, base, "me.safetensors", &recipe, &options, &report));
  step = 1e9;
  recipe.resumes = 1;
  OK(maniera_finetune(games, base, "me.safetensors", &recipe, &options, &report));

  maniera_bytes text = content_of(pgn), start = content_of(base), tuned;
  maniera_buffer* buffer;
  maniera_model *model, *twin;
  recipe.resumes = 0;
  OK(maniera_games_read_memory(&text, 1, "SIM", NULL, &same_games));
  OK(maniera_finetune_memory(same_games, &start, &recipe, &options, &in_memory, &buffer));
  OK(maniera_buffer_bytes(buffer, &tuned));
  OK(maniera_model_load_memory(&tuned, NULL, &twin));
  OK(maniera_model_load("me.safetensors", NULL, &model));

  static maniera_prediction one, other;
  const maniera_position position = {NULL, "1. e4 e5", 0, 0};
  OK(maniera_predict(model, &position, 1, NULL, &one));
  OK(maniera_predict(twin, &position, 1, NULL, &other));
  EXPECT(1, one.moves[0].probability == other.moves[0].probability &&
                report.personal.nll == in_memory.personal.nll);
  printf("{\"nll\": [%.9f, %.9f], \"policy\": {", report.base.nll, report.personal.nll);
  for (size_t i = 0; i < one.count; ++i)
    printf("%s\"%s\": %.9f", i > 0 ? ", " : "", one.moves[i].uci, one.moves[i].probability);

  maniera_session* session;
  maniera_state state;
  maniera_move move;
  char san[MANIERA_MOVE_BYTES];
  OK(maniera_session_start(model, &position, 1, 7, &session));
  OK(maniera_free(model)); /* The session keeps what it needs. */
  printf("}, \"game\": \"e4 e5");
  while (maniera_session_state(session, &state) == MANIERA_OK && state.ending == NULL) {
    OK(maniera_session_choose(session, &move));
    OK(maniera_session_san(session, move.uci, san));
    OK(maniera_session_play(session, san));
    printf(" %s", san);
  }
  printf("\", \"fen\": \"%s\", \"ending\": \"%s\", \"style\": [", state.fen, state.ending);

  maniera_encoder* encoder;
  float vector[256];
  size_t width;
  OK(maniera_encoder_load(NULL, NULL, &encoder));
  OK(maniera_encoder_width(encoder, &width));
  EXPECT(MANIERA_ERROR_MISUSE, maniera_style_vector(encoder, games, 0, NULL, vector, width - 1));
  OK(maniera_style_vector(encoder, games, 0, NULL, vector, 256));
  for (size_t i = 0; i < width; ++i) printf("%s%.9f", i > 0 ? ", " : "", vector[i]);

  maniera_ranking* ranking;
  maniera_identification found;
  OK(maniera_identify(games, candidates, NULL, -1, NULL, &ranking));
  OK(maniera_ranking_read(ranking, &found));
  printf("], \"first\": \"%s\", \"score\": %.9f}\n", found.matches[0].player, found.matches[0].score);

  void* handles[] = {games, same_games, buffer, twin, session, encoder, ranking};
  for (size_t i = 0; i < sizeof handles / sizeof *handles; ++i) OK(maniera_free(handles[i]));
  free((void*)text.data);
  free((void*)start.data);
  return 0;
}
