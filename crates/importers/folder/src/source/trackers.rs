//! The sources in a tracker's file, and the videos whose frames give times to some.

use ca3_format::{Error, Notes, Result};
use ca3_ingest::{Distinct, only};

use super::{Body, Context, Source, Tracked};
use crate::files::File;
use crate::time::Era;
use crate::tracking::Part;

impl Source {
    /// One for each part of a tracker's file. Several are called like `walk.devices`.
    pub(super) fn of_parts(
        parts: Vec<Part>,
        (name, place): (&str, &[String]),
        file: &File,
        notes: &mut Notes,
    ) -> Result<Vec<Self>> {
        let (has_several, mut sources, mut names) =
            (parts.len() > 1, Vec::new(), Distinct::default());
        for part in parts {
            let stem =
                if has_several { format!("{name}.{}", part.word()) } else { name.to_owned() };
            let name = names.claim_with(&stem, "");
            let body = match part {
                Part::Samples(section) => Body::Tracked(Box::new(Tracked::new(section, notes)?)),
                Part::Events(events) => Body::Events(events),
            };
            let (place, path) = (place.to_vec(), file.path.clone());
            sources.push(Self { name, place, path, era: body.era(), counter: None, body });
        }
        Ok(sources)
    }

    /// Returns for each source the video whose times and clock it has taken.
    pub fn time_by_videos(
        sources: &mut [Self],
        context: Context<'_>,
        notes: &mut Notes,
    ) -> Result<Vec<Option<usize>>> {
        let mut videos = vec![None; sources.len()];
        for at in 0..sources.len() {
            let Self { name, path, body: Body::Tracked(tracked), .. } = &sources[at] else {
                continue;
            };
            let Some(count) = tracked.untimed_frames() else { continue };
            let has_own_rate = context.settings.stream(name).rate.is_some();
            videos[at] = sources[at].own_video(count, sources).filter(|_| !has_own_rate);
            let (tick, ticks) = match (videos[at].map(|video| &sources[video]), context.rate(name))
            {
                (Some(Self { body: Body::Video(video), path: video_path, .. }), _) => {
                    let (tick, ticks) = video.frame_ticks();
                    let (path, video, frames) =
                        (path.display(), video_path.display(), ticks.len() as u64);
                    if count > frames {
                        notes.lose(format!("{path} goes on for {count} frames, and {video} has {frames}. The later rows were left out"));
                    } else if count + 1 < frames {
                        notes.doubt(format!(
                            "{path} ends after {count} of the {frames} frames of {video}. If it was made from \
                             another video, give its `rate` in recording.toml"
                        ));
                    }
                    (tick, Some(ticks))
                }
                (_, Some(rate)) => (rate.inverse(), None),
                _ => {
                    let problem = "DeepLabCut numbers a video's frames, and states no times. Import the folder \
                                   that holds this file and its video, or give the video's rate with --fps";
                    return Err(Error::file(path, problem));
                }
            };
            sources[at].era = videos[at].is_none().then_some(Era::File);
            if let Body::Tracked(tracked) = &mut sources[at].body {
                tracked.time_frames(tick, ticks);
            }
        }
        Ok(videos)
    }

    /// DeepLabCut names its results after their video. Failing that, it is the only one with as many frames.
    fn own_video(&self, frames: u64, sources: &[Self]) -> Option<usize> {
        let stem = |source: &Self| {
            source.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
        };
        let videos = || (0..sources.len()).filter(|&at| sources[at].pace().is_some());
        let own = stem(self);
        let is_namesake = |&at: &usize| {
            own.strip_prefix(&stem(&sources[at]))
                .is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()))
        };
        let closeness = |&at: &usize| {
            (stem(&sources[at]).len(), sources[at].path.parent() == self.path.parent())
        };
        let as_long = videos().filter(|&at| sources[at].pace().is_some_and(|it| it.0 == frames));
        videos().filter(is_namesake).max_by_key(closeness).or(only(as_long))
    }
}
