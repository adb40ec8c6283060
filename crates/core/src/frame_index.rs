//! A camera's packets and frames, each by the other.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;

use crate::{Error, Kind, Recording, Result, Select, Stream};

/// The order of a frames stream. A *sample* is a packet, counted in decode order. A *frame* is a
/// packet that is shown, counted in presentation order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FrameIndex {
    order: Vec<i64>,
    keyframes: Vec<bool>,
    sample_of_frame: Vec<u64>,
    frame_of_sample: Vec<Option<u64>>,
}

impl FrameIndex {
    /// Reads it without touching the packets.
    pub fn read(recording: &dyn Recording, stream: usize) -> Result<Self> {
        let descriptor = recording.catalog().stream(stream)?;
        let not_frames = || Error::invalid(format!("stream {:?} holds no frames", descriptor.name));
        if descriptor.kind != Kind::Frames {
            return Err(not_frames());
        }
        let (mut order, mut keyframes, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
        for batch in recording.read_all(stream, Select::Fixed)? {
            let values = batch?.values;
            let flags = |field: usize| {
                values.get(field).and_then(|flags| flags.as_boolean_opt()).ok_or_else(not_frames)
            };
            keyframes.extend(flags(Stream::KEYFRAME)?.values());
            hidden.extend(flags(Stream::HIDDEN)?.values());
            order.extend(
                values[Stream::ORDER]
                    .as_primitive_opt::<Int64Type>()
                    .ok_or_else(not_frames)?
                    .values(),
            );
        }
        let mut sample_of_frame: Vec<_> =
            (0..order.len() as u64).filter(|&sample| !hidden[sample as usize]).collect();
        sample_of_frame.sort_by_key(|&sample| order[sample as usize]);
        let mut frame_of_sample = vec![None; order.len()];
        for (frame, &sample) in sample_of_frame.iter().enumerate() {
            frame_of_sample[sample as usize] = Some(frame as u64);
        }
        Ok(Self { order, keyframes, sample_of_frame, frame_of_sample })
    }

    /// For each frame, its sample.
    pub fn samples(&self) -> &[u64] {
        &self.sample_of_frame
    }

    /// For each sample, its frame; `None` where it is hidden.
    pub fn frames(&self) -> &[Option<u64>] {
        &self.frame_of_sample
    }

    /// For each sample, whether decoding can start there.
    pub fn keyframes(&self) -> &[bool] {
        &self.keyframes
    }

    /// For each sample, hidden ones too, the key by which it is presented.
    pub fn order(&self) -> &[i64] {
        &self.order
    }
}
