//! Goes through a whole file, so that everything in it is read or else listed.

use ca3_format::{Notes, Result};
use ca3_hdf5_io::{Group, Member, ObjectId};

use super::{Keeper, Metadata, constants, types};
use crate::layout::ELECTRODES;
use crate::layout::session::{is_fact, key_of_path};

const MOST_LEVELS: usize = 64;

/// A group that becomes a stream.
pub(super) struct Found {
    pub group: Group,
    /// From the root, with no leading slash.
    pub path: String,
    pub holder: Holder,
    /// The group above it.
    pub parent: Group,
}

/// Told by a group's members, which an extension inherits with its base type.
#[derive(Debug, Clone, Copy)]
pub(super) enum Holder {
    Series,
    Intervals,
    Events,
    Units,
}

impl Found {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

struct Walk<'a> {
    found: Vec<Found>,
    metadata: Metadata,
    keeper: &'a mut Keeper,
    notes: &'a mut Notes,
    /// Kept open, so that their identities stay theirs.
    seen: Vec<(ObjectId, Group)>,
}

/// The streams of a file, and its constants by their paths.
pub(super) fn take(
    file: &Group,
    keeper: &mut Keeper,
    notes: &mut Notes,
) -> Result<(Vec<Found>, Metadata)> {
    let seen = vec![(file.id()?, file.clone())];
    let mut walk = Walk { found: Vec::new(), metadata: Vec::new(), keeper, notes, seen };
    walk.members(file, "")?;
    Ok((walk.found, walk.metadata))
}

/// Whether it is among the details of the session and the subject, which the NWB target writes by itself.
fn is_detail(path: &str) -> bool {
    path == "general/subject" || path.starts_with("general/subject/") || is_fact(&key_of_path(path))
}

impl Walk<'_> {
    fn members(&mut self, group: &Group, prefix: &str) -> Result<()> {
        self.metadata.extend(constants::attributes(group, prefix, &[], self.notes)?);
        for name in group.names()? {
            let path = format!("{prefix}{name}");
            if path == "specifications" || path == ELECTRODES[1..] {
                continue;
            }
            self.member(group, &name, path).or_else(|error| ca3_ingest::lose(error, self.notes))?;
        }
        Ok(())
    }

    fn member(&mut self, parent: &Group, name: &str, path: String) -> Result<()> {
        match parent.get(name)? {
            Some(Member::Group(group)) => {
                // What a link points at is read where it lies.
                if parent.is_link(name) && group.file_path() == parent.file_path() {
                    self.metadata.extend(self.keeper.link(path, &group));
                    return Ok(());
                }
                self.group(parent, group, path)
            }
            Some(Member::Dataset(dataset)) => {
                let describes_session = !path.contains('/') || path.starts_with("general/");
                if !describes_session && !dataset.shape().is_empty() {
                    return Err(dataset.error("it has no times"));
                }
                self.metadata.extend(match path.contains('/') && !is_detail(&path) {
                    true => self.keeper.dataset(&dataset, &path, self.notes)?,
                    false => constants::dataset(&dataset, &path, self.notes)?,
                });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn group(&mut self, parent: &Group, group: Group, path: String) -> Result<()> {
        let id = group.id()?;
        if let Some((_, first)) = self.seen.iter().find(|(seen, _)| *seen == id) {
            self.metadata.extend(self.keeper.link(path, first));
            return Ok(());
        }
        self.seen.push((id, group.clone()));
        let names = group.names()?;
        let has = |name: &str| names.iter().any(|member| member == name);
        let holder = match group.attribute("colnames")? {
            None if has("timestamps") || has("starting_time") => Holder::Series,
            None if path.matches('/').count() >= MOST_LEVELS => {
                return Err(
                    group.error(format!("it is nested past the limit of {MOST_LEVELS} levels"))
                );
            }
            None => {
                let is_object = types::name(&group).is_some() || path.starts_with("general/");
                if is_object && !is_detail(&path) {
                    self.metadata.extend(self.keeper.group(&group, &path));
                }
                return self.members(&group, &format!("{path}/"));
            }
            Some(_) if has("start_time") && has("stop_time") => Holder::Intervals,
            Some(_) if has("timestamp") => Holder::Events,
            Some(_) if has("spike_times") => Holder::Units,
            Some(_) if group.find_dataset("id")?.is_some_and(|ids| ids.rows() == 0) => {
                self.notes
                    .pass_over(group.error("the description of this empty table").to_string());
                return Ok(());
            }
            // The series of fluorescence point into it.
            Some(_) if self.keeper.is_on && self.keeper.types.is(&group, "PlaneSegmentation") => {
                self.metadata.extend(self.keeper.table(&group, &path, self.notes)?);
                return Ok(());
            }
            Some(_) => {
                let ty = types::name(&group).unwrap_or("table".into());
                return Err(group.error(format!("this {ty} has no times")));
            }
        };
        self.found.push(Found { group, path, holder, parent: parent.clone() });
        Ok(())
    }
}
