//! The encoded videos of works that have left the plan because their episodes got other numbers.

use std::collections::{HashMap, HashSet};

use ca3_core::Hash;
use ca3_format::{FileRecord, Result, Video, in_order};
use rayon::prelude::*;

use crate::error::unless_damaged;
use crate::export::head_start::Footage;
use crate::export::request::Request;
use crate::store::key;
use crate::work::{ExportPlan, Output, Receipt};

/// Their receipts, by the key of their footage.
pub(in crate::export) struct Former(HashMap<Hash, Vec<Receipt>>);

impl Former {
    /// Those that can serve the works `numbers`, of which some are `done`.
    pub fn find(
        request: &Request,
        output: &Output,
        plan: &ExportPlan,
        (numbers, done): (&[usize], &[Option<Receipt>]),
    ) -> Result<Self> {
        let planned: HashSet<_> = plan.works.iter().map(|work| &work.id).collect();
        let ids: Vec<_> =
            output.reported()?.into_iter().filter(|id| !planned.contains(id)).collect();
        let mut by_key = HashMap::<_, Vec<_>>::new();
        if !ids.is_empty() {
            let open = numbers.iter().zip(done).filter(|(_, done)| done.is_none());
            let wanted = open.map(|(&number, _)| plan.works[number].footage_key(&plan.options));
            let wanted = wanted.collect::<Result<HashSet<_>>>()?;
            let receipts = in_order(ids.par_iter().map(|id| output.receipt(id)))?;
            for receipt in
                receipts.into_iter().flatten().filter(|it| it.checked || !request.verifies())
            {
                if let Some(key) = receipt.footage.filter(|key| wanted.contains(key)) {
                    by_key.entry(key).or_default().push(receipt);
                }
            }
        }
        Ok(Self(by_key))
    }

    /// The files that must stay for now.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        self.0.values().flatten().flat_map(|receipt| {
            let videos = receipt.files.iter().filter(|file| file.path.ends_with(".mp4"));
            videos.chain([&receipt.manifest]).map(|file| key(&receipt.folder(), &file.path))
        })
    }

    /// The videos of one of them, if they are still as they were written.
    pub fn footage(&self, output: &Output, key: Hash) -> Result<Option<Footage>> {
        for receipt in self.0.get(&key).into_iter().flatten() {
            if let Some(footage) = unless_damaged(footage_of(output, receipt))? {
                return Ok(Some(footage));
            }
        }
        Ok(None)
    }
}

fn footage_of(output: &Output, receipt: &Receipt) -> Result<Footage> {
    let (path, bytes) = output.pinned(&receipt.folder(), &receipt.manifest)?;
    let mut videos = ca3_archive::manifest::parse(&bytes, &path)?.videos;
    videos.retain(is_encoded);
    let paths: HashSet<_> = videos.iter().flat_map(|it| &it.clips).map(|it| &it.path[..]).collect();
    let files: Vec<_> = receipt.files.iter().filter(|it| paths.contains(&it.path[..])).collect();
    let folder = output.fetch(&receipt.folder(), &paths.into_iter().collect::<Vec<_>>())?;
    in_order(files.par_iter().map(|file| FileRecord::check(file, &folder.root)))?;
    Ok(Footage { folder, videos, warnings: receipt.notes.warnings.clone() })
}

/// Whether it would take an encoder to make it again.
pub(super) fn is_encoded(video: &Video) -> bool {
    video.record.clips.iter().any(|clip| clip.reencoded > 0)
}
