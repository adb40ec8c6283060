//! Which of the work that earlier attempts did can still be trusted.

use ca3_format::{FileRecord, Result, in_order};
use rayon::prelude::*;

use crate::export::request::Request;
use crate::work::{ExportPlan, Output, Receipt};

/// The receipts of some works, where their files are whole. Other receipts are removed.
///
/// Files on a disk are hashed again if they were not synced, or if `is_wary`.
pub(in crate::export) fn finished(
    request: &Request,
    output: &Output,
    plan: &ExportPlan,
    numbers: &[usize],
    is_wary: bool,
) -> Result<Vec<Option<Receipt>>> {
    let reported = output.reported()?;
    let ids: Vec<_> = numbers.iter().map(|&number| &plan.works[number].id).collect();
    let receipts = in_order(
        ids.par_iter().map(|&id| if reported.contains(id) { output.receipt(id) } else { Ok(None) }),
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
    output.remove_receipts(void.map(|(id, _)| id.as_str()))?;
    Ok(receipts)
}
