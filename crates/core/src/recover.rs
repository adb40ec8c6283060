//! Saving what is whole of a damaged file.

use std::path::Path;
use std::sync::Arc;

use arrow_array::BooleanArray;
use ca3_container::Salvage;

use crate::file::in_file;
use crate::sink::copy_edited;
use crate::{
    ByteSource, Ca3File, FrameIndex, Kind, Loss, Recording, Result, Sink, Stream, zstd_codec,
};

/// Writes every whole chunk of a cut or damaged CA3 file to `sink`, and says what is missing. `name` is
/// what errors call the file.
///
/// Video packets that may depend on a lost one are kept but hidden, since they would decode to wrong
/// pictures.
pub fn recover(
    source: impl ByteSource + 'static,
    name: &Path,
    sink: &mut dyn Sink,
) -> Result<Vec<Loss>> {
    let Salvage { reader, mut losses, .. } =
        Salvage::scan(source, &[zstd_codec()]).map_err(in_file(name))?;
    let file = Ca3File::from_reader(Ok(reader), name)?;
    let mut hidden = Vec::new();
    for (index, stream) in file.catalog().streams.iter().enumerate() {
        let holes = losses.iter().filter_map(|loss| match loss {
            Loss::Samples { stream: name, at, .. }
                if *name == stream.name && stream.kind == Kind::Frames =>
            {
                Some(*at)
            }
            _ => None,
        });
        let holes: Vec<_> = holes.collect();
        if holes.is_empty() {
            hidden.push(None);
            continue;
        }
        let frames = FrameIndex::read(&file, index)?;
        let flags = hide_undecodable(&frames, &holes);
        let newly = frames.samples().iter().filter(|&&sample| flags[sample as usize]).count();
        let problem = format!(
            "stream {:?} has {newly} frames that depend on lost ones; they are hidden",
            stream.name
        );
        losses.extend((newly > 0).then_some(Loss::Unusable(problem)));
        hidden.push(Some(BooleanArray::from(flags)));
    }
    copy_edited(&file, sink, |stream, first, mut batch| {
        if let Some(flags) = &hidden[stream] {
            batch.values[Stream::HIDDEN] = Arc::new(flags.slice(first as usize, batch.len()));
        }
        Ok(batch)
    })?;
    Ok(losses)
}

/// After each hole: the packets up to the next keyframe, and those presented before that keyframe.
fn hide_undecodable(frames: &FrameIndex, holes: &[u64]) -> Vec<bool> {
    let mut hidden: Vec<_> = frames.frames().iter().map(Option::is_none).collect();
    let (keyframes, order) = (frames.keyframes(), frames.order());
    for &hole in holes {
        let hole = hole as usize;
        let keyframe =
            (hole..hidden.len()).find(|&sample| keyframes[sample]).unwrap_or(hidden.len());
        hidden[hole..keyframe].fill(true);
        for sample in (keyframe + 1..hidden.len()).take_while(|&sample| !keyframes[sample]) {
            hidden[sample] |= order[sample] < order[keyframe];
        }
    }
    hidden
}
