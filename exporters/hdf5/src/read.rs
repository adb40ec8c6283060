//! Reading an exported file back.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, UInt8Type};
use arrow_array::{ArrayRef, NullArray};
use ca3_archive::document;
use ca3_core::arrays::elements;
use ca3_core::{Batch, Batches, ByteSource, Scalar, Select, Stream, Type};
use ca3_format::{
    AtPath, Manifest, Names, Result, Stored, VALIDITY_SUFFIX, View, derived_columns, in_order,
    stored_fields,
};
use ca3_hdf5_io::{ColumnReader, Group, Naming, batch_end, validity_type};
use rayon::prelude::*;

use crate::layout::{self, aloha::Episodes};

/// The manifest inside a file, if it is an export to this target.
pub(crate) fn manifest(file: &Group) -> Result<Option<Manifest>> {
    let Some(dataset) = file.find_dataset(layout::MANIFEST)? else { return Ok(None) };
    if dataset.rows() > document::MAX_BYTES {
        return Err(dataset.error("it is larger than any manifest"));
    }
    let mut bytes = vec![0; dataset.rows() as usize];
    dataset.into_bytes()?.read_exact_at(0, &mut bytes).at(file.file_path())?;
    ca3_archive::manifest::parse(&bytes, file.file_path()).map(Some)
}

/// An exported file as it is now.
pub(crate) struct Export {
    file: Group,
    manifest: Manifest,
    /// The export's root, unless the file was found by itself.
    root: Option<PathBuf>,
    streams: Vec<StreamColumns>,
}

struct StreamColumns {
    stream: Stream,
    ticks: ColumnReader,
    times: Vec<ColumnReader>,
    /// Each stored field's position, values and validity codes.
    fields: Vec<(usize, ColumnReader, Option<ColumnReader>)>,
}

impl Export {
    pub fn open(file: &Group, manifest: &Manifest, root: Option<&Path>) -> Result<Self> {
        let names = Names::of(&manifest.catalog);
        let streams = manifest.catalog.streams.iter().enumerate();
        let streams =
            streams.map(|(index, stream)| StreamColumns::open(file, stream, &names, index));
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

impl StreamColumns {
    fn open(file: &Group, stream: &Stream, names: &Names, index: usize) -> Result<Self> {
        let group = file.group(&layout::stream_path(&names.streams[index]))?;
        let ticks = ColumnReader::open(&group, layout::TICK, &Scalar::I64.into(), Naming::Groups)?;
        let open =
            |name: &str, ty: &Type| match ColumnReader::open(&group, name, ty, Naming::Groups)? {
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
            let codes =
                validity_type(field).map(|ty| open(&format!("{name}{VALIDITY_SUFFIX}"), &ty));
            Ok((at, open(name, &field.ty)?, codes.transpose()?))
        };
        let fields = stored_fields(stream).map(field).collect::<Result<_>>()?;
        Ok(Self { stream: stream.clone(), ticks, times, fields })
    }

    /// A field with validity is always read, since a value under an absent code overrules the code.
    fn fields_to_read(
        &self,
        select: Select,
    ) -> impl Iterator<Item = &(usize, ColumnReader, Option<ColumnReader>)> {
        self.fields.iter().filter(move |(_, values, codes)| {
            select == Select::All
                || codes.is_some()
                || (select == Select::Fixed && values.ty().fixed_size().is_some())
        })
    }

    /// As many of the samples as make one batch.
    fn read(&self, samples: Range<u64>, select: Select) -> Result<Batch> {
        let values = self.fields_to_read(select).map(|(_, values, _)| values);
        let columns: Vec<_> = [&self.ticks].into_iter().chain(&self.times).chain(values).collect();
        let samples = samples.start..batch_end(&columns, samples)?;
        let plain = |column: &ColumnReader| column.read(samples.clone(), &mut []);
        let ticks = plain(&self.ticks)?.as_primitive::<Int64Type>().clone();
        let unread = Arc::new(NullArray::new(ticks.len())) as ArrayRef;
        let times = self.times.iter().map(plain).collect::<Result<_>>()?;
        let mut batch = Batch::new(ticks, vec![unread; self.stream.fields.len()]).with_times(times);
        for (at, values, codes) in self.fields_to_read(select) {
            let codes = codes.as_ref().map(plain).transpose()?;
            let mut codes =
                codes.map(|codes| elements(&codes).as_primitive::<UInt8Type>().values().to_vec());
            batch.values[*at] =
                values.read(samples.clone(), codes.as_deref_mut().unwrap_or_default())?;
            batch.validity[*at] = codes.map(Into::into);
        }
        Ok(batch.selected(&self.stream, select))
    }
}

impl Stored for Export {
    fn sample_count(&self, stream: usize) -> u64 {
        self.streams.get(stream).map_or(0, |columns| columns.ticks.rows())
    }

    fn read(&self, stream: usize, samples: Range<u64>, select: Select) -> Result<Batches<'_>> {
        self.manifest.catalog.stream(stream).map_err(ca3_core::Error::from)?;
        let (columns, mut rest) = (&self.streams[stream], samples);
        Ok(Box::new(std::iter::from_fn(move || {
            let batch = (!rest.is_empty()).then(|| columns.read(rest.clone(), select))?;
            rest.start = batch.as_ref().map_or(rest.end, |batch| rest.start + batch.len() as u64);
            Some(batch.map_err(Into::into))
        })))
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
