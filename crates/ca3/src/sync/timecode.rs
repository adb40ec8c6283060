//! `--sync timecode`: files that say when in the day they began.

use arrow_array::cast::AsArray;
use ca3_core::{Recording, Select, Stream};
use ca3_format::{Error, Result};
use ca3_media::Timecode;
use ca3_timesync::{Devices, Link};

use super::evidence::level_line;
use super::settings::TIMECODE;
use super::signals::Signals;
use super::take::Wanted;

const DAY_NS: i64 = 86_400_000_000_000;
/// Drop-frame's day is 86 ms short, and that of 29.97 without it 86 s long.
const SAME_DAY_NS: u64 = 1_000_000_000;

/// The timecode of a file, which goes by its first stream, and the stream at whose first sample it holds.
fn of_file(recording: &dyn Recording, file: usize) -> Result<Option<(Timecode, usize)>> {
    let catalog = recording.catalog();
    let main = &catalog.streams[file];
    for (index, stream) in catalog.streams.iter().enumerate() {
        let encoding = stream.encoding().filter(|it| Timecode::is_track(it));
        if let Some(encoding) = encoding.filter(|_| Devices::file_of(catalog, index) == main.name) {
            let batch = recording.read_batch(index, 0..1, Select::All)?;
            let packets = batch.values[Stream::DATA].as_binary_opt::<i32>();
            let first = packets.and_then(|packets| packets.iter().next()?);
            return Ok(first
                .and_then(|it| Timecode::of_packet(encoding, it))
                .map(|it| (it, index)));
        }
    }
    let chunk = catalog.attachments.iter().position(|attachment| {
        attachment.stream.as_ref() == Some(&main.name) && attachment.name.ends_with(" bext")
    });
    let Some((chunk, rate)) = chunk.zip(main.rate) else { return Ok(None) };
    Ok(Timecode::of_broadcast_chunk(&recording.attachment(chunk)?, rate).map(|it| (it, file)))
}

/// Each file with a timecode, beside the one that stays: the reference's, or else the first video by name.
pub(super) fn pairs(
    recording: &dyn Recording,
    reference: Option<&String>,
) -> Result<Vec<[usize; 2]>> {
    let (streams, mut files) = (&recording.catalog().streams, Vec::new());
    for file in 0..streams.len() {
        files.extend(of_file(recording, file)?.map(|_| file));
    }
    files.sort_by_key(|&file| {
        let stream = &streams[file];
        (Some(&stream.name) != reference, stream.picture.is_none(), &stream.name)
    });
    let having = match files[..] {
        [] => "no file has one".to_owned(),
        [only] => format!("only {:?} has one", streams[only].name),
        [stays, ref others @ ..] => return Ok(others.iter().map(|&file| [file, stays]).collect()),
    };
    Err(Error::Unfit(format!(
        "--sync {TIMECODE} needs two files with a timecode, and {having}. It is read from the timecode track \
         of an MP4 or MOV, and from a broadcast WAV. Sound can be matched instead: --sync a.audio=b.audio"
    )))
}

pub(super) fn link(signals: &Signals<'_>, wanted: &Wanted) -> Result<Link> {
    let mut link = signals.named(wanted);
    let unfit = |problem: &str| {
        Error::Unfit(format!(
            "--sync {TIMECODE}: {:?} and {:?} {problem}",
            link.stream, link.against
        ))
    };
    let start = |file: usize| {
        let (timecode, stream) =
            of_file(&signals.recording, file)?.ok_or_else(|| unfit("need a timecode"))?;
        let time = signals
            .time(stream, 0)?
            .ok_or_else(|| unfit("have a timecode whose time is unknown"))?;
        Ok::<_, Error>((timecode, time))
    };
    let ((a, a_ns), (b, b_ns)) = (start(wanted.ends[0])?, start(wanted.ends[1])?);
    if a.day_ns.zip(b.day_ns).is_some_and(|(one, other)| one.abs_diff(other) > SAME_DAY_NS) {
        return Err(unfit(
            "count in different ways: one timecode keeps to the time of day, and the other, at an NTSC rate \
             without drop-frame, falls behind it by 3.6 s an hour. Match their sound instead",
        ));
    }
    // The nearer way round, for a take that runs over midnight.
    let day = i128::from(a.day_ns.or(b.day_ns).unwrap_or(DAY_NS));
    let later =
        (i128::from(a.elapsed_ns) - i128::from(b.elapsed_ns) + day / 2).rem_euclid(day) - day / 2;
    let offset = b_ns.saturating_sub(a_ns).saturating_add(later as i64);

    let (own, other) = (signals.extent(wanted.ends[0])?, signals.extent(wanted.ends[1])?);
    let other = other.map(|time| time.saturating_sub(offset));
    let overlap = [own[0].max(other[0]), own[1].min(other[1])];
    if overlap[0] > overlap[1] {
        let apart = overlap[0].abs_diff(overlap[1]) as f64 / 1e9;
        return Err(unfit(&format!(
            "do not overlap by their timecodes: one ends {apart:.3} s before the other begins. Check that both \
             were set from one source"
        )));
    }
    let sigma = (a.step_ns as f64).hypot(b.step_ns as f64) / 12_f64.sqrt();
    // A timecode says when a file began, and nothing of how its clock ran on.
    link.line = level_line(offset, sigma as i64, overlap);
    link.line.gain_sigma_ppb = link.line.wander_ppb;
    (link.method, link.score_ppm, link.pair_count) = (TIMECODE.to_owned(), 1_000_000, 1);
    link.pairs = vec![[a_ns, a_ns.saturating_add(offset), 0]];
    Ok(link)
}
