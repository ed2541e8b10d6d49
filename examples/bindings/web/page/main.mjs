// The page: which model plays, and where a dropped file goes.
import wasm from "built/maniera.wasm";
import { start } from "../maniera.mjs";
import { element, input, tell } from "./elements.mjs";
import { Game } from "./game.mjs";
import { Tuning } from "./tuning.mjs";

// Games come under all kinds of names, and models under few.
const MODEL = /\.(safetensors|pb|pth?|onnx)\b/i;

addEventListener("error", ({ error }) => tell(error));
addEventListener("unhandledrejection", ({ reason }) => tell(reason));

element("problem").onclick = () => tell();

const maniera = await start(wasm);
element("pictures").innerHTML = maniera.piecePictures();
/** @type {Game | undefined} */
let game;

/** A file that is no model leaves the game as it is. @param {File} file @param {string} name */
async function face(file, name) {
  const model = await maniera.load(file);
  model.predict();
  tell();
  game?.end();
  game = new Game(model, game);
  element("name").textContent = name;
  document.title = `Play against ${name}`;
  const license = model.setting("license");
  element("license").textContent = license ? `This model is under the licence ${license}.` : "";
}

function modelInside() {
  const letters = atob(element("model").textContent ?? "");
  const bytes = new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
  return new File([bytes], "the model in this page");
}

/** Each player's model starts from this, and not from the last player's. */
let base = modelInside();
const tuning = new Tuning(wasm, () => base, face);

/** @param {File[]} files */
async function takeModel([file, ...others]) {
  if (others.length > 0) throw new Error("Give one model at a time.");
  await face(file, file.name.replace(/\.(safetensors|pb(\.gz)?)$/i, ""));
  base = file;
}

/** @param {string} id @param {(files: File[]) => unknown} take */
function onChoice(id, take) {
  input(id).onchange = () => {
    const files = [...(input(id).files ?? [])];
    input(id).value = ""; // So that the same file can be chosen again.
    if (files.length > 0) take(files);
  };
}

onChoice("model-file", takeModel);
onChoice("games-file", (files) => tuning.start(files));
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = async (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const files = [...(event.dataTransfer?.files ?? [])];
  const games = files.filter(({ name }) => !MODEL.test(name));
  if (games.length < files.length) await takeModel(files.filter((file) => !games.includes(file)));
  if (games.length > 0) tuning.start(games);
};

await face(base, element("model").dataset.name ?? "");
