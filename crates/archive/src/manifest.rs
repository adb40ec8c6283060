//! A manifest as bytes.

use std::path::Path;

use ca3_format::{AtPath, Error, Manifest, Result};
use ca3_timesync::Plan;
use serde::Deserialize;

use crate::document::{self, Layout};

/// The layout that a reader must know, so as not to misread a recording's files.
pub fn layout(manifest: &Manifest) -> Layout {
    let mut clips = manifest.videos.iter().flat_map(|video| &video.record.clips);
    match clips.any(|clip| clip.developed) {
        true => Layout::WITH_RULES,
        false => Layout::needed(manifest.plan.version, &manifest.rules),
    }
}

/// A manifest's bytes, which are UTF-8.
pub fn to_bytes(manifest: &Manifest) -> Result<Vec<u8>> {
    document::to_bytes_in(layout(manifest), manifest, manifest.path().as_ref())
}

/// Parses and checks a manifest. `path` is what errors call it.
pub fn parse(bytes: &[u8], path: &Path) -> Result<Manifest> {
    #[derive(Deserialize)]
    struct Head {
        plan: PlanHead,
    }
    #[derive(Deserialize)]
    struct PlanHead {
        version: u32,
    }
    let parsed = document::parse::<Manifest>(bytes, path);
    // A newer plan has keys that are unknown here, and is not damaged for that.
    let found = match &parsed {
        Ok(manifest) => manifest.plan.version,
        Err(_) => document::parse::<Head>(bytes, path).map_or(0, |head| head.plan.version),
    };
    if found > Plan::VERSION {
        return Err(ca3_timesync::Error::PlanVersion { found, supported: Plan::VERSION }).at(path);
    }
    let mut manifest = parsed?;
    manifest.catalog = manifest.catalog.checked().at(path)?;
    let Manifest { catalog, content, .. } = &manifest;
    if (catalog.streams.len(), catalog.attachments.len())
        != (content.streams.len(), content.attachments.len())
    {
        let problem = "it is damaged: its hashes are not those of its streams and attachments";
        return Err(Error::file(path, problem));
    }
    Ok(manifest)
}
