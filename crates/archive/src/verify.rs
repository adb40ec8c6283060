//! Whether an export still holds what was exported, and if not, where it differs.

use ca3_core::Recording;
use rayon::prelude::*;

use crate::content::{Difference, difference};
use crate::write::{TIMESYNC_CSV, TIMESYNC_PARQUET, attachment_name};
use crate::{Exported, episodes, video};
use ca3_format::{Error, Manifest, Result, Source, Staging, View, in_order, stored_fields};
use ca3_tables::{ParquetFile, check_csv};

impl Exported {
    /// Checks that the rebuilt recording has the recorded content hash.
    pub fn verify_content(&self) -> Result<()> {
        self.require_complete()?;
        difference(&self.manifest.content, self)?
            .map_or(Ok(()), |difference| Err(self.describe(difference)))
    }

    /// Checks that the aligned rows, the timesync table and the videos' frame order are what the rebuilt
    /// recording gives under the stored plan. With `deep`, the videos are decoded too.
    pub fn verify_rows(&self, deep: bool) -> Result<()> {
        self.verify_rows_against(&self.replay()?.view(), deep)
    }

    /// The rows and the view that its stored plan and recipe give.
    pub fn replay(&self) -> Result<Staging<'_>> {
        let Manifest { name, plan, recipe, .. } = &self.manifest;
        Staging::replay(name, self, plan, recipe.as_ref())
    }

    /// The same against the view of a recording that is known to have the same content.
    pub fn verify_rows_against(&self, view: &View<'_>, deep: bool) -> Result<()> {
        let checks: [&(dyn Fn() -> Result<()> + Sync); 5] = [
            &|| self.stored.check(view),
            &|| self.check_episodes(view),
            &|| self.check_timesync(TIMESYNC_PARQUET, &view.source),
            &|| self.check_timesync(TIMESYNC_CSV, &view.source),
            &|| {
                in_order(
                    self.manifest
                        .videos
                        .par_iter()
                        .map(|video| video::check(self, video, view, deep)),
                )
                .map(drop)
            },
        ];
        in_order(checks.into_par_iter().map(|check| check())).map(drop)
    }

    fn check_episodes(&self, view: &View<'_>) -> Result<()> {
        let Some(table) = episodes::table(view)?.filter(|_| !self.manifest.files.is_empty()) else {
            return Ok(());
        };
        let path = self.own_file(episodes::FILE_NAME)?;
        ParquetFile::open(&path)?.check(table.schema(), std::iter::once(Ok(table)))
    }

    fn check_timesync(&self, name: &str, source: &Source<'_>) -> Result<()> {
        // A file found without its export holds the table itself, and lists no other file.
        if self.manifest.files.is_empty() {
            return Ok(());
        }
        let path = self.own_file(name)?;
        let (schema, batches) = source.timesync();
        if name == TIMESYNC_CSV {
            check_csv(&path, &schema, batches)
        } else {
            ParquetFile::open(&path)?.check(schema, batches)
        }
    }

    fn describe(&self, difference: Difference) -> Error {
        let Self { manifest, stored, .. } = self;
        match difference {
            Difference::SampleCount { stream, found } => {
                let (name, recorded) = (
                    &manifest.catalog.streams[stream].name,
                    manifest.content.streams[stream].samples,
                );
                Error::mismatch(
                    stored.file(stream),
                    format!("stream {name:?} has {found} rows, and had {recorded}"),
                )
            }
            Difference::Samples { stream: index, column, samples } => {
                let stream = &manifest.catalog.streams[index];
                let field = column.and_then(|column| column.checked_sub(1 + stream.times.len()));
                let one_sample =
                    samples.as_ref().filter(|samples| samples.end - samples.start == 1);
                if field.is_some_and(|field| !stored_fields(stream).contains(&field)) {
                    return video::describe_changed_packets(
                        self,
                        index,
                        samples.unwrap_or(0..self.sample_count(index)),
                    );
                }
                let names = stream
                    .times
                    .iter()
                    .map(|time| &time.name[..])
                    .chain(stream.fields.iter().map(|field| &field.name[..]));
                let column =
                    column.and_then(|column| ["tick"].into_iter().chain(names).nth(column));
                let column = column.map_or(String::new(), |name| format!(", column {name:?}"));
                let rows = match (one_sample, &samples) {
                    (Some(one), _) => format!(", row {}", one.start),
                    (_, Some(several)) => format!(
                        ", several of rows {} to {}",
                        several.start,
                        several.end.saturating_sub(1)
                    ),
                    _ => String::new(),
                };
                let problem = format!(
                    "stream {:?}{column}{rows}: changed, so the content hash differs",
                    stream.name
                );
                Error::mismatch(stored.file(index), problem)
            }
            Difference::Attachment(index) => {
                let problem = format!(
                    "the attachment {:?} changed",
                    manifest.catalog.attachments[index].name
                );
                Error::mismatch(self.side_file(&attachment_name(index)), problem)
            }
            Difference::Descriptors => Error::mismatch(
                self.root.join(manifest.path()),
                "its descriptors changed, so the content hash differs",
            ),
        }
    }
}
