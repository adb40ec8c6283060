//! A manifest as bytes.

use std::path::Path;

use ca3_format::{AtPath, Error, Manifest, Result};
use ca3_recipe::Applied;
use ca3_timesync::Plan;
use serde::Deserialize;

use crate::document::{self, Layout};

/// The layout that a reader must know, so as not to misread a recording's files.
pub fn layout(manifest: &Manifest) -> Layout {
    let mut clips = manifest.videos.iter().flat_map(|video| &video.record.clips);
    match clips.any(|clip| clip.developed) {
        _ if manifest.recipe.is_some() => Layout::WITH_RECIPES,
        true => Layout::needed(manifest.plan.version, &manifest.rules).max(Layout::WITH_RULES),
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
        plan: Versioned,
        recipe: Option<Versioned>,
    }
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let parsed = document::parse::<Manifest>(bytes, path);
    // A newer plan has keys that are unknown here, and is not damaged for that.
    let (found, recipe) = match &parsed {
        Ok(manifest) => (manifest.plan.version, manifest.recipe.as_ref().map(|it| it.version)),
        Err(_) => document::parse::<Head>(bytes, path)
            .map_or((0, None), |head| (head.plan.version, head.recipe.map(|it| it.version))),
    };
    if let Some(version) = recipe.filter(|&version| version > Applied::VERSION) {
        let problem = format!(
            "its recipe has version {version}, which is newer than this program; upgrade it"
        );
        return Err(Error::file(path, problem));
    }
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
