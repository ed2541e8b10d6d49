// Fine-tunes off the page's thread. The page stops it by ending it.
import { start } from "../maniera.mjs";

/** @typedef {{wasm: BufferSource, games: File[], base: File, player?: string}} Job */
/** @typedef {Awaited<ReturnType<import("../maniera.mjs").Maniera["finetune"]>>} Result */
/** @typedef {{progress?: import("../call.mjs").Progress, note?: string, result?: Result, problem?: string}} News */

/** @param {News} news */
const send = (news) => postMessage(news);

onmessage = async (/** @type {MessageEvent<Job>} */ { data: { wasm, games, base, player } }) => {
  try {
    const maniera = await start(wasm);
    const result = await maniera.finetune(games, base, {
      player,
      onProgress: (progress) => send({ progress }),
      onNote: (note) => send({ note }),
    });
    send({ result });
  } catch (error) {
    send({ problem: error instanceof Error ? error.message : String(error) });
  }
};
