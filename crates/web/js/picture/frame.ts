// One sample of a camera as an upright picture.

import type { Picture } from "../types.ts";
import { refusal, type Camera } from "./camera.ts";
import { develop, developmentOf } from "./development.ts";
import { withoutExif } from "./exif.ts";
import { depthImage, rawImage, rawNumbers, type Raw } from "./raw.ts";
import { decodeVideo } from "./video.ts";

export interface Frame {
  readonly bitmap: ImageBitmap;
  /** For depth, the stored values at the two ends of its colours. */
  readonly depths?: [near: number, far: number];
}

/** A canvas holds no more in every browser. */
const MAX_PIXELS = 1 << 26;

export async function decodeFrame(camera: Camera, sample: number, signal?: AbortSignal): Promise<Frame> {
  const { picture, sampleCount } = camera.descriptor;
  if (!picture) throw refusal(camera, "argument", "it holds no frames");
  if (sample >= sampleCount) throw refusal(camera, "argument", `it has no sample ${sample}`);
  const { bitmap, depths } = await decoded(camera, picture, sample, signal);
  try {
    return { bitmap: upright(camera, bitmap, picture), depths };
  } finally {
    bitmap.close();
  }
}

async function decoded(camera: Camera, picture: Picture, sample: number, signal?: AbortSignal): Promise<Frame> {
  const { module, stream, descriptor } = camera;
  const codec = descriptor.fields[0].encoding ?? "";
  if (!["raw", "jpeg", "png"].includes(codec)) {
    return { bitmap: await developed(camera, await decodeVideo(camera, sample, signal)) };
  }
  const deep = codec === "png" && (await module.ask("deepGrey", { stream, sample }));
  if (deep) return fromRaw(camera, { ...deep, format: "gray16be" });
  const { fields } = await module.ask("values", { stream, sample, end: sample + 1 });
  const bytes = fields[0].values[0] as Uint8Array<ArrayBuffer>;
  if (codec === "raw") return fromRaw(camera, { ...picture, bytes, format: picture.pixelFormat ?? "" });
  const image = await createImageBitmap(withoutExif(bytes)).catch((cause: unknown) => {
    throw refusal(camera, "damaged", `packet ${sample} is no ${codec} image that this browser can decode`, cause);
  });
  return { bitmap: await developed(camera, image) };
}

async function fromRaw(camera: Camera, raw: Raw): Promise<Frame> {
  checkSize(camera, raw.width, raw.height);
  const numbers = camera.descriptor.fields[0].role === "depth" && rawNumbers(camera, raw);
  if (numbers) {
    const { image, depths } = depthImage(numbers, raw);
    return { bitmap: await createImageBitmap(image), depths };
  }
  const development = developmentOf(camera.descriptor);
  return { bitmap: await createImageBitmap(develop(rawImage(camera, raw, development.bits), development)) };
}

async function developed(camera: Camera, bitmap: ImageBitmap): Promise<ImageBitmap> {
  const development = developmentOf(camera.descriptor);
  if (!development.mosaic && !development.swapsRedBlue) return bitmap;
  const { width, height } = bitmap;
  const context = canvas(camera, width, height);
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return createImageBitmap(develop(context.getImageData(0, 0, width, height), development));
}

function upright(camera: Camera, bitmap: ImageBitmap, { rotation, mirrored, pixelAspect }: Picture): ImageBitmap {
  const stretch = pixelAspect ? Number(pixelAspect[0]) / Number(pixelAspect[1]) : 1;
  const [width, height] = [Math.round(bitmap.width * stretch), bitmap.height];
  const context = rotation % 180 ? canvas(camera, height, width) : canvas(camera, width, height);
  context.translate(context.canvas.width / 2, context.canvas.height / 2);
  context.rotate((rotation * Math.PI) / 180);
  context.scale(mirrored ? -1 : 1, 1);
  context.drawImage(bitmap, -width / 2, -height / 2, width, height);
  return context.canvas.transferToImageBitmap();
}

function canvas(camera: Camera, width: number, height: number): OffscreenCanvasRenderingContext2D {
  checkSize(camera, width, height);
  return new OffscreenCanvas(width, height).getContext("2d")!;
}

function checkSize(camera: Camera, width: number, height: number): void {
  if (width * height === 0 || width * height > MAX_PIXELS) {
    throw refusal(camera, "unsupported", `a picture of ${width}x${height} cannot be shown`);
  }
}
