// One frame of a video, through WebCodecs.

import { readSamples } from "../samples.ts";
import { refusal, type Camera } from "./camera.ts";
import { decoderConfig, isOpenH264 } from "./codec.ts";

/** A video with a single keyframe would otherwise be read whole. */
const MAX_LEAD_IN_BYTES = 128 << 20;

interface Packet {
  readonly sample: number;
  readonly order: bigint;
}

export async function decodeVideo(camera: Camera, sample: number, signal?: AbortSignal): Promise<ImageBitmap> {
  const config = await supportedConfig(camera);
  let packets = await neededPackets(camera, sample, sample, signal);
  for (;;) {
    const first = packets[0].sample;
    const parts = await readSamples(camera.module, camera.stream, first, sample + 1, signal);
    const data = parts.flatMap((part) => part.fields[0].values as Uint8Array[]);
    try {
      return await decodeLast(config, packets, data);
    } catch (cause) {
      // Chromium refuses an open group whose frames release pictures of the group before, so go further back.
      const further = Math.max(0, 2 * first - sample - 1);
      const earlier =
        isOpenH264(config, data[0]) && (await neededPackets(camera, sample, further, signal).catch(() => null));
      if (!earlier || earlier[0].sample === first) {
        const problem = `this browser's decoder fails on the way from packet ${first} to ${sample} (${String(cause)})`;
        throw refusal(camera, "unsupported", problem, cause);
      }
      packets = earlier;
    }
  }
}

/** The picture of the last of `packets`. `data` has every packet from the first of them on. */
async function decodeLast(config: VideoDecoderConfig, packets: Packet[], data: Uint8Array[]): Promise<ImageBitmap> {
  // Some decoders carry a timestamp along with its packet, and others hand them out in rising order.
  const presented = packets.toSorted((a, b) => Number(a.order - b.order));
  const timestamps = new Map(presented.map((packet, place) => [packet, 40_000 * place]));
  const found: Promise<ImageBitmap>[] = [];
  let failure: unknown;
  const decoder = new VideoDecoder({
    output(frame) {
      if (frame.timestamp === timestamps.get(packets.at(-1)!)) found.push(createImageBitmap(frame));
      frame.close();
    },
    error: (error) => (failure = error),
  });
  try {
    decoder.configure(config);
    for (const packet of packets) {
      const at = packet.sample - packets[0].sample;
      decoder.decode(
        new EncodedVideoChunk({ type: at ? "delta" : "key", timestamp: timestamps.get(packet)!, data: data[at] }),
      );
    }
    await decoder.flush();
  } catch (error) {
    throw failure ?? error;
  } finally {
    if (decoder.state !== "closed") decoder.close();
  }
  return found.at(-1) ?? Promise.reject(new Error("it gives no picture"));
}

async function supportedConfig(camera: Camera): Promise<VideoDecoderConfig> {
  if (typeof VideoDecoder === "undefined") {
    const problem = "video needs WebCodecs, which a browser gives only to a page from https, localhost or the disk";
    throw refusal(camera, "unsupported", problem);
  }
  const { module, stream, descriptor } = camera;
  const encoding = descriptor.fields[0].encoding ?? "";
  const config = decoderConfig(encoding, await module.ask("configuration", { stream }), descriptor.picture!);
  const support = config && (await VideoDecoder.isConfigSupported(config).catch(() => null));
  if (config && support?.supported) return config;
  throw refusal(camera, "unsupported", `this browser cannot decode ${encoding}${config ? ` (${config.codec})` : ""}`);
}

/**
 * The packets up to `sample`, from the last keyframe up to `latestStart` that is presented before it. Frames
 * that are presented before that keyframe are left out, since they may depend on the group before.
 */
async function neededPackets(
  camera: Camera,
  sample: number,
  latestStart: number,
  signal?: AbortSignal,
): Promise<Packet[]> {
  const backward: Packet[] = [];
  let bytes = 0;
  for (let next = sample; next >= 0;) {
    signal?.throwIfAborted();
    const chunk = await camera.module.ask("packets", { stream: camera.stream, sample: next });
    for (; next >= chunk.start; next--) {
      const at = next - chunk.start;
      const order = chunk.order[at];
      if (next === sample && chunk.hidden[at]) throw refusal(camera, "argument", `packet ${sample} is hidden`);
      backward.push({ sample: next, order });
      if (chunk.keyframe[at] && next <= latestStart && order <= backward[0].order) {
        return backward.reverse().filter((packet) => packet.order >= order);
      }
      bytes += chunk.lengths[at];
      if (bytes > MAX_LEAD_IN_BYTES) {
        throw refusal(
          camera,
          "unsupported",
          `packet ${sample} is over ${MAX_LEAD_IN_BYTES >> 20} MiB after a keyframe`,
        );
      }
    }
  }
  throw refusal(camera, "unsupported", `no keyframe comes before packet ${sample}`);
}
