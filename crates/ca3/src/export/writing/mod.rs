//! The second stage: from the works of a plan to receipts, in a folder that no other command knows of.

mod former;
mod reuse;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::mpsc::Sender;

use ca3_archive::Exported;
use ca3_core::Cancellation;
use ca3_format::{AtPath, Error, FileRecord, Files, Job, Result, Staging};

pub(super) use self::former::Former;
pub(super) use self::reuse::finished;
use super::head_start::Footage;
use super::inputs::Inputs;
use super::request::Request;
use crate::durable::sync_behind;
use crate::progress::run_stage_until;
use crate::store::key;
use crate::work::{ExportPlan, Output, Receipt, VideoSummary, attempt_folder, new_attempt};

/// So many recordings are synced while others are written. Fewer gain little, and more are quicker to sync at once.
const SYNCED_BEHIND: RangeInclusive<usize> = 8..=250;

/// A receipt or an error for each of the works `numbers`, of which some are `done`. An error that is no
/// recording's fault stops them all.
pub(super) fn run(
    request: &Request,
    output: &Output,
    plan: &ExportPlan,
    (numbers, done): (&[usize], Vec<Option<Receipt>>),
    (inputs, former): (&Inputs, &Former),
) -> Result<Vec<Result<Receipt>>> {
    let open = numbers.iter().zip(&done).filter(|(_, done)| done.is_none());
    let open: Vec<_> = open.map(|(&number, _)| number).collect();
    let name = new_attempt();
    let folder = attempt_folder(&name);
    let attempt = |number: usize| {
        let store = || {
            let built = output.build_in(&folder)?;
            let key = plan.works[number].footage_key(&plan.options)?;
            let footage = match former.footage(output, key)? {
                None => inputs.head_start.take(key)?,
                found => found,
            };
            let written = write(request, plan, number, (inputs, footage), &built.root)?;
            let receipt = Receipt { attempt: name.clone(), durable: plan.frozen, ..written };
            output.send(
                &built,
                &receipt.all_files().map(|it| &it.path[..]).collect::<Vec<_>>(),
                &folder,
            )?;
            // Whoever commits a job may be on another machine, which cannot sync this one's files.
            if receipt.durable {
                output.sync(&receipt.keys())?;
            }
            Ok(receipt)
        };
        let result = store().and_then(|receipt: Receipt| receipt.hand_in(output));
        if result.is_ok() {
            inputs.release(&plan.works[number], plan.frozen);
        }
        if result.as_ref().is_ok_and(|winner| winner.attempt != name)
            || result.is_err() && !output.is_remote()
        {
            // The rest of its files, and what cannot be removed now, go with the work folder.
            let _ = output
                .remove_folder(&key(&folder, &request.exporter.folder(&plan.works[number].name)));
        }
        result
    };
    let write_all = |written: Option<&Sender<(usize, Vec<String>)>>| {
        run_stage_until(request.progress, "writing", &open, |position, &number| {
            attempt(number).inspect(|receipt| {
                if let Some(written) = written.filter(|_| !receipt.durable) {
                    // Nobody listens after a failure, which is reported at the end.
                    let _ = written.send((position, receipt.keys()));
                }
            })
        })
    };
    let sync = |batch: &[(usize, Vec<String>)]| {
        output.sync(&batch.iter().flat_map(|(_, keys)| keys.clone()).collect::<Vec<_>>())
    };
    let (mut results, synced) = if SYNCED_BEHIND.contains(&open.len()) && !output.is_remote() {
        sync_behind(output.root(), sync, |written| write_all(Some(written)))?
    } else {
        (write_all(None)?, Vec::new())
    };
    for (position, _) in synced {
        results[position].iter_mut().for_each(|receipt| receipt.durable = true);
    }
    let mut results = results.into_iter();
    Ok(done.into_iter().filter_map(|done| done.map(Ok).or_else(|| results.next())).collect())
}

/// A lone recording with a few more cameras than cores takes them all at once, since one left for last would
/// leave cores idle.
fn threads_for_cameras(request: &Request, plan: &ExportPlan, cameras: usize) -> Option<usize> {
    let cores = rayon::current_num_threads();
    let is_free = plan.works.len() == 1 && request.options.general.jobs.is_none();
    (is_free && (cores + 1..2 * cores).contains(&cameras)).then_some(cameras)
}

/// Writes a recording and its manifest under `root`, and reads them back.
pub(super) fn write(
    request: &Request,
    plan: &ExportPlan,
    number: usize,
    (inputs, footage): (&Inputs, Option<Footage>),
    root: &Path,
) -> Result<Receipt> {
    let (exporter, work) = (request.exporter, &plan.works[number]);
    let mut options = request.own_options.clone();
    options.encoded = footage.as_ref().map(|it| (it.folder.root.clone(), it.videos.clone()));
    inputs.with_recording(request, work, |whole| {
        let recording = request.chosen_streams(&**whole)?;
        let (content, staging) = rayon::join(
            || ca3_archive::content_of(&recording),
            || Staging::replay(&work.name, &recording, &work.rows, work.recipe.as_ref()),
        );
        let (content, staging) = (content?, staging?);
        if content.hash != work.source && content.streams.len() == whole.catalog().streams.len() {
            let problem = format!(
                "its content has the hash {}, but its seal says {}",
                content.hash, work.source
            );
            return Err(Error::mismatch(work.shown_path(), problem));
        }
        let view = staging.view();
        let parts = (&plan.dataset.shared, plan.part(number));
        let job = || Job::run(exporter, root, view, &content, &options, parts);
        let (manifest, mut notes) = match threads_for_cameras(request, plan, view.cameras().len()) {
            Some(threads) => Cancellation::thread_pool(threads).at("--jobs")?.install(job),
            None => job(),
        }?;
        if let Some(footage) = &footage {
            notes.warnings.extend_from_slice(&footage.warnings);
            notes.warnings.sort();
            notes.warnings.dedup();
        }
        let is_encoded = manifest.videos.iter().any(former::is_encoded);
        let (path, bytes) = (manifest.path(), ca3_archive::manifest::to_bytes(&manifest)?);
        Files::new(root).write(&path, &bytes)?;

        let complete = manifest.omitted.is_empty();
        if request.verifies() {
            let read_back = ca3_archive::document::read_bytes(&root.join(&path))?;
            let exported = Exported::open(
                exporter,
                root,
                ca3_archive::manifest::parse(&read_back, path.as_ref())?,
            )?;
            let (content, rows) = rayon::join(
                || if complete { exported.verify_content() } else { Ok(()) },
                || exported.verify_rows_against(&view, request.options.general.deep),
            );
            content.and(rows)?;
        }
        Ok(Receipt {
            work: work.id.clone(),
            attempt: String::new(),
            durable: false,
            checked: request.verifies(),
            complete,
            hash: content.hash,
            needs: ca3_archive::manifest::layout(&manifest),
            manifest: FileRecord::of_bytes(path, &bytes),
            videos: VideoSummary::all(&manifest),
            footage: is_encoded.then(|| work.footage_key(&plan.options)).transpose()?,
            files: manifest.files,
            notes,
            is_resumed: false,
        })
    })
}
