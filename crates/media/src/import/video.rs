//! What a video track's packets add to, or correct in, its container's account of them.

use ca3_core::{Encoding, Picture};

use super::file::Storage;
use crate::codec::{self, Access, Coding, Parser, Traits};
use crate::mp4::{self, Sample, entry};
use crate::{Error, Result};

/// How many packets are searched for B-frames that the container does not declare.
const PACKETS_SEARCHED: usize = 64;

pub(super) struct Video {
    pub encoding: Encoding,
    pub picture: Picture,
    /// Where the track changes its codec configuration, each one's parameter sets; else nothing.
    pub headers: Vec<Vec<u8>>,
    first_keyframe: usize,
    /// Pictures shown before this time refer to pictures that were cut away.
    first_decodable: i64,
}

impl Video {
    /// Corrects the times of `track`, which has samples, where they are not in presentation order.
    pub fn inspect(track: &mut mp4::Track, storage: &Storage) -> Result<Self> {
        let path = &storage.path;
        let broken = || Error::damaged(path, "its codec description is broken");
        let first_keyframe =
            track.samples.iter().position(|sample| sample.is_sync && sample.size > 0);
        let first_keyframe =
            first_keyframe.ok_or_else(|| Error::damaged(path, "its video has no keyframe"))?;
        let keyframe = track.samples[first_keyframe];
        let describe =
            |entry: &Vec<u8>| entry::read_visual(entry, &track.matrix).ok_or_else(broken);
        let (encoding, picture) = describe(&track.entries[keyframe.entry as usize])?;
        let coding = Coding::from_name(&encoding.name);
        let mut video = Self {
            encoding,
            picture,
            headers: Vec::new(),
            first_keyframe,
            first_decodable: i64::MIN,
        };

        if track.samples.iter().any(|sample| sample.entry != keyframe.entry) {
            let changes = || {
                Error::unsupported(path, "its codec changes part way; re-encode it as one video")
            };
            for entry in &track.entries {
                let other = describe(entry)?.0;
                let parser = codec::parser(coding, &other.config)
                    .filter(|_| other.name == video.encoding.name);
                let parser =
                    parser.filter(|parser| parser.length_size() == 4).ok_or_else(changes)?;
                video.headers.push(parser.headers());
            }
        }
        if coding != Coding::Opaque {
            let mut parser = codec::parser(coding, &video.encoding.config).ok_or_else(broken)?;
            let traits = parse(parser.as_mut(), storage, &[keyframe])?;
            if traits[0].access == Access::Open {
                video.first_decodable = keyframe.time;
            }
            if let Some(shape) = parser.shape() {
                (video.picture.width, video.picture.height) = (shape.width, shape.height);
            }
            if coding == Coding::Hevc || parser.h264().is_some_and(|h264| h264.may_reorder()) {
                video.restore_order(&mut track.samples[first_keyframe..], storage)?;
            }
        }
        if video.picture.width == 0 || video.picture.height == 0 {
            return Err(broken());
        }
        Ok(video)
    }

    /// Whether a decoder makes a picture of a sample.
    pub fn can_show(&self, index: usize, sample: &Sample) -> bool {
        index >= self.first_keyframe && sample.time >= self.first_decodable && sample.size > 0
    }

    /// AVI files, and MP4s made from bare streams, stamp B-frames in decode order. Their pictures
    /// still come out of a decoder in the right order, so the times are dealt out in that one.
    fn restore_order(&mut self, samples: &mut [Sample], storage: &Storage) -> Result<()> {
        let display_order = |samples: &[Sample]| {
            let parser =
                codec::parser(Coding::from_name(&self.encoding.name), &self.encoding.config);
            let traits =
                parser.map(|mut parser| parse(parser.as_mut(), storage, samples)).transpose()?;
            let keys =
                traits.unwrap_or_default().into_iter().enumerate().filter(|(_, it)| it.one_picture);
            Ok::<_, Error>(
                keys.map(|(index, it)| Some((it.display?, index))).collect::<Option<Vec<_>>>(),
            )
        };
        if !samples.is_sorted_by_key(|sample| sample.time)
            || display_order(&samples[..samples.len().min(PACKETS_SEARCHED)])?
                .is_none_or(|keys| keys.is_sorted())
        {
            return Ok(());
        }
        let Some(mut keys) = display_order(samples)? else { return Ok(()) };
        let times: Vec<_> = keys.iter().map(|&(_, index)| samples[index].time).collect();
        keys.sort_unstable();
        for ((_, index), time) in keys.into_iter().zip(times) {
            samples[index].time = time;
        }
        if self.first_decodable > i64::MIN {
            self.first_decodable = samples[0].time;
        }
        Ok(())
    }
}

fn parse(parser: &mut dyn Parser, storage: &Storage, samples: &[Sample]) -> Result<Vec<Traits>> {
    let mut packet = Vec::new();
    let parse = |sample: &Sample| {
        packet.clear();
        mp4::read_samples(&storage.file, &[*sample], &mut packet)
            .map_err(Error::io(&storage.path))?;
        Ok(parser.parse(&packet))
    };
    samples.iter().map(parse).collect()
}
