//! `--streams` and `--exclude`.

use ca3_core::{Recording, Subset};
use ca3_format::{Error, Result};

use crate::Options;

impl Options {
    /// The streams of a recording that these options choose.
    pub(crate) fn chosen_streams<'a>(
        &self,
        whole: &'a dyn Recording,
    ) -> Result<Subset<&'a dyn Recording>> {
        let (streams, exclude) = (&self.general.streams, &self.general.exclude);
        let catalog = whole.catalog();
        for (flag, names) in [("streams", streams), ("exclude", exclude)] {
            if let Some(name) = names.iter().find(|name| catalog.stream_index(name).is_none()) {
                let known = catalog.streams.iter().map(|stream| format!("{:?}", stream.name));
                let known = known.collect::<Vec<_>>().join(", ");
                return Err(Error::Usage(format!(
                    "--{flag} names the stream {name:?}, which does not exist; the streams are {known}"
                )));
            }
        }
        let is_in = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
        Ok(Subset::new(whole, |name| {
            (streams.is_empty() || is_in(streams, name)) && !is_in(exclude, name)
        }))
    }
}
