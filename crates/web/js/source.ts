// A file's bytes, from the disk or through HTTP range requests.

import { Ca3Error } from "./error.ts";

export interface Source {
  readonly name: string;
  readonly size: number;
  read(start: number, end: number): Promise<Uint8Array>;
}

export function blobSource(blob: Blob): Source {
  const name = blob instanceof File ? blob.name : "the blob";
  async function read(start: number, end: number): Promise<Uint8Array> {
    try {
      return new Uint8Array(await blob.slice(start, end).arrayBuffer());
    } catch (cause) {
      throw new Ca3Error("unreadable", name, "it has changed or moved since it was opened, or is a folder", cause);
    }
  }
  return { name, size: blob.size, read };
}

export async function urlSource(address: string | URL): Promise<Source> {
  const url = URL.parse(address, globalThis.location?.href);
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new Ca3Error("argument", String(address), "this is no http or https address");
  }
  // A query may hold a signature, which does not belong in a message.
  const name = url.origin + url.pathname;
  const refusal = (problem: string, cause?: unknown) => new Ca3Error("unreadable", name, problem, cause);

  const ask = async (request: RequestInit): Promise<Response> => {
    try {
      return await fetch(url, { ...request, cache: "no-store", referrerPolicy: "no-referrer" });
    } catch (cause) {
      const problem = "the server cannot be reached, or does not let other sites read it";
      throw refusal(`${problem}; it must send the CORS header Access-Control-Allow-Origin`, cause);
    }
  };

  /** Whatever is not the range is refused before its body is read. */
  async function range(start: number, end: number): Promise<Response> {
    const response = await ask({ headers: { Range: `bytes=${start}-${end - 1}` } });
    const isEmpty = start === 0 && (response.status === 416 || response.headers.get("Content-Length") === "0");
    if (response.status === 206) return response;
    await response.body?.cancel();
    if (isEmpty && [200, 416].includes(response.status)) {
      throw new Ca3Error("not-ca3", name, "not a CA3 file: it is empty");
    }
    if (response.status !== 200) throw refusal(`the server answers with the status ${response.status}`);
    const remedy = "use a server that supports them, or download the file and open it from the disk";
    throw refusal(`the server ignores Range requests and would send the whole file; ${remedy}`);
  }

  const statedSize = (response: Response) => /\/(\d+)$/.exec(response.headers.get("Content-Range") ?? "")?.[1];
  const version = (response: Response) =>
    JSON.stringify([statedSize(response), response.headers.get("ETag") ?? response.headers.get("Last-Modified")]);

  const first = await range(0, 1);
  await first.body?.cancel();
  // Another site sees Content-Range only if the server exposes it. With a Range, the length is never a compressed one.
  const stated =
    statedSize(first) ?? (await ask({ method: "HEAD", headers: { Range: "bytes=0-" } }).then(lengthOfWhole));
  const size = Number(stated ?? NaN);
  if (!Number.isSafeInteger(size)) {
    throw refusal("the server hides the file's size; it must send Access-Control-Expose-Headers: Content-Range");
  }

  async function read(start: number, end: number): Promise<Uint8Array> {
    const response = await range(start, end);
    const hasChanged = version(response) !== version(first);
    const otherRange = "the server sends another range than was asked for";
    if (hasChanged || Number(response.headers.get("Content-Length")) > end - start) {
      await response.body?.cancel();
      throw refusal(hasChanged ? "it has changed on the server; open it again" : otherRange);
    }
    const bytes = await response.arrayBuffer().catch((cause: unknown) => {
      throw refusal("the connection broke; try again", cause);
    });
    if (bytes.byteLength !== end - start) throw refusal(otherRange);
    return new Uint8Array(bytes);
  }
  return { name, size, read };
}

function lengthOfWhole(response: Response): string | null {
  return response.ok ? response.headers.get("Content-Length") : null;
}
