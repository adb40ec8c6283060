//! Writing one recording.

use std::io::Read;

use ca3_core::{Hash, Stream};
use ca3_format::{AtPath, Job, Manifest, Result};
use ca3_hdf5_io::{File, Value};

use crate::layout::contents::{Contents, OFFSET, Pass, Survey, earliest_ns};
use crate::layout::session::{
    AGE_REFERENCE, DESCRIPTION, Facts, IDENTIFIER, LISTS, START, Session,
};
use crate::layout::spikes::Spikes;
use crate::layout::{self, Details, Layout, MANIFEST, Moved, REFERENCE_TIME, SCRATCH};

const REQUIRED_GROUPS: [&str; 6] = [
    "acquisition",
    "analysis",
    "general",
    "processing",
    "stimulus/presentation",
    "stimulus/templates",
];

pub(crate) fn recording(job: &Job<'_>) -> Result<Manifest> {
    let source = &job.source;
    let surveys = Survey::all(source)?;
    let session = Session::of(job, earliest_ns(source, &surveys))?;
    let (origin_ns, start) = (session.start.origin_ns, &session.start);
    let details = Details {
        origin_ns,
        anchor: start.is_anchored.then(|| start.date.clone()),
        has_invalid_times: surveys.iter().any(Survey::has_absences),
        moved: Moved::find(job, origin_ns)?,
        spikes: Spikes::find(job)?,
    };
    let catalog = source.recording.catalog();
    let [former, layout] = [false, true].map(|it| Layout::of(catalog, job.content, &details, it));
    let has_fitted_rate = |(stream, survey): (&Stream, &Survey)| {
        survey.regular(stream, true) != survey.regular(stream, false)
    };
    let mut attributes =
        catalog.streams.iter().flat_map(|it| &it.fields).flat_map(|it| &it.attributes);
    if layout != former
        || catalog.streams.iter().zip(&surveys).any(has_fitted_rate)
        || attributes.any(|attribute| attribute.name == OFFSET)
    {
        job.apply(layout::OBJECTS);
    }
    warn_of_steps_back(job, &layout, &surveys);

    let file = File::create(&job.files.create(&job.in_folder(&layout::file_name(source.name)))?)?;
    let identity = format!("{} {} {}", job.content.hash, session.identifier, start.date);
    let pass = Pass::writing(&file, Hash::of(identity.as_bytes()));
    write_root(&pass, &session, version(&layout))?;
    let contents = Contents {
        pass: &pass,
        source,
        layout: &layout,
        surveys: &surveys,
        origin_ns,
        is_revised: true,
    };
    let (written, videos) =
        rayon::join(|| contents.tables_and_series(), || ca3_archive::write_common(job));
    written?;
    ca3_archive::warn_of_gaps(job, None);

    let manifest = job.manifest(videos?, details)?;
    contents.cameras(&manifest)?;
    let mut left = layout.only_in_manifest(catalog);
    left.extend(contents.relations()?);
    if !left.is_empty() {
        job.warn(format!(
            "these parts of the NWB input survive only in the manifest, where `ca3-import` finds them and \
             NWB's tools do not: {}",
            Vec::from_iter(left).join("; ")
        ));
    }
    ca3_archive::embed_side_data(job, |name, path| {
        let notes = "Bytes of the source recording, which `ca3-import` needs to rebuild it.";
        embed(&pass, &layout::side_name(name), notes, &mut std::fs::File::open(path).at(path)?)
    })?;
    let notes = "The source recording's descriptors and hashes, as JSON in UTF-8.";
    embed(&pass, MANIFEST, notes, &mut &ca3_archive::manifest::to_bytes(&manifest)?[..])?;
    file.close()?;
    Ok(manifest)
}

/// The oldest version that has all the types in the file.
fn version(layout: &Layout) -> &'static str {
    let has_events = layout.present().any(|(_, places)| places.table.starts_with("/events/"));
    if has_events { "2.10.0" } else { "2.9.0" }
}

fn warn_of_steps_back(job: &Job<'_>, layout: &Layout, surveys: &[Survey]) {
    let is_spikes = |index| layout.units.iter().flat_map(|it| &it.streams).any(|it| it.0 == index);
    for (index, stream) in job.source.recording.catalog().streams.iter().enumerate() {
        if let Some(row) = surveys[index].first_step_back.filter(|_| !is_spikes(index)) {
            job.warn(format!(
                "stream {:?} goes back in time at row {row}; its timestamps are kept as they are, \
                 though NWB's tools expect them to rise",
                stream.name
            ));
        }
    }
}

fn write_root(pass: &Pass<'_>, session: &Session, version: &str) -> Result<()> {
    let (root, date) = (pass.root(), session.start.date.as_str());
    pass.mark(root, "NWBFile")?;
    root.set("nwb_version", version)?;
    root.write(IDENTIFIER, &session.identifier)?;
    root.write(DESCRIPTION, &session.description)?;
    root.write(START, date)?;
    root.write(REFERENCE_TIME, date)?;
    // The time of writing would make each export differ from the last.
    root.write("file_create_date", vec![date])?;
    REQUIRED_GROUPS.iter().try_for_each(|path| root.create_group(path).map(drop))?;
    write_facts(pass, "/general", &session.general)?;
    if !session.subject.is_empty() {
        pass.group("/general/subject", "Subject", None)?;
        write_facts(pass, "/general/subject", &session.subject)?;
    }
    Ok(())
}

fn write_facts(pass: &Pass<'_>, group: &str, facts: &Facts) -> Result<()> {
    for (&key, texts) in facts.iter().filter(|(key, _)| **key != AGE_REFERENCE) {
        let value: Value =
            if LISTS.contains(&key) { texts.clone().into() } else { texts.concat().into() };
        let dataset = pass.root().write(&format!("{group}/{key}"), value)?;
        if let Some(reference) = facts.get(AGE_REFERENCE).filter(|_| key == "age") {
            dataset.set("reference", reference.concat())?;
        }
    }
    Ok(())
}

/// As ScratchData, which PyNWB carries into its copies.
fn embed(pass: &Pass<'_>, name: &str, notes: &str, bytes: &mut dyn Read) -> Result<()> {
    let dataset = pass.root().write_bytes(&format!("{SCRATCH}/{name}"), bytes)?;
    pass.mark(&dataset, "ScratchData")?;
    dataset.set("notes", notes)
}
