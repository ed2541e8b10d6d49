// What build.sh has esbuild put into the page.
declare module "built/maniera.wasm" {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}

declare module "built/worker.txt" {
  const source: string;
  export default source;
}
