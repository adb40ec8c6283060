//! Videos that are encoded before their recording's turn, while other inputs are still being read.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use ca3_core::{Cancellation, Hash};
use ca3_format::{
    AtPath, Clip, ExportOptions, Exporter, Result, Staging, Video, View, in_order, locked,
};
use rayon::prelude::*;

use super::request::Request;
use crate::input::{Opened, Staged};
use crate::new_file::scratch_in;
use crate::store::Local;
use crate::work::Work;

const POLL: Duration = Duration::from_millis(5);

/// The encoded videos of one recording, whose paths count from a folder.
pub(super) struct Footage {
    pub folder: Local,
    pub videos: Vec<Video>,
    pub warnings: Vec<String>,
}

/// Encodes one recording at a time, on the guess that the rest of the batch will leave its rows as they are.
#[derive(Default)]
pub(super) struct HeadStart {
    begun: Mutex<Begun>,
    /// Set by the first recording that needs no encoder or fails, since the takes of a batch are alike.
    is_pointless: Arc<AtomicBool>,
    cancellation: Cancellation,
}

#[derive(Default)]
struct Begun {
    latest: Option<Hash>,
    threads: HashMap<Hash, JoinHandle<Option<Footage>>>,
}

impl HeadStart {
    /// Takes a recording that was just surveyed, unless it is busy.
    pub fn offer(
        &self,
        request: &Request,
        work: &Work,
        source: (Arc<Staged>, Opened),
        scratch: &Path,
    ) {
        let mut begun = locked(&self.begun);
        let latest = begun.latest.and_then(|key| begun.threads.get(&key));
        if latest.is_some_and(|it| !it.is_finished()) || self.is_pointless.load(Ordering::Relaxed) {
            return;
        }
        let Ok(key) = work.footage_key(&request.identity()) else { return };
        if begun.threads.contains_key(&key) {
            return;
        }
        let (options, own) = (request.options.clone(), request.own_options.clone());
        let (name, rows, recipe) = (work.name.clone(), work.rows.clone(), work.recipe.clone());
        let (cancellation, is_pointless) = (self.cancellation.clone(), self.is_pointless.clone());
        let (scratch, threads) = (scratch.to_owned(), rayon::current_num_threads().div_ceil(2));
        let attempt = move || {
            let (_staged, whole) = source;
            let recording = options.chosen_streams(&*whole)?;
            let staging = Staging::replay(&name, &recording, &rows, recipe.as_ref())?;
            let (exporter, folder) = (options.target("")?, Local::from(scratch_in(&scratch)?));
            let pool = Cancellation::thread_pool(threads).at("--jobs")?;
            Ok::<_, crate::Error>(pool.install(|| encode(exporter, &staging.view(), &own, folder))?)
        };
        // What goes wrong here is told when the recording is written.
        let thread = std::thread::Builder::new().spawn(move || {
            cancellation.govern_this_thread();
            let footage = attempt().ok().filter(|it| !it.videos.is_empty());
            is_pointless.fetch_or(footage.is_none(), Ordering::Relaxed);
            footage
        });
        begun.latest = Some(key);
        begun.threads.extend(thread.ok().map(|thread| (key, thread)));
    }

    /// Waits for what was begun under this key.
    pub fn take(&self, key: Hash) -> Result<Option<Footage>> {
        let is_busy = || locked(&self.begun).threads.get(&key).is_some_and(|it| !it.is_finished());
        while is_busy() {
            Cancellation::check()?;
            std::thread::sleep(POLL);
        }
        let thread = locked(&self.begun).threads.remove(&key);
        Ok(thread.and_then(|thread| thread.join().ok()?))
    }
}

impl Drop for HeadStart {
    fn drop(&mut self) {
        self.cancellation.cancel();
        locked(&self.begun).threads.drain().for_each(|(_, thread)| drop(thread.join()));
    }
}

/// Writes the videos of the cameras of which most rows go through an encoder.
fn encode(
    exporter: &dyn Exporter,
    view: &View<'_>,
    options: &ExportOptions,
    folder: Local,
) -> Result<Footage> {
    let ((demands, ranges), rate) = (exporter.clips(view, options)?, view.alignment.rate());
    let camera = |stream: usize| {
        let shown = view.alignment.shown_frames(stream);
        let ranges = ranges.iter().filter(|it| !it.is_empty() && it.end <= shown.len());
        let clip = |(at, rows): (usize, &_)| Clip {
            path: format!("{stream}-{at}.mp4"),
            rows: Clone::clone(rows),
        };
        let clips: Vec<_> = ranges.enumerate().map(clip).collect();
        let paths: Vec<_> = clips.iter().map(|clip| folder.root.join(&clip.path)).collect();
        let files = clips.iter().zip(&paths);
        let files: Vec<_> = files
            .map(|(it, path)| ca3_media::Clip { path, frames: &shown[it.rows.clone()] })
            .collect();
        let (recording, video) = (view.recording, &options.video);
        let forecast = ca3_media::forecast(recording, stream, &files, rate, demands, video)?;
        if 2 * forecast.reencoded as usize <= clips.iter().map(|clip| clip.rows.len()).sum() {
            return Ok(None);
        }
        let made = ca3_media::write_aligned(recording, stream, &files, rate, demands, video, None)?;
        let stream = recording.catalog().streams[stream].name.clone();
        Ok(Some((Video { stream, feature: None, clips, record: made.record }, made.warnings)))
    };
    let made = in_order(view.cameras().into_par_iter().map(camera))?;
    let (videos, warnings): (_, Vec<_>) = made.into_iter().flatten().unzip();
    Ok(Footage { folder, videos, warnings: warnings.concat() })
}
