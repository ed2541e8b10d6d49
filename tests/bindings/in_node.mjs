// Runs the ES module on the files that test_web.py names, and prints what it finds as JSON.
import { readFile, writeFile } from "node:fs/promises";
import { start } from "./maniera.mjs";

const [job, ...paths] = process.argv.slice(2);
const [first, ...files] = await Promise.all(paths.map((path) => readFile(path)));
const maniera = await start();
const outcome = async (action) => {
  try {
    return await action();
  } catch (error) {
    return `${error.kind ?? error.name}: ${error.message}`;
  }
};

const jobs = {
  async predict() {
    const model = await maniera.load(first);
    return JSON.parse(files[0]).map((position) => model.predict(position));
  },

  async finetune() {
    const results = [];
    for (const games of files) {
      const options = { steps: 20, batchSize: 32, player: process.env.PLAYER, onNote() {} };
      const result = await outcome(() => maniera.finetune(games, first, options));
      if (result.model) await writeFile("me.safetensors", result.model);
      results.push(result.model ? { ...result, model: undefined } : result);
    }
    return results;
  },

  async misuse() {
    const [model, freed] = [await maniera.load(first), await maniera.load(first)];
    freed.free();
    freed.free();
    const stop = ({ stage }) => {
      if (stage === "training") throw new RangeError("enough");
    };
    const actions = [
      () => maniera.load(first.subarray(0, 500)),
      () => maniera.load("model.safetensors"),
      () => maniera.load(files[0]),
      () => freed.predict(),
      () => model.predict({ moves: ["e5"] }),
      () => model.predict({ move: "e4" }),
      () => model.predict({ rating: "1500" }),
      () => maniera.finetune(files[0], first, { onProgress: stop, onNote() {} }),
      () => Object.keys(model.predict().policy).length,
    ];
    const results = [];
    for (const action of actions) results.push(await outcome(action));
    return results;
  },
};
console.log(JSON.stringify(await jobs[job]()));
