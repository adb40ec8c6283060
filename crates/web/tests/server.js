// A file server on loopback. The first part of a path says how it behaves, and the rest is the file's own path.

import { once } from "node:events";
import { createReadStream, statSync } from "node:fs";
import { createServer } from "node:http";
import { extname } from "node:path";
import { pipeline } from "node:stream";

const TYPES = { ".html": "text/html", ".js": "text/javascript" };

/** Serves what lies under `roots`. `sent` counts the bytes of all bodies. */
export async function serve(roots) {
  const state = { sent: 0, requests: [] };
  const server = createServer((request, response) => {
    const [, manner, encoded] = /^\/([^/]*)([^?]*)/.exec(request.url);
    const path = decodeURIComponent(encoded);
    state.requests.push(request);
    if (manner !== "no-cors") response.setHeader("Access-Control-Allow-Origin", "*");
    if (manner !== "hidden-headers") response.setHeader("Access-Control-Expose-Headers", "Content-Range, ETag");
    const isServed = roots.some((root) => path.startsWith(root)) && !path.includes("..");
    const file = isServed && statSync(path, { throwIfNoEntry: false });
    if (!file) return response.writeHead(404).end();

    const range = manner !== "no-ranges" && /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? "");
    const [start, end] = range ? [Number(range[1]), Math.min(Number(range[2]), file.size - 1)] : [0, file.size - 1];
    if (start > end) return response.writeHead(416).end();
    response.writeHead(range ? 206 : 200, {
      "Content-Type": TYPES[extname(path)] ?? "application/octet-stream",
      "Content-Length": end - start + 1,
      ETag: `"${file.mtimeMs}"`,
      ...(range && { "Content-Range": `bytes ${start}-${end}/${file.size}` }),
    });
    if (request.method === "HEAD") return response.end();
    const bytes = createReadStream(path, { start, end });
    pipeline(bytes, response, () => {});
    bytes.on("data", (part) => (state.sent += part.length));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(state, {
    url: (path, manner = "plain") => `http://127.0.0.1:${server.address().port}/${manner}${encodeURI(path)}`,
    close: () => server.close().closeAllConnections(),
  });
}
