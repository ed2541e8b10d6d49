// The page's side of fine-tuning.
import source from "built/worker.txt";
import { button, element, input, percent, tell, typed, withText } from "./elements.mjs";

/** @param {import("./worker.mjs").Result} result */
function summary({ player, trainGames, testGames, base, personal, gainInterval: [low, high] }) {
  const interval = Number.isNaN(low)
    ? "That is too few games to tell a gain from chance."
    : `The gain lies between ${(100 * low).toFixed(1)} and ${(100 * high).toFixed(1)} points, with 95% confidence.`;
  return (
    `It learnt from ${trainGames} games of ${player}. In ${testGames} others it guesses ` +
    `${percent(personal.accuracy)} of their moves after the opening, where the base guesses ${percent(base.accuracy)}. ${interval}`
  );
}

export class Tuning {
  /** @type {File[]} */
  #games = [];
  /** @type {Worker | undefined} */
  #worker;
  #script = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  #wasm;
  #base;
  #onTuned;

  /** @param {BufferSource} wasm @param {() => File} base @param {(model: File, player: string) => void} onTuned */
  constructor(wasm, base, onTuned) {
    this.#wasm = wasm;
    this.#base = base;
    this.#onTuned = onTuned;
    button("tune").onclick = () => this.start(this.#games);
    button("cancel").onclick = () => this.#stop("Stopped.");
  }

  /** @param {File[]} games */
  start(games) {
    if (this.#worker) return tell("A model is being fine-tuned. Stop that first.");
    tell();
    this.#games = games;
    this.#worker = new Worker(this.#script);
    this.#worker.onmessage = ({ data }) => this.#hear(data);
    this.#worker.onerror = ({ message }) => this.#hear({ problem: message ?? "the browser ended the worker" });
    const player = input("player").value.trim() || undefined;
    this.#worker.postMessage({ wasm: this.#wasm, games, base: this.#base(), player });
    element("notes").replaceChildren();
    element("progress").removeAttribute("value");
    this.#show("Reading the games…");
  }

  /** @param {string} text */
  #show(text) {
    element("stage").textContent = text;
    element("progress").hidden = button("cancel").hidden = !this.#worker;
    button("tune").disabled = Boolean(this.#worker);
  }

  /** @param {string} text */
  #stop(text) {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#show(text);
  }

  /** @param {import("./worker.mjs").News} news */
  #hear({ progress, note, result, problem }) {
    if (note !== undefined) element("notes").append(withText("li", note));
    if (progress && progress.total > 0) {
      typed("progress", HTMLProgressElement).value = progress.done / progress.total;
      this.#show(`Now ${progress.stage}: ${progress.done} of ${progress.total}.`);
    }
    if (problem !== undefined) {
      this.#stop("");
      tell(problem);
    }
    if (!result) return;
    this.#stop(summary(result));
    const model = new File([result.model], `${result.player}.safetensors`);
    const link = typed("save", HTMLAnchorElement);
    URL.revokeObjectURL(link.href);
    Object.assign(link, { href: URL.createObjectURL(model), download: model.name, hidden: false });
    this.#onTuned(model, result.player);
  }
}
