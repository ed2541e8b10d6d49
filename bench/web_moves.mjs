// The time of a move in WebAssembly, over 20 games of a model against itself.
// usage: node bench/web_moves.mjs MODEL...
import { readFile } from "node:fs/promises";
import { start } from "../build/web/maniera.mjs";

const maniera = await start();
for (const path of process.argv.slice(2)) {
  const model = await maniera.load(await readFile(path));
  const times = [];
  for (let seed = 0; seed < 20; ++seed) {
    const game = model.session({ seed });
    while (!game.state().ending) {
      const begin = performance.now();
      game.play(game.choose());
      times.push(performance.now() - begin);
    }
    game.free();
  }
  const first = times[0];
  times.sort((a, b) => a - b);
  const [median, rare] = [0.5, 0.99].map((share) => times[Math.floor(share * times.length)].toFixed(1));
  console.log(`${path}: median ${median} ms, 99th percentile ${rare} ms, first move ${first.toFixed(1)} ms`);
}
