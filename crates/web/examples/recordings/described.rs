//! A recording from a test's description of it.

use std::sync::Arc;

use ca3_core::arrow_array::{ArrayRef, BinaryArray, BooleanArray, Float64Array, Int64Array};
use ca3_core::json::{from_json, to_json};
use ca3_core::{Batch, Ca3Writer, Encoding, Picture, Ratio, Sink, Stream, WriterOptions};
use ca3_media::VideoFile;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    clocks: Vec<Json>,
    streams: Vec<Described>,
    chunk_samples: usize,
}

#[derive(Deserialize)]
struct Described {
    /// Nanoseconds; for a video, one for each frame that is shown, which are its last.
    ticks: Vec<i64>,
    content: Content,
    /// Keys of the stream's descriptor, as a file stores them.
    #[serde(flatten)]
    keys: Map<String, Json>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Video {
        path: String,
        hidden: usize,
    },
    Images {
        codec: String,
        paths: Vec<String>,
    },
    /// For one `f64` field with validity. Null is absent.
    Numbers(Vec<Option<f64>>),
}

pub fn write(description: &str, out: &str) -> Result {
    let description: Description = serde_json::from_slice(&std::fs::read(description)?)?;
    let mut options = WriterOptions::default();
    options.chunk_samples = description.chunk_samples;
    options.codec = Some(ca3_core::zstd_codec());
    let mut writer = Ca3Writer::create(out, options)?;
    for clock in description.clocks {
        writer.add_clock(from_json(clock)?)?;
    }
    for Described { ticks, content, keys } in description.streams {
        let (mut stream, batches) = samples(content, ticks)?;
        stream.tick = Ratio::NANOSECOND;
        let mut descriptor = to_json(&stream);
        keys.into_iter().for_each(|(key, value)| descriptor[key] = value);
        let stream = writer.add_stream(from_json(descriptor)?)?;
        batches
            .iter()
            .filter(|it| !it.is_empty())
            .try_for_each(|batch| writer.append(stream, batch))?;
    }
    Ok(writer.seal().map(drop)?)
}

fn samples(content: Content, ticks: Vec<i64>) -> Result<(Stream, Vec<Batch>)> {
    let count = ticks.len();
    Ok(match content {
        Content::Video { path, hidden } => {
            let file = VideoFile::open(path)?;
            let track = file.video().ok_or("the file has no video")?;
            let batches = track.batches_of(hidden..hidden + count, Some(&ticks))?;
            (track.stream("", "host"), batches.collect::<std::result::Result<_, _>>()?)
        }
        Content::Images { codec, paths } => {
            let images = paths.iter().map(std::fs::read).collect::<std::io::Result<Vec<_>>>()?;
            let values: Vec<ArrayRef> = vec![
                Arc::new(BinaryArray::from_iter_values(images)),
                Arc::new(Int64Array::from_iter_values(0..count as i64)),
                Arc::new(BooleanArray::from(vec![true; count])),
                Arc::new(BooleanArray::from(vec![false; count])),
            ];
            let codec = Encoding::new(codec, Vec::new());
            let stream = Stream::frames("", "host", Ratio::ONE, codec, Picture::new(1, 1));
            (stream, vec![Batch::new(ticks, values)])
        }
        Content::Numbers(numbers) => {
            let codes = Vec::from_iter(numbers.iter().map(|number| u8::from(number.is_none())));
            let values = Float64Array::from_iter_values(numbers.iter().map(|it| it.unwrap_or(0.0)));
            let batch = Batch::new(ticks, vec![Arc::new(values)]).with_validity(0, codes);
            (Stream::signal("", "host", Ratio::ONE, Vec::new()), vec![batch])
        }
    })
}
