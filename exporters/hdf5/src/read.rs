//! Reading an exported file back.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ca3_archive::document;
use ca3_core::{Batches, ByteSource, Scalar, Select, Stream, Type};
use ca3_format::{
    Manifest, Names, Result, Stored, VALIDITY_SUFFIX, View, derived_columns, in_order,
    stored_fields,
};
use ca3_hdf5_io::{ColumnReader, FieldColumns, Group, Naming, StreamColumns, validity_type};
use rayon::prelude::*;

use crate::layout::{self, aloha::Episodes};

/// The manifest inside a file, if it is an export to this target.
pub(crate) fn manifest(file: &Group) -> Result<Option<Manifest>> {
    let Some(dataset) = file.find_dataset(layout::MANIFEST)? else { return Ok(None) };
    ca3_archive::manifest::parse(&dataset.bytes(document::MAX_BYTES)?, file.file_path()).map(Some)
}

/// An exported file as it is now.
pub(crate) struct Export {
    file: Group,
    manifest: Manifest,
    /// The export's root, unless the file was found by itself.
    root: Option<PathBuf>,
    streams: Vec<StreamColumns>,
}

impl Export {
    pub fn open(file: &Group, manifest: &Manifest, root: Option<&Path>) -> Result<Self> {
        let names = Names::of(&manifest.catalog);
        let streams = manifest.catalog.streams.iter().enumerate();
        let streams = streams.map(|(index, stream)| open_columns(file, stream, &names, index));
        let mut manifest = manifest.clone();
        manifest.files.clear();
        Ok(Self {
            file: file.clone(),
            manifest,
            root: root.map(Path::to_owned),
            streams: streams.collect::<Result<_>>()?,
        })
    }

    fn check_root(&self) -> Result<()> {
        layout::root_attributes(&self.manifest.catalog, self.manifest.content.hash)
            .check(&self.file)?;
        let streams = self.file.group(layout::STREAMS)?;
        let known: HashSet<_> = Names::of(&self.manifest.catalog).streams.into_iter().collect();
        if let Some(name) = streams.names()?.into_iter().find(|name| !known.contains(name)) {
            return Err(streams.mismatch(format!("{name:?} was added")));
        }
        // A recording's folder may have been taken out of its export.
        let rooted =
            |it: Manifest| if self.manifest.folder.is_empty() { it.rooted_at_folder() } else { it };
        match manifest(&self.file)?.map(rooted) {
            Some(inside)
                if ca3_archive::manifest::to_bytes(&inside)?
                    == ca3_archive::manifest::to_bytes(&self.manifest)? =>
            {
                Ok(())
            }
            _ => Err(self
                .file
                .mismatch(format!("{} is not the export's manifest", layout::MANIFEST))),
        }
    }

    fn check_episode(&self, view: &View<'_>) -> Result<()> {
        match (&self.root, self.manifest.details::<Option<Episodes>>()?) {
            (Some(root), Some(episode)) => episode.check(root, view, &self.manifest.rules),
            _ => Ok(()),
        }
    }
}

fn open_columns(
    file: &Group,
    stream: &Stream,
    names: &Names,
    index: usize,
) -> Result<StreamColumns> {
    let group = file.group(&layout::stream_path(&names.streams[index]))?;
    let ticks = ColumnReader::open(&group, layout::TICK, &Scalar::I64.into(), Naming::Groups)?;
    let open = |name: &str, ty: &Type| match ColumnReader::open(&group, name, ty, Naming::Groups)? {
        column if column.rows() == ticks.rows() => Ok(column),
        column => Err(group.mismatch(format!(
            "{name:?} has {} rows for {} ticks",
            column.rows(),
            ticks.rows()
        ))),
    };
    let times = stream.times.iter().zip(&names.times[index]);
    let times = times
        .map(|(column, name)| open(name, &column.kind.scalar().into()))
        .collect::<Result<_>>()?;
    let field = |at: usize| {
        let (field, name) = (&stream.fields[at], &names.fields[index][at]);
        let codes = validity_type(field).map(|ty| open(&format!("{name}{VALIDITY_SUFFIX}"), &ty));
        let values = vec![open(name, &field.ty)?];
        Ok(FieldColumns { position: at, values, validity: codes.transpose()? })
    };
    let fields = stored_fields(stream).map(field).collect::<Result<_>>()?;
    Ok(StreamColumns { ticks, times, fields })
}

impl Stored for Export {
    fn sample_count(&self, stream: usize) -> u64 {
        self.streams.get(stream).map_or(0, |columns| columns.ticks.rows())
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        let descriptor = self.manifest.catalog.stream(stream).map_err(ca3_core::Error::from)?;
        let columns = &self.streams[stream];
        let values =
            |at: usize, rows, codes: &mut [u8]| columns.fields[at].values[0].read(rows, codes);
        Ok(columns.read(descriptor, samples, select, Box::new(values)))
    }

    fn file(&self, _stream: usize) -> PathBuf {
        self.file.file_path().to_owned()
    }

    fn embedded_side_data(&self, name: &str) -> Result<Option<Box<dyn ByteSource>>> {
        self.file.dataset(&format!("{}/{name}", layout::SIDE))?.into_bytes().map(Some)
    }

    fn additions(&self) -> Result<Vec<String>> {
        let (catalog, mut added) = (&self.manifest.catalog, Vec::new());
        let mut look_in = |path: &str, known: HashSet<String>| -> Result<()> {
            let found = if path.is_empty() {
                self.file.names()?
            } else {
                self.file.group(path)?.names()?
            };
            added.extend(
                found
                    .iter()
                    .filter(|&name| !known.contains(name))
                    .map(|name| format!("{path}/{name}")),
            );
            Ok(())
        };
        let names = Names::of(catalog);
        look_in("", ["aligned", "ca3", layout::STREAMS, "timesync"].map(String::from).into())?;
        look_in(layout::STREAMS, names.streams.iter().cloned().collect())?;
        for (index, stream) in catalog.streams.iter().enumerate() {
            let fixed = derived_columns(stream.kind)
                .iter()
                .chain([&layout::TICK])
                .map(|name| name.to_string());
            let fields = names.fields[index]
                .iter()
                .flat_map(|name| [name.clone(), format!("{name}{VALIDITY_SUFFIX}")]);
            let known = fixed.chain(fields).chain(names.times[index].iter().cloned());
            look_in(&layout::stream_path(&names.streams[index]), known.collect())?;
        }
        Ok(added)
    }

    fn check(&self, view: &View<'_>) -> Result<()> {
        let check_stream =
            |index| layout::stream(&view.source, index, Select::Timing)?.check(&self.file);
        let checks: [&(dyn Fn() -> Result<()> + Sync); 5] = [
            &|| in_order((0..self.streams.len()).into_par_iter().map(check_stream)).map(drop),
            &|| layout::aligned(view)?.check(&self.file),
            &|| layout::timesync(&view.source).check(&self.file),
            &|| self.check_root(),
            &|| self.check_episode(view),
        ];
        in_order(checks.into_par_iter().map(|check| check())).map(drop)
    }
}
