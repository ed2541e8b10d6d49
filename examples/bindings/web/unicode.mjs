// What unicode.cpp takes from the host in place of utf8proc and iconv.

/** @param {() => import("./runtime.mjs").Runtime} runtime It exists by the time that they are called. */
export function unicodeServices(runtime) {
  /** @type {Map<number, TextDecoder>} */
  const decoders = new Map();
  let last = 0;
  return {
    /** @param {number} text */
    foldName: (text) =>
      runtime().stringToNewUTF8(runtime().UTF8ToString(text).normalize("NFKC").toUpperCase().toLowerCase()),
    /** @param {number} encoding */
    openDecoder(encoding) {
      decoders.set(++last, new TextDecoder(runtime().UTF8ToString(encoding), { ignoreBOM: true }));
      return last;
    },
    /** @param {number} decoder */
    closeDecoder: (decoder) => decoders.delete(decoder),
    /** @param {number} decoder @param {number} from @param {number} count @param {number} to */
    decode(decoder, from, count, to) {
      const memory = runtime().HEAPU8;
      const text = decoders.get(decoder)?.decode(memory.subarray(from, from + count), { stream: true });
      return new TextEncoder().encodeInto(text ?? "", memory.subarray(to)).written;
    },
  };
}
