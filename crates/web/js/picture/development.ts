// What a camera's `ca3.pixels` says about its samples.

import type { Stream } from "../types.ts";

export interface Development {
  /** The colours of a square of four pixels, like "rggb". */
  readonly mosaic?: string;
  /** How many of 16 bits are used. */
  readonly bits: number;
  readonly swapsRedBlue: boolean;
}

export function developmentOf({ metadata, picture }: Stream): Development {
  const words = metadata.flatMap(([key, value]) => (key === "ca3.pixels" ? [value] : [])).join(" ");
  return {
    mosaic: /bayer_(rggb|bggr|gbrg|grbg)/.exec(`${words} ${picture?.pixelFormat}`)?.[1],
    bits: Number(/\b(\d+)bit\b/.exec(words)?.[1] ?? 16),
    swapsRedBlue: words.includes("swap-red-blue"),
  };
}

/** Changes the image in place. Each square of a mosaic gets one colour. */
export function develop(image: ImageData, { mosaic, swapsRedBlue }: Development): ImageData {
  const { data, width, height } = image;
  if (mosaic) {
    const corners = [0, 4, 4 * width, 4 * width + 4];
    const [red, green, blue] = [..."rgb"].map((colour) => corners[mosaic.indexOf(colour)]);
    for (let y = 0; y + 1 < height; y += 2) {
      for (let x = 0; x + 1 < width; x += 2) {
        const at = 4 * (y * width + x);
        const colour = [data[at + red], data[at + green], data[at + blue]];
        for (const corner of corners) data.set(colour, at + corner);
      }
    }
  }
  for (let at = 0; swapsRedBlue && at < data.length; at += 4) [data[at], data[at + 2]] = [data[at + 2], data[at]];
  return image;
}
