// A board that takes a move by two taps, by dragging or by the keyboard. It knows no rules.
import { element, typed } from "./elements.mjs";

/** @type {Record<string, string>} */
const PIECES = { p: "pawn", n: "knight", b: "bishop", r: "rook", q: "queen", k: "king" };

/** @param {Element | null} target */
const squareOf = (target) => target?.closest("button")?.dataset.square;

/** @returns {Promise<string>} The piece's letter, or nothing if the dialog is dismissed. */
function askPromotion() {
  const dialog = typed("promotion", HTMLDialogElement);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

export class Board {
  #squares = Array.from({ length: 64 }, () => document.createElement("button"));
  /** @type {string[]} */
  #legal = [];
  #chosen = "";
  #onMove;

  /** @param {(move: string) => void} onMove */
  constructor(onMove) {
    this.#onMove = onMove;
    const board = element("board");
    board.replaceChildren(...this.#squares);
    /** @type {string | undefined} */
    let grabbed;
    board.onpointerdown = ({ x, y }) => {
      grabbed = squareOf(document.elementFromPoint(x, y));
      if (grabbed && this.#allows(grabbed)) this.#choose(grabbed);
    };
    board.onpointerup = ({ x, y }) => {
      const square = squareOf(document.elementFromPoint(x, y));
      // On the same square, a click follows.
      if (square !== grabbed) this.#press(square);
    };
    for (const square of this.#squares) square.onclick = () => this.#press(square.dataset.square);
  }

  /** @param {{fen: string, isWhite: boolean, legal: string[], last: string}} view */
  show({ fen, isWhite, legal, last }) {
    const letters = fen.split(" ")[0].replace(/\d/g, (count) => " ".repeat(Number(count))).replaceAll("/", "");
    this.#legal = legal;
    this.#squares.forEach((square, place) => {
      const index = isWhite ? place : 63 - place;
      const [file, rank] = ["abcdefgh"[index % 8], String(8 - (index >> 3))];
      const [name, letter] = [file + rank, letters[index].trim()];
      const colour = letter === letter.toUpperCase() ? "white" : "black";
      square.dataset.square = name;
      square.dataset.edge = (place >= 56 ? file : "") + (place % 8 === 0 ? rank : "");
      square.setAttribute("aria-label", letter ? `${name}, ${colour} ${PIECES[letter.toLowerCase()]}` : name);
      square.className = (index + (index >> 3)) % 2 === 1 ? "dark" : "";
      square.classList.toggle("last", last.includes(name));
      square.classList.toggle("movable", this.#allows(name));
      square.innerHTML = letter && `<svg viewBox="0 0 100 100" class="${colour}"><use href="#piece-${letter.toUpperCase()}"/></svg>`;
    });
    this.#choose("");
  }

  /** Whether a legal move begins so: with a square, or with two. @param {string} start */
  #allows(start) {
    return this.#legal.some((move) => move.startsWith(start));
  }

  /** @param {string} from */
  #choose(from = "") {
    this.#chosen = from;
    for (const square of this.#squares) {
      const isTarget = from !== "" && this.#allows(from + square.dataset.square);
      square.classList.toggle("chosen", square.dataset.square === from);
      square.classList.toggle("target", isTarget);
    }
  }

  /** @param {string | undefined} square */
  async #press(square) {
    if (square === undefined) return;
    const step = this.#chosen + square;
    const moves = this.#legal.filter((move) => move.slice(0, 4) === step);
    if (moves.length === 0) return this.#choose(this.#allows(square) ? square : "");
    const move = moves.length === 1 ? step : step + (await askPromotion());
    if (this.#legal.includes(move)) this.#onMove(move);
  }
}
