//! Streams of still images, and depth.

use ca3_core::{Ratio, Role, Stream};
use ca3_media::*;

use crate::support::*;

fn camera(stream: Stream, images: impl IntoIterator<Item = Vec<u8>>) -> Camera {
    let mut batch = FrameBatch::default();
    (0..).zip(images).for_each(|(tick, image)| batch.push_image(tick, &image));
    let (folder, pictures) = (tempfile::tempdir().unwrap(), (0..FRAMES).map(draw).collect());
    Camera { folder, recording: record(stream, [batch.take().unwrap()]), pictures }
}

fn images(options: &str, extension: &str) -> Vec<Vec<u8>> {
    let folder = numbered(options, &format!("%d.{extension}"));
    (1..=FRAMES)
        .map(|number| std::fs::read(folder.path().join(format!("{number}.{extension}"))).unwrap())
        .collect()
}

const ROWS: [u64; 9] = [2, 2, 3, 7, 8, 8, 40, 59, 59];

#[test]
fn images_are_encoded_at_their_own_size_and_colours() {
    let raw =
        raw_image_stream("cam", "host", Ratio::NANOSECOND, WIDTH as u32, HEIGHT as u32, "rgb8");
    let mut cameras = vec![(camera(raw, (0..FRAMES).map(draw)), 128)];
    for (options, extension, width) in [
        ("-pix_fmt yuvj422p -q 2", "jpg", 128),
        ("-pix_fmt rgb24", "png", 128),
        ("-pix_fmt rgba -s 127x63", "png", 127),
    ] {
        let images = images(options, extension);
        cameras.push((
            camera(image_stream("cam", "host", Ratio::NANOSECOND, &images[0]).unwrap(), images),
            width,
        ));
    }
    for (camera, width) in cameras {
        let record = camera.auto(&ROWS);
        assert_eq!((&*record.codec, record.width, record.reencoded), ("h264", width, 9));
        camera.check_deep(&ROWS, &record).unwrap();
        let shown = &play(camera.folder.path(), "clip0.mp4")[0];
        for (x, y) in [(24, 12), (8, 12), (20, 48)] {
            let at = 3 * (y * WIDTH + x);
            let (found, drawn) = (&shown[at..at + 3], &camera.pictures[2][at..at + 3]);
            assert!(
                found.iter().zip(drawn).all(|(one, other)| one.abs_diff(*other) <= 8),
                "{found:?} for {drawn:?}"
            );
        }
    }
}

#[test]
fn tiny_vivid_images_pass_the_deep_check() {
    let folder = tempfile::tempdir().unwrap();
    for size in ["64x64", "33x17", "8x8"] {
        ffmpeg(
            folder.path(),
            &format!("-f lavfi -i testsrc=size={size}:duration=0.4 -c:v png a.mov"),
        );
        let camera = Camera {
            recording: import(&folder.path().join("a.mov")),
            folder: tempfile::tempdir().unwrap(),
            pictures: Vec::new(),
        };
        for codec in [VideoCodec::H264, VideoCodec::Av1] {
            let (frames, mut options) = (&all_frames()[..10], options(VideoMode::Encode));
            options.codec = Some(codec);
            let record = camera.write(&[frames], Demands::PLAYER, &options).unwrap();
            camera.check_deep(frames, &record.clips[0]).unwrap();
        }
    }
}

#[test]
fn images_of_another_size_are_scaled() {
    let mut mixed = images("-pix_fmt yuvj420p", "jpg");
    mixed.splice(5..9, images("-pix_fmt yuvj444p -s 256x96", "jpg").drain(5..9));
    camera(image_stream("cam", "host", Ratio::NANOSECOND, &mixed[0]).unwrap(), mixed).auto(&ROWS);
}

#[test]
fn a_broken_image_is_named_and_not_replaced_by_its_neighbour() {
    let mut images = images("-pix_fmt yuvj420p", "jpg");
    images[7] = vec![1; 50];
    let camera =
        camera(image_stream("cam", "host", Ratio::NANOSECOND, &images[0]).unwrap(), images);
    let error = camera.write(&[&ROWS], LOADER, &VideoOptions::default()).unwrap_err().to_string();
    assert!(error.contains("frame 7 did not come out"), "{error}");
    assert_eq!(std::fs::read_dir(camera.folder.path()).unwrap().count(), 0);
}

#[test]
fn a_raw_image_of_the_wrong_size_is_named() {
    let stream =
        raw_image_stream("cam", "host", Ratio::NANOSECOND, WIDTH as u32, HEIGHT as u32, "rgb24");
    let error = camera(stream, [draw(0), vec![0; 9]]).write(
        &[&[0, 1]],
        Demands::PLAYER,
        &VideoOptions::default(),
    );
    assert!(error.unwrap_err().to_string().contains("frame 1 has 9 bytes"));
}

#[test]
fn depth_stays_exact_and_gets_no_video() {
    let values = [0, 1, 255, 256, 40_000, 65_535];
    let raw = raw_image_stream("depth", "host", Ratio::NANOSECOND, 3, 2, "16UC1");
    let png =
        depth_png(&raw, values.map(u16::to_le_bytes).as_flattened(), Default::default()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.png"), &png).unwrap();
    assert_eq!(
        ffmpeg(folder.path(), "-i a.png -f rawvideo -"),
        values.map(u16::to_be_bytes).as_flattened()
    );

    let stream = image_stream("depth", "host", Ratio::NANOSECOND, &png).unwrap();
    assert_eq!(stream.fields[Stream::DATA].role, Some(Role::Depth));
    assert_eq!(depth_pixels(&stream, &png).unwrap(), values);
    assert!(
        depth_png(&raw, &[0; 11], Default::default()).is_err()
            && depth_pixels(&stream, &png[..40]).is_err()
    );

    let metres = raw_image_stream("depth", "host", Ratio::NANOSECOND, 3, 2, "32FC1");
    let packet = [1.2344, f32::NAN, f32::INFINITY, -1.0, 70.0, 0.001].map(f32::to_le_bytes);
    assert_eq!(depth_pixels(&metres, packet.as_flattened()).unwrap(), [1234, 0, 0, 0, 0, 1]);

    let unknown = raw_image_stream("labels", "host", Ratio::NANOSECOND, 3, 2, "32SC1");
    assert!(![raw, stream, metres, unknown].iter().any(has_aligned_video));
}

#[test]
fn drawn_frames_become_a_video() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("-a: b.mp4");
    encode_rgb(WIDTH as u32, HEIGHT as u32, rate(), (0..FRAMES).map(draw), 20, 2, &path).unwrap();
    let shown = decode_frames(&import(&path), 0, &[41, 3, 41]).unwrap();
    assert_eq!(shown.iter().map(|image| read_number(&image.data)).collect::<Vec<_>>(), [41, 3, 41]);
    assert!(
        encode_rgb(WIDTH as u32, HEIGHT as u32, rate(), [draw(0), vec![0]], 20, 0, &path).is_err()
    );
}

/// The layouts that no importer makes, but a program may record.
#[test]
fn raw_layouts_show_their_colour() {
    const PIXELS: usize = 16 * 16;
    let [r, g, b] = [200_u8, 60, 30];
    // By ITU-R BT.601, in limited range.
    let [y, u, v] = [101_u8, 94, 192];
    let packed = |pixel: &[u8]| pixel.repeat(PIXELS);
    let deep = |pixel: &[u8]| packed(&pixel.iter().flat_map(|&it| [it, 7]).collect::<Vec<_>>());
    let planar = |share| [vec![y; PIXELS], vec![u; PIXELS / share], vec![v; PIXELS / share]];
    let mosaic = [[r, 7, g, 7].repeat(8), [g, 7, b, 7].repeat(8)].concat().repeat(8);
    for (format, image, expected) in [
        ("argb", packed(&[255, r, g, b]), [r, g, b]),
        ("abgr", packed(&[255, b, g, r]), [r, g, b]),
        ("yuv420p", planar(4).concat(), [r, g, b]),
        ("yuv422p", planar(2).concat(), [r, g, b]),
        ("yuv444p", planar(1).concat(), [r, g, b]),
        ("rgb48be", deep(&[r, g, b]), [r, g, b]),
        ("bgr48be", deep(&[b, g, r]), [r, g, b]),
        ("rgba64be", deep(&[r, g, b, 255]), [r, g, b]),
        ("bgra64be", deep(&[b, g, r, 255]), [r, g, b]),
        ("bayer_rggb16be", mosaic, [r, g, b]),
        ("gray16be", deep(&[g]), [g; 3]),
    ] {
        let stream = raw_image_stream("cam", "host", Ratio::NANOSECOND, 16, 16, format);
        let camera = camera(stream, [image]);
        camera.auto(&[0]);
        let decoded = decode_frames(&camera.recording, 0, &[0]).unwrap().remove(0).data;
        let played = ffmpeg(camera.folder.path(), "-i clip0.mp4 -f rawvideo -pix_fmt rgb24 -");
        for picture in [decoded, played] {
            let found = &picture[3 * (8 * 16 + 8)..][..3];
            let is_near = found.iter().zip(expected).all(|(one, other)| one.abs_diff(other) <= 6);
            assert!(is_near, "{format}: {found:?}");
        }
    }
}
