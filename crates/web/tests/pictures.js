// Pictures from ffmpeg, whose content is known without any code of ours.

import { execFileSync } from "node:child_process";
import { range, scratch } from "./support.js";

/** Each frame shows its number, as eight stripes from the lowest bit. Noise below them keeps an encoder busy. */
const NUMBERED =
  "nullsrc=s=128x64:r=25,format=yuv420p,geq=cb=128:cr=128:" +
  "lum='if(lt(Y,32),32+192*mod(floor(N/pow(2,floor(X/16))),2),128+90*sin((X+2*N)/5)*cos(Y/3))'";

export function ffmpeg(...options) {
  return execFileSync("ffmpeg", ["-v", "error", "-y", ...options], { stdio: ["ignore", "pipe", "pipe"] });
}

export function numbered(name, frames, options = "") {
  ffmpeg(
    "-f",
    "lavfi",
    "-i",
    NUMBERED,
    "-frames:v",
    String(frames),
    ...options.split(" ").filter(Boolean),
    scratch(name),
  );
  return scratch(name);
}

/** The content of a stream of numbered JPEGs or PNGs. */
export function numberedImages(codec, frames) {
  const pattern = numbered(`%d.${codec}`, frames, "-start_number 0");
  const paths = range(frames, (frame) => pattern.replace("%d", frame));
  return { content: { images: { codec, paths } }, picture: { width: 128, height: 64, rotation: 0 } };
}
