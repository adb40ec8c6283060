//! The control documents of an export, which follow from its recordings' manifests alone.

use ca3_core::Hash;
use ca3_format::{AtPath, Manifest, Result};

use crate::layout::Details;
use crate::layout::documents::{
    Document, Named, Object, Page, PageEntry, RECORD_CODEC, ROOT, Root, SHARD_FORMAT, ShardEntry,
    Snapshot,
};

const SHARDS_PER_PAGE: usize = 10_000;
/// The first release of the format's package that reads references without a generation.
const OLDEST_READER: &str = "0.3.0";

/// Hands over each document's path and text, the root last.
pub(crate) fn visit_documents(
    manifests: impl Iterator<Item = Result<Manifest>>,
    visit: impl FnMut(&str, &str) -> Result<()>,
) -> Result<()> {
    documents(manifests.map(|manifest| manifest?.details()), visit)
}

fn documents(
    recordings: impl Iterator<Item = Result<Details>>,
    mut visit: impl FnMut(&str, &str) -> Result<()>,
) -> Result<()> {
    let (mut all, mut id, mut first_id) = (Vec::new(), Hash::of(b""), None);
    for details in recordings {
        let details = details?;
        id = Hash::of(format!("{id}{}", details.shard).as_bytes());
        first_id.get_or_insert(id);
        all.extend(Some(details).filter(|details| details.records > 0));
    }
    let snapshot_id = format!("{id:.32}");
    let mut emit = |path: String, text: serde_json::Result<String>| {
        let text = text.at(&path)?;
        visit(&path, &text).map(|()| Object { path, stored_bytes: text.len() as u64 })
    };

    let (mut pages, mut ordinal) = (Vec::new(), 0_u64);
    for (number, recordings) in all.chunks(SHARDS_PER_PAGE).enumerate() {
        let first_ordinal = ordinal;
        let shards = recordings.iter().map(|details| {
            let ([data, metadata], record_count) = (details.objects(), details.records);
            let first_ordinal = ordinal;
            ordinal = ordinal.saturating_add(record_count);
            ShardEntry { first_ordinal, record_count, data, metadata, record_indices: None }
        });
        let shards = shards.collect();
        let page = Page { first_ordinal, record_count: ordinal - first_ordinal, shards };
        let path = format!("manifests/{id:.2}/{snapshot_id}-{number:08}.json");
        pages.push(PageEntry {
            first_ordinal,
            record_count: page.record_count,
            shard_count: recordings.len() as u64,
            stored_bytes: stored_bytes(recordings),
            object: emit(path, page.to_text())?,
        });
    }
    let path = format!("snapshots/{snapshot_id}/snapshot.json");
    let snapshot = Snapshot {
        snapshot_id,
        record_count: ordinal,
        shard_count: all.len() as u64,
        stored_bytes: stored_bytes(&all),
        manifests: pages,
    };
    let root = Root {
        dataset_id: format!("ca3-{:.16}", first_id.unwrap_or(id)),
        metadata: Default::default(),
        min_reader_version: Some(OLDEST_READER.into()),
        record_codec: Named { name: RECORD_CODEC.into() },
        shard_format: Named { name: SHARD_FORMAT.into() },
        snapshot: emit(path, snapshot.to_text())?,
    };
    emit(ROOT.into(), root.to_text()).map(drop)
}

fn stored_bytes(recordings: &[Details]) -> u64 {
    let sizes = recordings.iter().flat_map(|details| [details.data_bytes, details.metadata_bytes]);
    sizes.fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paths and texts for recordings of three records each, but for an empty second one.
    fn commit(count: u32) -> Vec<(String, String)> {
        let recordings = (0..count).map(|at| {
            let (shard, records) = (Hash::of(&at.to_le_bytes()), if at == 1 { 0 } else { 3 });
            Ok(Details { window_rows: 1, shard, records, data_bytes: 5, metadata_bytes: 2 })
        });
        let mut all = Vec::new();
        let keep = |path: &str, text: &str| {
            all.push((path.to_owned(), text.to_owned()));
            Ok(())
        };
        documents(recordings, keep).unwrap();
        all
    }

    #[test]
    fn pages_continue_one_another_and_the_root_comes_last() {
        let [_, (path, page), (_, snapshot), (root, _)] = &commit(10_003)[..] else { panic!() };
        let (last, snapshot) =
            (Page::parse(page.as_bytes()).unwrap(), Snapshot::parse(snapshot.as_bytes()).unwrap());
        let ordinals: Vec<_> = last.shards.iter().map(|shard| shard.first_ordinal).collect();
        assert_eq!((last.first_ordinal, ordinals), (30_000, vec![30_000, 30_003]));
        let totals = (snapshot.record_count, snapshot.shard_count, snapshot.stored_bytes);
        assert_eq!(totals, (30_006, 10_002, 70_014));
        let PageEntry { object, stored_bytes, .. } = &snapshot.manifests[1];
        assert_eq!((&object.path, object.stored_bytes), (path, page.len() as u64));
        assert_eq!((*stored_bytes, root.as_str()), (14, ROOT));
    }

    #[test]
    fn more_recordings_keep_the_dataset_id_and_get_another_snapshot() {
        let [few, more] = [1, 3].map(|count| Root::parse(commit(count)[2].1.as_bytes()).unwrap());
        assert_eq!(few.dataset_id, more.dataset_id);
        assert_ne!(few.snapshot.path, more.snapshot.path);
    }
}
