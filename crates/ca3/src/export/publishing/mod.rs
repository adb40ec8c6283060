//! The last stage: from a plan and its receipts to a published export. No video is read.

mod archiving;
mod crowding;
mod obstacles;
mod placing;

use ca3_archive::dataset_timesync;
use ca3_archive::document::{self, Layout};
use ca3_format::{Dataset, FileRecord, Files, Members, Result};

use self::crowding::Crowd;
use self::placing::STAGED_INDEX;
pub(super) use self::placing::resume;
use super::base::{self, Base};
use super::report::{ExportReport, ExportedRecording};
use super::request::Request;
use crate::archive::{self, Archived};
use crate::index::{self, Index, Listed, Recordings};
use crate::store::key;
use crate::work::{
    Decision, ExportPlan, Output, Receipt, ToArchive, Waiting, attempt_folder, new_attempt,
};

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
    let listed = list(request, output, plan, (base, &receipts));
    let (index, staged_index) =
        write_dataset(request, output, plan, (base, &receipts, &listed), &folder)?;
    let crowded = match request.exporter.takes_archive() {
        true => crowd(output, &index, &listed, &receipts)?.warning(),
        false => None,
    };
    let archived = listed[base.kept().len()..].iter().flat_map(|it| &it.archived);
    let archive = output.archive.as_deref().map(|root| ToArchive {
        root: crate::input::absolute(root).to_string_lossy().into_owned().into(),
        folders: archived.map(|it| it.folder.clone()).collect(),
        stale: Vec::new(),
    });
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
        archive,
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
    report.notes.warnings.extend(crowded);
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

/// Counts the files of a dataset, whose last recordings have these receipts.
fn crowd(output: &Output, index: &Index, listed: &[Listed], receipts: &[Receipt]) -> Result<Crowd> {
    let mut crowd =
        Crowd { files: 1 + index.pages.len() + index.files.len(), archivable: 0, folders: 0 };
    if index.archived {
        crowd.files +=
            listed.iter().flat_map(|it| &it.archived).map(|it| it.files.len()).sum::<usize>();
        return Ok(crowd);
    }
    let mut add = |manifest: &str, files: &[FileRecord]| {
        crowd.folders += 1;
        crowd.files += 1 + files.len();
        crowd.archivable +=
            1 + files.iter().filter_map(|it| archive::beside(manifest, &it.path)).count();
    };
    let kept = &listed[..listed.len() - receipts.len()];
    let kept: &dyn Members = &Recordings::new(&**output, kept, Vec::new());
    for manifest in kept.manifests() {
        let manifest = manifest?;
        add(&manifest.path(), &manifest.files);
    }
    receipts.iter().for_each(|it| add(&it.manifest.path, &it.files));
    Ok(crowd)
}

/// All the recordings that the export will have.
fn list(
    request: &Request,
    output: &Output,
    plan: &ExportPlan,
    (base, receipts): (&Base, &[Receipt]),
) -> Vec<Listed> {
    let kept = base.kept();
    let new =
        plan.works.iter().zip(receipts).zip(kept.len()..).map(|((work, receipt), number)| Listed {
            name: work.name.clone(),
            hash: receipt.hash,
            source: work.source,
            revision: work.revision,
            input: work.input,
            options: request.varying.clone(),
            survey: work.survey.clone(),
            manifest: receipt.manifest.clone(),
            archived: (output.archive.is_some())
                .then(|| Archived::new(number, &work.name, &receipt.manifest, &receipt.files)),
        });
    kept.iter().cloned().chain(new).collect()
}

fn write_dataset(
    request: &Request,
    output: &Output,
    plan: &ExportPlan,
    (base, receipts, listed): (&Base, &[Receipt], &[Listed]),
    folder: &str,
) -> Result<(Index, FileRecord)> {
    let archived = output.archive.is_some();
    let layouts = receipts.iter().map(|it| it.needs).chain(base.kept_index().map(|it| it.layout));
    let layouts = layouts.chain(archived.then_some(Layout::WITH_ARCHIVE));
    let written: &dyn Members =
        &Recordings::new(&**output, listed, receipts.iter().map(Receipt::folder).collect());
    let built = output.build_in(folder)?;
    let files = Files::new(&built.root);
    if archived {
        dataset_timesync::write(&files, request.exporter, written)?;
        if request.verifies() {
            dataset_timesync::check(&built.root, request.exporter, written)?;
        }
    }
    let mut dataset = Dataset::new(&files, &request.own_options, &plan.dataset, written);
    dataset.is_archived = archived;
    request.exporter.commit(&dataset)?;
    let rules = dataset.rules();
    let (checked, pages) = rayon::join(
        || match request.verifies() {
            true => request.exporter.check_dataset(&built.root, &rules, &mut written.manifests()),
            false => Ok(()),
        },
        || index::write_pages(&built.root, listed),
    );
    let index = Index {
        target: request.exporter.name().to_owned(),
        lossy: request.own_options.lossy,
        archived,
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
