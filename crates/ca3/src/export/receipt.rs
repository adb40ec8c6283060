//! What an attempt at some work leaves to say how it ended.

use std::collections::HashSet;

use ca3_archive::document::{self, Layout};
use ca3_core::Hash;
use ca3_format::{FileRecord, Notes, Result, in_order};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::output::{ATTEMPTS, FAILURES, Output, RECEIPTS};
use super::plan::Plan;
use super::{Failure, Request, VideoSummary};
use crate::store::{Durability, key};

/// A recording that is written. Of all attempts at one work, the first to store its receipt wins.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Receipt {
    pub work: String,
    pub attempt: String,
    /// Whether its files were synced before it was stored.
    pub durable: bool,
    /// Whether they were read back.
    pub checked: bool,
    /// Whether they hold the whole recording.
    pub complete: bool,
    pub hash: Hash,
    /// The layout of its manifest.
    #[serde(default, skip_serializing_if = "Layout::is_first")]
    pub needs: Layout,
    pub manifest: FileRecord,
    pub files: Vec<FileRecord>,
    pub videos: Vec<VideoSummary>,
    pub notes: Notes,
    /// Whether another command wrote it.
    #[serde(skip)]
    pub is_resumed: bool,
}

fn receipt_key(work: &str) -> String {
    key(RECEIPTS, &format!("{work}.json"))
}

fn failure_key(work: &str) -> String {
    key(FAILURES, &format!("{work}.json"))
}

pub(super) fn attempt_folder(attempt: &str) -> String {
    key(ATTEMPTS, attempt)
}

impl Receipt {
    /// Where its files wait to be published.
    pub fn folder(&self) -> String {
        attempt_folder(&self.attempt)
    }

    /// Its files, and then its manifest.
    pub fn all_files(&self) -> impl Iterator<Item = &FileRecord> {
        self.files.iter().chain([&self.manifest])
    }

    pub fn keys(&self) -> Vec<String> {
        let folder = self.folder();
        self.all_files().map(|file| key(&folder, &file.path)).collect()
    }

    /// Stores it, and gives the winner.
    pub fn hand_in(self, output: &Output) -> Result<Self> {
        let key = receipt_key(&self.work);
        let durability = if self.durable { Durability::Synced } else { Durability::Cached };
        if output.create(&key, &document::to_bytes(&self, key.as_ref())?, durability)? {
            return Ok(self);
        }
        read(output, &self.work)?.ok_or_else(|| ca3_format::Error::missing(output.root().join(key)))
    }
}

/// `None` also for one that a power cut has torn.
fn read(output: &Output, work: &str) -> Result<Option<Receipt>> {
    let key = receipt_key(work);
    let receipt =
        output.read(&key)?.and_then(|bytes| document::parse::<Receipt>(&bytes, key.as_ref()).ok());
    Ok(receipt.filter(|it| it.work == work).map(|it| Receipt { is_resumed: true, ..it }))
}

/// The ids of the works that have a receipt.
pub(super) fn reported(output: &Output) -> Result<HashSet<String>> {
    let names = output.children(RECEIPTS)?;
    Ok(names.iter().filter_map(|name| name.strip_suffix(".json")).map(str::to_owned).collect())
}

/// The receipts of some works, where their files are whole. Other receipts are removed.
///
/// Files on a disk are hashed again if they were not synced, or if `is_wary`.
pub(super) fn find(
    request: &Request,
    output: &Output,
    plan: &Plan,
    numbers: &[usize],
    is_wary: bool,
) -> Result<Vec<Option<Receipt>>> {
    let reported = reported(output)?;
    let ids: Vec<_> = numbers.iter().map(|&number| &plan.works[number].id).collect();
    let receipts = in_order(
        ids.par_iter().map(|&id| if reported.contains(id) { read(output, id) } else { Ok(None) }),
    )?;
    let keys: Vec<_> = receipts.iter().flatten().flat_map(Receipt::keys).collect();
    let mut sizes = output.sizes(&keys)?.into_iter();
    let mut has_sizes = |receipt: &Receipt| {
        receipt.all_files().zip(&mut sizes).filter(|(file, size)| Some(file.size) != *size).count()
            == 0
    };
    let receipts: Vec<_> =
        receipts.into_iter().map(|receipt| receipt.filter(&mut has_sizes)).collect();

    let is_good = |receipt: &Receipt| {
        let root = output.root().join(receipt.folder());
        let is_trusted = output.is_remote() || receipt.durable && !is_wary;
        let is_unchanged = |file: &FileRecord| {
            ca3_core::Cancellation::check().is_ok() && file.check(&root).is_ok()
        };
        (receipt.checked || !request.verifies())
            && (is_trusted || receipt.all_files().all(is_unchanged))
    };
    let receipts: Vec<_> =
        receipts.into_par_iter().map(|receipt| receipt.filter(is_good)).collect();
    ca3_core::Cancellation::check()?;
    let void = ids
        .iter()
        .zip(&receipts)
        .filter(|(id, receipt)| receipt.is_none() && reported.contains(**id));
    output.remove(&void.map(|(id, _)| receipt_key(id)).collect::<Vec<_>>())?;
    Ok(receipts)
}

/// Tells the commit that a work was tried, and why it failed.
pub(super) fn record_failure(output: &Output, work: &str, failure: &Failure) -> Result<()> {
    let key = failure_key(work);
    output.replace(&key, &document::to_bytes(failure, key.as_ref())?)
}

pub(super) fn read_failure(output: &Output, work: &str) -> Result<Option<Failure>> {
    output.document(&failure_key(work))
}
