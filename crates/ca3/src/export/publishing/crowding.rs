//! The warning for a dataset that has more files than the Hugging Face Hub advises.

const MOST_FILES: usize = 100_000;
const MOST_ENTRIES: usize = 10_000;

/// What a dataset has.
pub(super) struct Crowd {
    pub files: usize,
    /// Those of them that an archive would take.
    pub archivable: usize,
    /// The recordings' own folders, which lie in one.
    pub folders: usize,
}

impl Crowd {
    pub fn warning(&self) -> Option<String> {
        let Self { files, archivable, folders } = *self;
        let excess = match (files > MOST_FILES, folders > MOST_ENTRIES) {
            (true, _) => {
                format!("{files} files, and the Hugging Face Hub advises at most {MOST_FILES}")
            }
            (_, true) => format!(
                "{folders} entries in one folder, and the Hugging Face Hub advises at most {MOST_ENTRIES}"
            ),
            _ => return None,
        };
        let rest = files.saturating_sub(archivable);
        let mut remedies = Vec::new();
        if archivable > 0 {
            remedies.push(format!("with --archive DIR, which leaves about {rest} files in it"));
        }
        if rest > MOST_FILES {
            remedies.push("in parts".into());
        }
        Some(format!(
            "the dataset has {excess}. To upload it, export it {}",
            remedies.join(", and ")
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::Crowd;

    #[test]
    fn each_limit_is_named_with_what_helps() {
        let warning = |files, archivable, folders| Crowd { files, archivable, folders }.warning();
        assert_eq!(warning(100_000, 80_000, 10_000), None);
        let many = warning(100_001, 80_000, 4000).unwrap();
        assert!(
            many.contains("100001 files")
                && many.ends_with("--archive DIR, which leaves about 20001 files in it")
        );
        let wide = warning(60_000, 49_000, 10_001).unwrap();
        assert!(wide.contains("10001 entries") && wide.contains("--archive"));
        assert!(warning(100_001, 0, 0).unwrap().ends_with("export it in parts"));
    }
}
