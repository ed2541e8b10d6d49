// What Emscripten makes of module.cpp.
export interface Runtime {
  HEAPU8: Uint8Array<ArrayBuffer>;
  UTF8ToString(address: number): string;
  addFunction(callback: (user: number, address: number) => number | void, signature: string): number;
  removeFunction(address: number): void;
  stringToNewUTF8(text: string): number;
  _calloc(count: number, size: number): number;
  _free(address: number): void;
  [name: `_maniera_${string}`]: (...values: (number | bigint)[]) => number;
}

export default function createRuntime(settings: {
  wasmBinary: BufferSource;
  locateFile(name: string): string;
  foldName(address: number): number;
}): Promise<Runtime>;
