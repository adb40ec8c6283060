//! The samples of a fragmented file.

use mp4_atom::{Tfdt, Tfhd, Trex, Trun};

use super::boxes::{Parsed, all, decode, is_whole, optional, required};
use super::tables::{Collector, Sample};

/// The sample is marked as no sync sample, or as depending on others.
pub(super) const NOT_SYNC: u32 = 0x0101_0000;

/// Adds the samples of the `moof` box that begins at byte `start` to their tracks.
pub(super) fn unroll(
    fragment: &[u8],
    start: u64,
    defaults: &[Trex],
    tracks: &mut [(u32, Collector)],
) -> Parsed<()> {
    if !is_whole(fragment) {
        return Err(format!("the fragment at byte {start} is broken"));
    }
    let mut offset = start;
    for part in all(fragment, b"traf") {
        let header: Tfhd = required(part)?;
        let unknown = || format!("the fragment at byte {start} belongs to no track");
        let default =
            defaults.iter().find(|it| it.track_id == header.track_id).ok_or_else(unknown)?;
        let (_, track) =
            tracks.iter_mut().find(|it| it.0 == header.track_id).ok_or_else(unknown)?;
        if let Some(time) = optional::<Tfdt>(part)? {
            // Writers that start before zero wrap around.
            track.clock = time.base_media_decode_time as i64;
        }
        let base = header.base_data_offset.unwrap_or(if header.default_base_is_moof {
            start
        } else {
            offset
        });
        let entry =
            header.sample_description_index.unwrap_or(default.default_sample_description_index);
        offset = base;
        for run in all(part, b"trun") {
            let run: Trun = decode(run)?;

            if let Some(distance) = run.data_offset {
                offset = base.checked_add_signed(distance.into()).unwrap_or(u64::MAX);
            }
            for sample in run.samples.iter() {
                let size = sample
                    .size
                    .or(header.default_sample_size)
                    .unwrap_or(default.default_sample_size);
                let duration = sample.duration.or(header.default_sample_duration);
                let flags = sample.flags.or(header.default_sample_flags);
                track.push(Sample {
                    offset,
                    time: (sample.cts.unwrap_or(0) as i32).into(),
                    size,
                    duration: duration.unwrap_or(default.default_sample_duration),
                    entry: entry.saturating_sub(1),
                    is_sync: flags.unwrap_or(default.default_sample_flags) & NOT_SYNC == 0,
                })?;
                offset += u64::from(size);
            }
        }
    }
    Ok(())
}
