//! Picture steps, on pictures whose pixels say where they came from.

use ca3_core::{Calibration, Ratio, Recording, Select, Stream};
use ca3_media::*;
use serde_json::{Value, json};

use crate::support::*;

const ROWS: [u64; 5] = [0, 1, 1, 3, 5];

fn steps(keys: Value) -> Shape {
    serde_json::from_value(keys).unwrap()
}

fn descriptor(camera: &Camera) -> Stream {
    camera.recording.catalog().streams[0].clone()
}

/// The same packets under another descriptor.
fn redescribed(camera: &Camera, stream: Stream) -> Camera {
    let samples = 0..camera.recording.sample_count(0);
    let batch = camera.recording.read_batch(0, samples, Select::All).unwrap();
    let folder = tempfile::tempdir().unwrap();
    Camera { folder, recording: record(stream, [batch]), pictures: Vec::new() }
}

fn shaped(camera: &Camera, keys: Value) -> Camera {
    redescribed(camera, steps(keys).apply(&descriptor(camera)).unwrap())
}

/// Six frames in which red is twice the column, green three times the row, and blue 40 times the frame.
fn map_video(options: &str) -> Camera {
    let folder = tempfile::tempdir().unwrap();
    let pixel = |at: usize| [at % WIDTH * 2, at / WIDTH % HEIGHT * 3, at / WIDTH / HEIGHT * 40];
    let pixels: Vec<_> = (0..6 * WIDTH * HEIGHT).flat_map(pixel).map(|it| it as u8).collect();
    std::fs::write(folder.path().join("in.rgb"), pixels).unwrap();
    let input = format!("-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 30 -i in.rgb");
    ffmpeg(folder.path(), &format!("{input} -sws_flags accurate_rnd {options} source.mp4"));
    Camera::from_file(folder, "source.mp4")
}

/// Checks the colour of row 3 at some places, each with the column and the row that it should come from.
fn assert_places(camera: &Camera, size: [u32; 2], places: &[([usize; 2], Option<[usize; 2]>)]) {
    let record = camera.write(&[&ROWS], LOADER, &VideoOptions::default()).unwrap().clips.remove(0);
    assert_eq!(([record.width, record.height], record.reencoded), (size, 5));
    camera.check_deep(&ROWS, &record).unwrap();
    let flags = "-sws_flags accurate_rnd+full_chroma_int";
    let played =
        ffmpeg(camera.folder.path(), &format!("-i clip0.mp4 {flags} -pix_fmt rgb24 -f rawvideo -"));
    let decoded = decode_frames(&camera.recording, 0, &[3]).unwrap().remove(0);
    assert_eq!([decoded.width, decoded.height], size);
    for (picture, slack) in
        [(played.chunks(decoded.data.len()).nth(3).unwrap(), 7), (&decoded.data, 5)]
    {
        for &([x, y], from) in places {
            let found = &picture[3 * (y * size[0] as usize + x)..][..3];
            let wanted = from.map_or([0; 3], |[x, y]| [2 * x, 3 * y, 120]);
            let is_near =
                found.iter().zip(wanted).all(|(&it, want)| usize::from(it).abs_diff(want) <= slack);
            assert!(is_near, "{found:?} for {wanted:?} at {x}, {y} in {record:?}");
        }
    }
}

#[test]
fn colours_and_places_are_right_whatever_the_source_is() {
    for options in [
        "-pix_fmt yuv420p -crf 8",
        "-vf scale=out_color_matrix=bt709:out_range=pc -pix_fmt yuv420p -colorspace bt709 -color_range pc -crf 8",
        "-c:v mjpeg -pix_fmt yuvj422p -q 1",
    ] {
        let camera = map_video(options);
        let odd = shaped(&camera, json!({"flip": "vertical", "crop": [31, 5, 75, 41]}));
        assert_places(&odd, [75, 41], &[([4, 4], Some([35, 54])), ([70, 30], Some([101, 28]))]);
        let padded = shaped(&camera, json!({"rotate": 90, "resize": [64, 64], "fit": "pad"}));
        let places = [([4, 30], None), ([24, 10], Some([20, 46])), ([40, 50], Some([100, 14]))];
        assert_places(&padded, [64, 64], &places);
    }
}

#[test]
fn steps_start_from_the_upright_picture_of_a_phone() {
    let camera = map_video("-pix_fmt yuv420p -crf 8");
    let mut stream = descriptor(&camera);
    Orientation::from_tag(6).state(&mut stream);
    let phone = redescribed(&camera, stream.clone());
    let top = shaped(&phone, json!({"flip": "horizontal", "resize": [32, 32], "fit": "crop"}));
    assert_places(&top, [32, 32], &[([4, 4], Some([40, 8])), ([24, 28], Some([88, 48]))]);
    let same = json!({"rotate": 360, "crop": [0, 0, 64, 128], "resize": [64, 128], "fit": "pad"});
    assert_eq!(steps(same).apply(&stream).unwrap(), stream);
}

#[test]
fn the_deep_check_sees_a_wrong_step_in_a_calm_scene() {
    let camera = map_video("-pix_fmt yuv420p -crf 8");
    let wanted = shaped(&camera, json!({"crop": [40, 16, 32, 32]}));
    let right = wanted.write(&[&ROWS], LOADER, &VideoOptions::default()).unwrap().clips.remove(0);
    for (keys, rows, words) in [
        (json!({"crop": [48, 16, 32, 32]}), ROWS, "cropped otherwise"),
        (json!({"crop": [56, 16, 32, 32], "flip": "horizontal"}), ROWS, "flipped"),
        (json!({"crop": [40, 16, 32, 32]}), [0, 1, 2, 3, 5], "row 2"),
    ] {
        let wrong = shaped(&camera, keys);
        let mut record =
            wrong.write(&[&rows], LOADER, &VideoOptions::default()).unwrap().clips.remove(0);
        std::fs::copy(wrong.path(0), wanted.path(0)).unwrap();
        if record.shape != right.shape {
            let problem = wanted.check_deep(&ROWS, &record).unwrap_err().to_string();
            assert!(problem.contains("was written with the picture steps"), "{problem}");
        }
        record.shape.clone_from(&right.shape);
        let problem = wanted.check_deep(&ROWS, &record).unwrap_err().to_string();
        assert!(problem.contains(words), "{problem}");
    }
}

#[test]
fn a_copy_is_refused_and_a_note_from_a_file_is_only_text() {
    let camera = Camera::new(HIGH);
    let small = shaped(&camera, json!({"resize": [32, 16]}));
    let refusal = small.write(&[&ROWS], LOADER, &options(VideoMode::Copy)).unwrap_err();
    assert!(matches!(refusal, Error::ShapedCopy { .. }), "{refusal}");
    for metadata in [descriptor(&small).metadata, vec![("ca3.shape".into(), "round".into())]] {
        let mut stream = descriptor(&camera);
        stream.metadata = metadata;
        let noted = Camera { pictures: camera.pictures.clone(), ..redescribed(&camera, stream) };
        assert_eq!(noted.auto(&all_frames()).copied, FRAMES);
        let frame = decode_frames(&shaped(&noted, json!({"resize": [8, 6]})).recording, 0, &[0]);
        assert_eq!(frame.unwrap()[0].data.len(), 8 * 6 * 3);
    }
}

#[test]
fn depth_lies_where_the_shaped_calibration_projects_it() {
    let mut dice = Dice(7);
    for _ in 0..300 {
        let [width, height] = [0; 2].map(|_| 8 + dice.below(20) as u32);
        let mut stream =
            raw_image_stream("depth", "host", Ratio::NANOSECOND, width, height, "16UC1");
        Orientation::from_tag(1 + dice.below(8) as u16).state(&mut stream);
        // With this camera matrix a pixel is its own ray.
        let mut calibration = Calibration::default();
        (calibration.width, calibration.height) = (width, height);
        calibration.intrinsics = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
        stream.calibration = Some(calibration);
        let flip =
            [json!(null), json!("vertical"), json!("horizontal")][dice.below(3) as usize].clone();
        let fit = ["stretch", "pad", "crop"][dice.below(3) as usize];
        let keys = json!({
            "flip": flip, "rotate": 90 * dice.below(4), "fit": fit,
            "crop": [dice.below(3), dice.below(3), 3 + dice.below(3), 3 + dice.below(3)],
            "resize": [1 + dice.below(12), 1 + dice.below(12)],
        });
        let shaped = steps(keys.clone()).apply(&stream).unwrap();
        let packet: Vec<_> = (1..=(width * height) as u16).flat_map(u16::to_le_bytes).collect();
        let pixels = depth_pixels(&shaped, &packet).unwrap();
        let Calibration { width: columns, height: rows, intrinsics: k, .. } =
            shaped.calibration.unwrap();
        assert_eq!(pixels.len() as u32, columns * rows);
        assert!(fit == "pad" || !pixels.contains(&0), "{keys}");
        for (at, pixel) in (0..).zip(pixels).filter(|it| it.1 != 0) {
            let [x, y] =
                [(u32::from(pixel) - 1) % width, (u32::from(pixel) - 1) / width].map(f64::from);
            for (row, place) in [(&k[..3], at % columns), (&k[3..6], at / columns)] {
                let miss = row[0] * x + row[1] * y + row[2] - f64::from(place);
                assert!(miss.abs() <= (row[0] + row[1]).abs() / 2.0 + 1e-9, "{keys}: {miss}");
            }
        }
    }
}

#[test]
fn a_range_makes_video_of_16_bit_grey() {
    let stream = raw_image_stream("heat", "host", Ratio::NANOSECOND, 64, 16, "16UC1");
    let values = [0_u16, 7025, 7100, 60_000];
    let packet: Vec<_> = (0..64 * 16).flat_map(|at| values[at % 64 / 16].to_le_bytes()).collect();
    let mut batch = FrameBatch::default();
    batch.push_image(0, &packet);
    let stream = steps(json!({"range": [7000, 7100], "resize": [32, 16]})).apply(&stream).unwrap();
    assert!(has_aligned_video(&stream) && stream.fields[Stream::DATA].unit.is_none());
    let picture =
        decode_frames(&record(stream, [batch.take().unwrap()]), 0, &[0]).unwrap().remove(0);
    for (x, grey) in [(7, 0_u8), (8, 64), (16, 255), (31, 255)] {
        assert!(picture.data[3 * x..][..3].iter().all(|it| it.abs_diff(grey) <= 1), "{picture:?}");
    }
}

#[test]
fn codes_for_depth_keep_their_values() {
    let folder = tempfile::tempdir().unwrap();
    let codes = (0..6 * 32 * 32).flat_map(|at: u16| (at % 1024 * 4 + 1).to_le_bytes());
    std::fs::write(folder.path().join("in.raw"), codes.collect::<Vec<_>>()).unwrap();
    let encoder = "-c:v libx265 -x265-params lossless=1:log-level=error";
    ffmpeg(
        folder.path(),
        &format!("-f rawvideo -pix_fmt gray12le -s 32x32 -r 30 -i in.raw {encoder} source.mp4"),
    );
    let camera = Camera::from_file(folder, "source.mp4");
    let mut stream = descriptor(&camera);
    stream.metadata.push(("lerobot.info".into(), "{}".into()));
    let camera = shaped(&redescribed(&camera, stream), json!({"resize": [24, 16], "fit": "pad"}));
    let record = camera.write(&[&ROWS], LOADER, &VideoOptions::default()).unwrap().clips.remove(0);
    camera.check_deep(&ROWS, &record).unwrap();
    let played =
        ffmpeg(camera.folder.path(), "-i clip0.mp4 -frames 1 -pix_fmt gray12le -f rawvideo -");
    let code = |at: u16| match at % 24 {
        x @ 4..20 => ((at / 24 * 2 + 1) * 32 + (x - 4) * 2 + 1) * 4 + 1,
        _ => 0,
    };
    assert_eq!(played, (0..24 * 16).flat_map(|at| code(at).to_le_bytes()).collect::<Vec<_>>());
}

#[test]
fn mistakes_name_their_key() {
    let raw = |format| raw_image_stream("cam", "host", Ratio::NANOSECOND, 64, 48, format);
    for (keys, format, key, words) in [
        (json!({"rotate": 45}), "rgb8", "rotate", "not 45"),
        (json!({"crop": [1, 0, 64, 48]}), "rgb8", "crop", "which is 64x48"),
        (json!({"crop": [0, 0, 64, 48], "rotate": -90}), "rgb8", "crop", "48x64 once"),
        (json!({"crop": [u32::MAX, 0, 2, 2]}), "rgb8", "crop", "outside"),
        (json!({"crop": [8, 8, 0, 4]}), "rgb8", "crop", "leaves nothing"),
        (json!({"resize": [0, 4]}), "rgb8", "resize", "0x4"),
        (json!({"fit": "pad"}), "rgb8", "fit", "add resize"),
        (json!({"range": [9, 9]}), "16UC1", "range", "the lower first"),
        (json!({"range": [0, 9]}), "rgb8", "range", "16-bit grey"),
        (json!({"range": [0, 9]}), "32FC1", "range", "floats"),
        (json!({"swap-red-blue": true}), "16UC1", "swap-red-blue", "no colours"),
    ] {
        let (found, problem) = steps(keys).apply(&raw(format)).unwrap_err();
        assert!(found == key && problem.contains(words), "{found}: {problem}");
    }
}
