/** A JPEG or PNG without its Exif data. A browser would turn the picture by it, and the stream says that already. */
export function withoutExif(image: Uint8Array<ArrayBuffer>): Blob {
  const view = new DataView(image.buffer, image.byteOffset, image.length);
  const isJpeg = image[0] === 0xff;
  const kept = [];
  let start = 0;
  for (let at = isJpeg ? 2 : 8; at + 8 <= image.length;) {
    if (isJpeg && (image[at] !== 0xff || image[at + 1] === 0xda)) break;
    const end = at + (isJpeg ? 2 + view.getUint16(at + 2) : 12 + view.getUint32(at));
    if (String.fromCharCode(...image.subarray(at + 4, at + 8)) === (isJpeg ? "Exif" : "eXIf")) {
      kept.push(image.subarray(start, at));
      start = end;
    }
    at = end;
  }
  return new Blob([...kept, image.subarray(start)]);
}
