// Reads what `src/answer.rs` writes: for each value a tag, eight bytes, and whatever those count.

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function readAnswer(memory: ArrayBuffer, address: number): unknown {
  const view = new DataView(memory);
  let next = address;

  function value(): unknown {
    const tag = String.fromCharCode(view.getUint8(next));
    const word = next + 1;
    const count = view.getUint32(word, true);
    const bytes = () => memory.slice(next, (next += count));
    next += 9;
    switch (tag) {
      case "?":
        return count !== 0;
      case "n":
        return view.getFloat64(word, true);
      case "i":
        return view.getBigInt64(word, true);
      case "u":
        return view.getBigUint64(word, true);
      case "s":
        return decoder.decode(bytes());
      case "B":
        return new Uint8Array(bytes());
      case "N":
        return new Float64Array(bytes());
      case "I":
        return new BigInt64Array(bytes());
      case "[":
        return Array.from({ length: count }, value);
      case "{":
        // Unlike an assignment, this takes a key like "__proto__" as any other.
        return Object.fromEntries(Array.from({ length: count }, () => [value() as string, value()]));
      default:
        return null;
    }
  }
  return value();
}
