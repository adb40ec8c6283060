// A stream's codec as WebCodecs names it.

import type { Picture } from "../types.ts";

const PRIMARIES: Record<number, string> = { 1: "bt709", 5: "bt470bg", 6: "smpte170m", 9: "bt2020", 12: "smpte432" };
const TRANSFERS: Record<number, string> = { 1: "bt709", 6: "smpte170m", 13: "iec61966-2-1", 16: "pq", 18: "hlg" };
const MATRICES: Record<number, string> = { 0: "rgb", 1: "bt709", 5: "bt470bg", 6: "smpte170m", 9: "bt2020-ncl" };

/** `box` is the body of the codec's configuration box. Null for a codec that WebCodecs does not know. */
export function decoderConfig(encoding: string, box: Uint8Array, picture: Picture): VideoDecoderConfig | null {
  const codec = codecString(encoding, box);
  if (!codec) return null;
  const { width, height, color } = picture;
  return {
    codec,
    description: ["h264", "hevc"].includes(encoding) ? box : undefined,
    codedWidth: width,
    codedHeight: height,
    // Square pixels, whatever the bitstream says: the stream's own aspect is applied later.
    displayAspectWidth: width,
    displayAspectHeight: height,
    colorSpace: color && MATRICES[color.matrix] ? colorSpace(color) : undefined,
  };
}

function colorSpace(color: NonNullable<Picture["color"]>): VideoColorSpaceInit {
  return {
    primaries: (PRIMARIES[color.primaries] ?? "bt709") as VideoColorPrimaries,
    transfer: (TRANSFERS[color.transfer] ?? "bt709") as VideoTransferCharacteristics,
    matrix: MATRICES[color.matrix] as VideoMatrixCoefficients,
    fullRange: color.fullRange,
  };
}

function codecString(encoding: string, box: Uint8Array): string | null {
  const two = (number: number, radix = 10) => number.toString(radix).padStart(2, "0");
  const each = (start: number, end: number, text: (byte: number) => string) => [...box.subarray(start, end)].map(text);
  if (encoding === "h264" && box.length >= 4) return `avc1.${each(1, 4, (byte) => two(byte, 16)).join("")}`;
  if (encoding === "vp9" && box.length >= 7) return `vp09.${two(box[4])}.${two(box[5] || 10)}.${two(box[6] >> 4)}`;
  if (encoding === "av1" && box.length >= 3) {
    const depth = box[2] & 0x40 ? (box[2] & 0x20 ? 12 : 10) : 8;
    return `av01.${box[1] >> 5}.${two(box[1] & 31)}${box[2] & 0x80 ? "H" : "M"}.${two(depth)}`;
  }
  if (encoding === "hevc" && box.length >= 13) {
    const profile = ["", "A", "B", "C"][box[1] >> 6] + (box[1] & 31);
    const flags = [...each(2, 6, (byte) => byte.toString(2).padStart(8, "0")).join("")].reverse().join("");
    const level = (box[1] & 0x20 ? "H" : "L") + box[12];
    const constraints = each(6, 12, (byte) => two(byte, 16));
    return ["hvc1", profile, parseInt(flags, 2).toString(16), level, ...constraints].join(".");
  }
  return null;
}

/** Whether a keyframe is of H.264, and does not reset the decoder. */
export function isOpenH264({ codec, description }: VideoDecoderConfig, packet: Uint8Array): boolean {
  const IDR_SLICE = 5;
  if (!codec.startsWith("avc1")) return false;
  const lengthBytes = ((description as Uint8Array)[4] & 3) + 1;
  for (let at = lengthBytes; at < packet.length; at += lengthBytes) {
    if ((packet[at] & 31) === IDR_SLICE) return false;
    at += packet.subarray(at - lengthBytes, at).reduce((length, byte) => 256 * length + byte, 0);
  }
  return true;
}
