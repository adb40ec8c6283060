//! The last stage: from a plan and its receipts to a published export. No video is read.

mod obstacles;
mod placing;

use ca3_archive::document::{self, Layout};
use ca3_format::{Dataset, FileRecord, Files, Members, Result};

use self::placing::STAGED_INDEX;
pub(super) use self::placing::resume;
use super::base::{self, Base};
use super::report::{ExportReport, ExportedRecording};
use super::request::Request;
use crate::index::{self, Index, Listed, Recordings};
use crate::store::key;
use crate::work::{Decision, ExportPlan, Output, Receipt, Waiting, attempt_folder, new_attempt};

/// Publishes a plan whose works have these receipts.
pub(super) fn commit(
    request: &Request,
    output: &Output,
    plan: &ExportPlan,
    base: &Base,
    receipts: Vec<Receipt>,
) -> crate::Result<ExportReport> {
    request.progress.stage("finishing", 0);
    let folder = attempt_folder(&new_attempt());
    let (index, staged_index) = write_dataset(request, output, plan, (base, &receipts), &folder)?;
    let mut decision = Decision {
        base: base.hash,
        appends: !base.kept().is_empty(),
        recordings: receipts.iter().map(Waiting::of).collect(),
        folder,
        pages: index.pages,
        files: index.files,
        index: staged_index,
        marker: None,
        stale: Vec::new(),
    };
    obstacles::find_stale_files(output, base, &mut decision)?;

    let unsynced = receipts.iter().filter(|receipt| !receipt.durable).flat_map(Receipt::keys);
    let own = decision.pages.iter().chain(&decision.files).chain([&decision.index]);
    output
        .sync(&unsynced.chain(own.map(|it| key(&decision.folder, &it.path))).collect::<Vec<_>>())?;
    ca3_core::Cancellation::check()?;
    placing::decide(output, &decision)?;

    let mut report = ExportReport::new(request.exporter.name(), output.root());
    report.notes.warnings.clone_from(&plan.dataset.warnings);
    report.notes.warnings.extend(base::mixed(&with_newer_rules(plan, base, &receipts)));
    for (work, receipt) in plan.works.iter().zip(receipts) {
        let mut recording = ExportedRecording::new(work, receipt.hash);
        recording.verified = receipt.checked && receipt.complete;
        (recording.videos, recording.resumed) = (receipt.videos, receipt.is_resumed);
        recording.notes.extend(receipt.notes);
        report.recordings.push(recording);
    }
    Ok(report)
}

/// The recordings that follow a corrected rule, if an earlier release began the export without any.
fn with_newer_rules(plan: &ExportPlan, base: &Base, receipts: &[Receipt]) -> Vec<String> {
    let Some((index, oldest)) = base.kept_index().zip(base.oldest_revision()) else {
        return Vec::new();
    };
    let written = plan.works.iter().zip(receipts);
    let newer = written.filter(|(work, it)| work.revision > oldest && it.needs > index.layout);
    newer.map(|(work, _)| work.name.clone()).collect()
}

fn write_dataset(
    request: &Request,
    output: &Output,
    plan: &ExportPlan,
    (base, receipts): (&Base, &[Receipt]),
    folder: &str,
) -> Result<(Index, FileRecord)> {
    let kept = base.kept();
    let layouts = receipts.iter().map(|it| it.needs).chain(base.kept_index().map(|it| it.layout));
    let new = plan.works.iter().zip(receipts).map(|(work, receipt)| Listed {
        name: work.name.clone(),
        hash: receipt.hash,
        source: work.source,
        revision: work.revision,
        input: work.input,
        options: request.varying.clone(),
        survey: work.survey.clone(),
        manifest: receipt.manifest.clone(),
    });
    let listed: Vec<_> = kept.iter().cloned().chain(new).collect();
    let written: &dyn Members =
        &Recordings::new(&**output, &listed, receipts.iter().map(Receipt::folder).collect());
    let built = output.build_in(folder)?;
    let files = Files::new(&built.root);
    let dataset = Dataset::new(&files, &request.own_options, &plan.dataset, written);
    request.exporter.commit(&dataset)?;
    let rules = dataset.rules();
    let (checked, pages) = rayon::join(
        || match request.verifies() {
            true => request.exporter.check_dataset(&built.root, &rules, &mut written.manifests()),
            false => Ok(()),
        },
        || index::write_pages(&built.root, &listed),
    );
    let index = Index {
        target: request.exporter.name().to_owned(),
        lossy: request.own_options.lossy,
        options: request.shared.clone(),
        layout: layouts.fold(Layout::needed(1, &rules), Layout::max),
        rules,
        recordings: listed.len(),
        pages: checked.and(pages)?,
        files: files.measure()?,
    };
    let bytes = document::to_bytes_in(index.layout, &index, index::FILE_NAME.as_ref())?;
    files.write(STAGED_INDEX, &bytes)?;
    let paths = index.pages.iter().chain(&index.files).map(|file| &file.path[..]);
    output.send(&built, &paths.chain([STAGED_INDEX]).collect::<Vec<_>>(), folder)?;
    Ok((index, FileRecord::of_bytes(STAGED_INDEX.into(), &bytes)))
}
