// One game against the model, and what the page shows of it.
import { Board } from "./board.mjs";
import { button, element, input, percent, withText } from "./elements.mjs";

/** @typedef {import("../maniera.mjs").Model} Model */
/** @typedef {import("../maniera.mjs").Session} Session */
/** @typedef {{move: string, san: string, share: number}} Odds */

/** So that the eye can tell the answer from its own move. */
const PAUSE_MS = 250;

/** @param {string} id @param {Odds[]} odds @param {string} [played] */
function showOdds(id, odds, played) {
  const rows = odds.map(({ move, san, share }) => {
    const row = document.createElement("li");
    row.append(withText("span", san), withText("span", percent(share)));
    row.style.setProperty("--share", percent(share));
    row.classList.toggle("played", move === played);
    return row;
  });
  element(id).replaceChildren(...rows);
}

export class Game {
  /** @type {{move: string, san: string, odds: Odds[]}[]} */
  #plies = [];
  #board = new Board((move) => this.#play(move));
  #isWhite = true;
  #timer = 0;
  #model;
  /** @type {Session | undefined} */
  #session;

  /** The model takes over an `earlier` game, so that no moves are lost. @param {Model} model @param {Game} [earlier] */
  constructor(model, earlier) {
    this.#model = model;
    input("rating").value = model.setting("rating") ?? "1500";
    element("rating-row").hidden = model.setting("kind") !== "maia3";
    button("as-white").onclick = () => this.#start(true);
    button("as-black").onclick = () => this.#start(false);
    button("undo").onclick = () => this.#takeBack();
    input("likeliest").onchange = input("rating").onchange = () => this.#resume();
    if (earlier) [this.#plies, this.#isWhite] = [earlier.#plies, earlier.#isWhite];
    this.#resume();
  }

  end() {
    clearTimeout(this.#timer);
    this.#session?.free();
    this.#model.free();
  }

  get #isYourMove() {
    return (this.#plies.length % 2 === 0) === this.#isWhite;
  }

  /** @param {boolean} isWhite */
  #start(isWhite) {
    this.#isWhite = isWhite;
    this.#plies = [];
    this.#resume();
  }

  #takeBack() {
    this.#plies.splice(this.#isYourMove ? -2 : -1);
    this.#resume();
  }

  /** A new session at the moves so far, with the settings as they are now. */
  #resume() {
    const typed = Math.min(Math.max(Math.round(Number(input("rating").value)) || 1500, 1), 5000);
    input("rating").value = String(typed);
    const rating = element("rating-row").hidden ? 0 : typed;
    const session = this.#model.session({
      moves: this.#plies.map(({ move }) => move),
      temperature: input("likeliest").checked ? 0 : 1,
      seed: Math.floor(Math.random() * 2 ** 32),
      rating,
      opponentRating: rating,
    });
    this.#session?.free();
    this.#session = session;
    this.#goOn(session);
  }

  /** The five likeliest; a rarer move that is played takes the last place. @param {Session} session @param {string} [played] */
  #odds(session, played) {
    const ranked = Object.entries(session.predict().policy);
    const shown = ranked.filter(([move], place) => place < 5 || move === played);
    if (shown.length > 5) shown.splice(4, 1);
    return shown.map(([move, share]) => ({ move, san: session.san(move), share }));
  }

  /** @param {string} move */
  #play(move) {
    const session = this.#session;
    if (!session) return;
    this.#plies.push({ move, san: session.san(move), odds: this.#odds(session, move) });
    session.play(move);
    this.#goOn(session);
  }

  /** @param {Session} session */
  #goOn(session) {
    const { fen, ending } = session.state();
    const waitsForYou = this.#isYourMove && !ending;
    const [last, its] = [this.#plies.at(-1), this.#plies.at(this.#isYourMove ? -1 : -2)];
    const legal = waitsForYou ? Object.keys(session.predict().policy) : [];
    this.#board.show({ fen, isWhite: this.#isWhite, legal, last: last?.move ?? "" });
    showOdds("weighed", its?.odds ?? [], its?.move);
    showOdds("expected", waitsForYou ? this.#odds(session) : []);
    element("moves").textContent = this.#plies.map(({ san }, ply) => (ply % 2 ? san : `${ply / 2 + 1}.\u00a0${san}`)).join(" ");
    element("status").textContent = this.#status(ending, last?.san);
    button("undo").disabled = this.#plies.length < (this.#isWhite ? 1 : 2);
    clearTimeout(this.#timer);
    if (!ending && !waitsForYou) this.#timer = setTimeout(() => this.#play(session.choose()), PAUSE_MS);
  }

  /** @param {string | null} ending @param {string} [last] */
  #status(ending, last) {
    if (ending === "checkmate") return `Checkmate. You ${this.#isYourMove ? "lose" : "win"}.`;
    if (ending) return `Draw by ${ending}.`;
    return this.#isYourMove ? `${last ? `It played ${last}. ` : ""}Your move.` : "Its move.";
  }
}
