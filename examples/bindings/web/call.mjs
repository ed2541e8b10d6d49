// One call of the C interface: its arguments' memory, its listeners and its error.

/** @typedef {import("./runtime.mjs").Runtime} Runtime */
/** @typedef {{stage: string, done: number, total: number, loss: number}} Progress */
/**
 * @typedef {object} Listeners
 * @property {(now: Progress) => void} [onProgress] An exception that it throws cancels the job.
 * @property {(line: string) => void} [onNote] By default notes go to console.warn.
 */

const KINDS = ["", "input", "misuse", "file", "network", "memory", "device", "diverged", "cancelled"];

export class ManieraError extends Error {
  /** @param {string} kind @param {string} message */
  constructor(kind, message) {
    super(message);
    this.name = "ManieraError";
    this.kind = kind;
  }
}

export class Call {
  /** @type {(() => void)[]} */
  #endings = [];
  /** @type {unknown[]} */
  #thrown = [];
  #runtime;

  /**
   * @template T
   * @param {Runtime} runtime
   * @param {(call: Call) => T} body
   */
  static run(runtime, body) {
    const call = new Call(runtime);
    try {
      return body(call);
    } finally {
      for (const end of call.#endings) end();
    }
  }

  /** @param {Runtime} runtime */
  constructor(runtime) {
    this.#runtime = runtime;
  }

  /** A view ends when the memory grows, so each use takes a new one. */
  get memory() {
    return new DataView(this.#runtime.HEAPU8.buffer);
  }

  /** @param {string} name @param {(number | bigint)[]} values */
  invoke(name, ...values) {
    const status = this.#runtime[`_maniera_${name}`](...values);
    if (this.#thrown.length > 0) throw this.#thrown[0];
    if (status === 0) return;
    throw new ManieraError(KINDS[status], this.textAt(this.#runtime._maniera_error_message()));
  }

  /** For a function whose last parameter takes a pointer. @param {string} name @param {(number | bigint)[]} values */
  result(name, ...values) {
    const slot = this.zeros(4);
    this.invoke(name, ...values, slot);
    return this.wordAt(slot);
  }

  /** The same for a handle that ends with this call. @param {string} name @param {(number | bigint)[]} values */
  temporary(name, ...values) {
    const handle = this.result(name, ...values);
    this.#endings.push(() => this.#runtime._maniera_free(handle));
    return handle;
  }

  /** @param {number} size */
  zeros(size) {
    const address = size < 2 ** 31 ? this.#runtime._calloc(size + 1, 1) : 0;
    if (address === 0) throw new ManieraError("memory", "out of memory");
    this.#endings.push(() => this.#runtime._free(address));
    return address;
  }

  /** @param {Uint8Array} bytes */
  copy(bytes) {
    const address = this.zeros(bytes.length);
    this.#runtime.HEAPU8.set(bytes, address);
    return address;
  }

  /** @param {string | undefined} text */
  text(text) {
    if (text === undefined) return 0;
    if (typeof text !== "string" || text.includes("\0"))
      throw new ManieraError("misuse", `${JSON.stringify(text)} is not text, or has a NUL`);
    return this.copy(new TextEncoder().encode(text));
  }

  /** A struct of ints and pointers. @param {number[]} values */
  words(...values) {
    const wrong = values.findIndex((value) => (value | 0) !== value);
    if (wrong >= 0) throw new ManieraError("misuse", `${JSON.stringify(values[wrong])} is not a whole number of 32 bits`);
    return this.copy(new Uint8Array(Int32Array.from(values).buffer));
  }

  /** The three words of maniera_listeners. @param {Listeners} listeners */
  listeners({ onProgress, onNote = console.warn }) {
    const progress = this.#listener("iii", (now) => {
      const [done, total, loss] = this.numbersAt(now + 8, 3);
      onProgress?.({ stage: this.textAt(this.wordAt(now)), done, total, loss });
    });
    return [progress, this.#listener("vii", (line) => onNote(this.textAt(line))), 0];
  }

  /** @param {number} address */
  wordAt(address) {
    return this.memory.getUint32(address, true);
  }

  /** @param {number} address @param {number} count */
  numbersAt(address, count) {
    return [...new Float64Array(this.#runtime.HEAPU8.buffer, address, count)];
  }

  /** @param {number} address */
  textAt(address) {
    return this.#runtime.UTF8ToString(address);
  }

  /** An exception must not unwind the library, so it cancels. @param {string} signature @param {(address: number) => void} hear */
  #listener(signature, hear) {
    const pointer = this.#runtime.addFunction((_, address) => {
      try {
        if (this.#thrown.length === 0) hear(address);
      } catch (error) {
        this.#thrown.push(error);
      }
      return this.#thrown.length;
    }, signature);
    this.#endings.push(() => this.#runtime.removeFunction(pointer));
    return pointer;
  }
}
