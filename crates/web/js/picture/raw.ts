// Uncompressed pictures, under FFmpeg's names for their layouts.

import { refusal, type Camera } from "./camera.ts";

export interface Raw {
  readonly bytes: Uint8Array;
  readonly format: string;
  readonly width: number;
  readonly height: number;
}

/** Where the luma and the two chroma samples of a pixel are. */
type YuvPlaces = (x: number, y: number, width: number, count: number) => [number, number, number];

const pair = (x: number, y: number, width: number) => 2 * (y * width + (x & ~1));
const quad = (x: number, y: number, width: number) => (y >> 1) * (width / 2) + (x >> 1);

/** With the bytes per pixel. */
const YUV = new Map<string, [number, YuvPlaces]>([
  ["yuv420p", [1.5, (x, y, w, n) => [y * w + x, n + quad(x, y, w), 1.25 * n + quad(x, y, w)]]],
  ["nv12", [1.5, (x, y, w, n) => [y * w + x, n + 2 * quad(x, y, w), n + 2 * quad(x, y, w) + 1]]],
  ["nv21", [1.5, (x, y, w, n) => [y * w + x, n + 2 * quad(x, y, w) + 1, n + 2 * quad(x, y, w)]]],
  ["yuyv422", [2, (x, y, w) => [2 * (y * w + x), pair(x, y, w) + 1, pair(x, y, w) + 3]]],
  ["uyvy422", [2, (x, y, w) => [2 * (y * w + x) + 1, pair(x, y, w), pair(x, y, w) + 2]]],
  ["yuv422p", [2, (x, y, w, n) => [y * w + x, n + pair(x, y, w) / 4, 1.5 * n + pair(x, y, w) / 4]]],
  ["yuv444p", [3, (x, y, w, n) => [y * w + x, n + y * w + x, 2 * n + y * w + x]]],
  ["nv24", [3, (x, y, w, n) => [y * w + x, n + 2 * (y * w + x), n + 2 * (y * w + x) + 1]]],
]);

/** `bits` is how many of a 16-bit sample's bits are used. Alpha is ignored, as in an export. */
export function rawImage(camera: Camera, raw: Raw, bits: number): ImageData {
  const yuv = YUV.get(raw.format);
  if (yuv) return yuvImage(camera, raw, ...yuv);
  const layout = /^(gray|bayer_[rgb]{4}|rgba?|bgra?|argb|abgr)(?:8|24|(10|12|14|16|48|64)([lb]e))?$/.exec(raw.format);
  if (!layout) throw refusal(camera, "unsupported", `raw pictures in ${JSON.stringify(raw.format)} cannot be shown`);
  const [, name, depth, order] = layout;
  const channels = /^(gray|bayer)/.test(name) ? "y" : name;
  const view = checked(camera, raw, channels.length * (order ? 2 : 1));
  const scale = 255 / (2 ** Math.min(bits, Number(depth)) - 1);
  const sample = (at: number) => (order ? view.getUint16(2 * at, order === "le") * scale : view.getUint8(at));
  const places = [..."rgb"].map((colour) => Math.max(0, channels.indexOf(colour)));
  return painted(raw, (pixel) => places.map((place) => sample(pixel * channels.length + place)));
}

/** As BT.601 in the limited range. */
function yuvImage(camera: Camera, raw: Raw, bytesPerPixel: number, places: YuvPlaces): ImageData {
  const { bytes, width, height } = raw;
  checked(camera, raw, bytesPerPixel);
  return painted(raw, (pixel) => {
    const at = places(pixel % width, Math.floor(pixel / width), width, width * height);
    const [y, u, v] = [1.164 * (bytes[at[0]] - 16), bytes[at[1]] - 128, bytes[at[2]] - 128];
    return [y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u];
  });
}

/** The values of a deep grey picture; null for any other. */
export function rawNumbers(camera: Camera, raw: Raw): Float32Array | null {
  const layout = /^gray(f32|1[0246])([lb]e)$/.exec(raw.format);
  if (!layout) return null;
  const [isFloat, isLittle] = [layout[1] === "f32", layout[2] === "le"];
  const view = checked(camera, raw, isFloat ? 4 : 2);
  const number = (at: number) => (isFloat ? view.getFloat32(4 * at, isLittle) : view.getUint16(2 * at, isLittle));
  return new Float32Array(raw.width * raw.height).map((_, at) => number(at));
}

/** From yellow for the nearest to blue for the farthest. Zero and what is not finite are no distance, and stay clear. */
export function depthImage(numbers: Float32Array, raw: Raw): { image: ImageData; depths?: [number, number] } {
  const isKnown = (depth: number) => Number.isFinite(depth) && depth !== 0;
  // A few stray pixels would take all the colours.
  const known = numbers.filter(isKnown).sort();
  const strays = Math.floor(known.length / 100);
  const [near, far] = [known[strays], known[known.length - 1 - strays]];
  const image = painted(raw, (pixel) => {
    const share = Math.min(Math.max((numbers[pixel] - near) / (far - near || 1), 0), 1);
    const colour = [
      253 - 425 * share + 215 * share ** 2,
      231 - 70 * share - 130 * share ** 2,
      37 + 320 * share - 240 * share ** 2,
    ];
    return isKnown(numbers[pixel]) ? colour : [0, 0, 0, 0];
  });
  return { image, depths: known.length ? [near, far] : undefined };
}

function checked(camera: Camera, { bytes, width, height, format }: Raw, bytesPerPixel: number): DataView {
  if (bytes.length !== width * height * bytesPerPixel) {
    throw refusal(camera, "unsupported", `a packet of ${bytes.length} bytes is not ${width}x${height} in ${format}`);
  }
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

function painted({ width, height }: Raw, colour: (pixel: number) => number[]): ImageData {
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let pixel = 0; pixel < width * height; pixel++) image.data.set(colour(pixel), 4 * pixel);
  return image;
}
