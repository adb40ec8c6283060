//! Collecting pictures into batches.

use std::mem::take;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, BooleanArray, Int64Array};
use arrow_buffer::OffsetBuffer;
use ca3_core::Batch;

use crate::{Error, Result};

/// A batch of packets is closed once it holds this much.
pub(crate) const BATCH_BYTES: usize = 1 << 20;

/// `bytes` cut into values of these sizes, which add up to it.
pub(crate) fn binary_array(
    bytes: Vec<u8>,
    sizes: impl IntoIterator<Item = usize>,
) -> Result<BinaryArray> {
    if i32::try_from(bytes.len()).is_err() {
        return Err(Error::Invalid("more than 2 GB of packets cannot be held at once".into()));
    }
    let array = BinaryArray::try_new(OffsetBuffer::from_lengths(sizes), bytes.into(), None);
    Ok(array.map_err(ca3_core::Error::from)?)
}

/// One sample of a frames stream.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet {
    /// The coded picture, framed as in an MP4.
    pub data: Vec<u8>,
    /// Rises in presentation order.
    pub order: i64,
    /// Whether decoding can start here.
    pub keyframe: bool,
    /// Whether it cannot be shown, for want of the pictures before it.
    pub hidden: bool,
    /// Whether a picture that others refer to is missing before it. Only H.264 tells.
    pub follows_loss: bool,
}

/// Builds the batches of one frames stream, one after another.
#[derive(Debug, Default)]
pub struct FrameBatch {
    bytes: Vec<u8>,
    sizes: Vec<usize>,
    ticks: Vec<i64>,
    order: Vec<i64>,
    keyframes: Vec<bool>,
    hidden: Vec<bool>,
    images: i64,
}

impl FrameBatch {
    /// Adds a JPEG, PNG or raw image, to be shown after those added before it.
    pub fn push_image(&mut self, tick: i64, image: &[u8]) {
        self.push(tick, image, self.images, true, false);
        self.images += 1;
    }

    /// Adds a packet of video.
    pub fn push_packet(&mut self, tick: i64, packet: &Packet) {
        self.push(tick, &packet.data, packet.order, packet.keyframe, packet.hidden);
    }

    fn push(&mut self, tick: i64, data: &[u8], order: i64, keyframe: bool, hidden: bool) {
        self.bytes.extend_from_slice(data);
        self.sizes.push(data.len());
        self.ticks.push(tick);
        self.order.push(order);
        self.keyframes.push(keyframe);
        self.hidden.push(hidden);
    }

    /// Whether nothing has been added since the last batch.
    pub fn is_empty(&self) -> bool {
        self.ticks.is_empty()
    }

    /// Whether it is time to [`take`](Self::take) a batch.
    pub fn is_full(&self) -> bool {
        self.bytes.len() + 32 * self.ticks.len() >= BATCH_BYTES
    }

    /// What has been added since the last batch.
    pub fn take(&mut self) -> Result<Batch> {
        let values: Vec<ArrayRef> = vec![
            Arc::new(binary_array(take(&mut self.bytes), take(&mut self.sizes))?),
            Arc::new(Int64Array::from(take(&mut self.order))),
            Arc::new(BooleanArray::from(take(&mut self.keyframes))),
            Arc::new(BooleanArray::from(take(&mut self.hidden))),
        ];
        Ok(Batch::new(take(&mut self.ticks), values))
    }
}
