//! Decides which features a recording gives.

use ca3_core::{Kind, Stream};
use ca3_format::{Error, Notes, Result, View};
use ca3_media::has_aligned_video;
use ca3_recipe::{Mistake, Selector};
use ca3_timesync::Policy;

use super::names::{self, ACTION, CAMERA_PREFIX, Distinct, STATE, clean, not_a_camera};
use super::parts::Leaves;
use super::{Camera, Feature, Schema, Signal, Slice, named};
use crate::layout::settings::Settings;
use crate::layout::{depth, marks, tasks};

/// A larger field, such as a point cloud, is a feature only on request.
const MOST_ELEMENTS: usize = 16_384;

/// A signal that may give features.
struct Candidate<'a> {
    stream: &'a Stream,
    leaves: Leaves<'a>,
    blended: bool,
    /// For each numeric leaf, the features that take it, with its rank among their parts.
    uses: Vec<Vec<(String, usize)>>,
    slices: Vec<Slice>,
}

impl Schema {
    /// The features of one recording. What stays out of the rows is told in `notes`.
    pub(crate) fn of(view: &View, settings: &Settings, notes: &mut Notes) -> Result<Self> {
        let catalog = view.recording.catalog();
        let mut streams: Vec<_> = catalog.streams.iter().enumerate().collect();
        // Names that need no change come first, and so keep themselves.
        streams.sort_by_cached_key(|(_, it)| (not_a_camera(&clean(&it.name)) != it.name, &it.name));
        let (mut cameras, mut candidates, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (index, stream) in streams {
            let plan = view.alignment.plan().streams.get(&stream.name).cloned().unwrap_or_default();
            match stream.kind {
                Kind::Frames | Kind::Signal if view.recording.sample_count(index) == 0 => {
                    left_out.push(format!("{} (no samples)", stream.name));
                }
                Kind::Frames if has_aligned_video(stream) || depth::is_depth(stream) => {
                    cameras.push((stream, view.is_named(index)))
                }
                Kind::Frames if view.is_named(index) => {
                    let problem = "its pictures have a layout that no video can show";
                    return Err(Mistake::at(&["feature", &stream.name], problem).into());
                }
                Kind::Frames => {
                    left_out.push(format!("{} (pictures of an unknown layout)", stream.name))
                }
                Kind::Signal if tasks::is_task_stream(stream) => {}
                Kind::Signal => {
                    let mut leaves = Leaves::of(stream, plan.window);
                    let blended =
                        matches!(plan.policy, Some(Policy::Linear | Policy::Mean | Policy::Window));
                    let (mut uses, slices) =
                        (vec![Vec::new(); leaves.numeric.len()], named::slices(view, index));
                    if !slices.is_empty() {
                        leaves.keep_type(stream, false);
                        uses.fill(vec![(stream.name.clone(), 0)]);
                    }
                    candidates.push(Candidate { stream, leaves, blended, uses, slices });
                }
                _ => {}
            }
        }

        let mut features = Distinct::features();
        named::take_names(view, &mut features)?;
        let joined = [
            (STATE, "state", &settings.state, marks::STATE),
            (ACTION, "action", &settings.action, marks::ACTION),
        ];
        // Beside a recipe's features, the flags have become such too.
        let has_named = (0..catalog.streams.len()).any(|stream| view.is_named(stream));
        for (feature, flag, asked, mark) in joined.into_iter().filter(|_| !has_named) {
            let remembered =
                catalog.metadata.iter().filter(|(key, _)| key == mark && asked.is_empty());
            let remembered = remembered.filter_map(|(_, choice)| choose(&candidates, choice).ok());
            let unknown = |problem| Error::Usage(format!("--{flag}: {problem}"));
            let asked = asked.iter().map(|choice| choose(&candidates, choice).map_err(unknown));
            let chosen = asked.chain(remembered.map(Ok)).collect::<Result<Vec<_>>>()?.concat();
            for (rank, &(candidate, leaf)) in chosen.iter().enumerate() {
                candidates[candidate].uses[leaf].push((feature.to_owned(), rank));
            }
            if !chosen.is_empty() {
                features.take(feature);
            }
        }
        let has_action = candidates.iter().flat_map(|it| it.uses.concat()).any(|it| it.0 == ACTION);
        for candidate in &mut candidates {
            candidate.map_the_rest(&mut features, has_action, &mut left_out);
        }

        let (mut schema, mut labels) = (Self::default(), Distinct::default());
        schema.add_signals(candidates, &mut labels);
        schema.cameras = cameras
            .iter()
            .map(|&it| camera(it, settings, &mut features, &mut labels))
            .collect::<Result<_>>()?;
        if !left_out.is_empty() {
            notes.warn(format!(
                "no LeRobot feature holds {}; only the side streams do",
                left_out.join(", ")
            ));
        }
        if schema.cameras.is_empty() && schema.features.is_empty() {
            notes.warn(
                "there is no camera and no numeric signal, so the rows hold only times and tasks",
            );
        }
        Ok(schema)
    }

    fn add_signals(&mut self, candidates: Vec<Candidate>, labels: &mut Distinct) {
        let mut uses = Vec::new();
        for Candidate { stream, leaves, blended, uses: own, slices } in candidates {
            let used = leaves.numeric.into_iter().zip(own).filter(|(_, uses)| !uses.is_empty());
            let mut parts = Vec::new();
            for ((part, _), features) in used {
                let place = (self.signals.len(), parts.len());
                uses.extend(features.into_iter().map(|(name, rank)| (name, rank, place, stream)));
                parts.push(part);
            }
            if !parts.is_empty() {
                self.signals.push(Signal {
                    stream: stream.name.clone(),
                    label: labels.take(&not_a_camera(&clean(&stream.name))),
                    parts,
                    blended,
                    on_change: stream.on_change,
                    kept: former_feature(stream).is_some() || !slices.is_empty(),
                    slices,
                });
            }
        }
        uses.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let (name, _, (signal, _), stream) = &uses[0];
            let unchanged = uses.len() == 1 && !self.signals[*signal].blended;
            let modality = marks::value(stream, marks::MODALITY).filter(|_| unchanged);
            self.features.push(Feature {
                name: name.clone(),
                parts: uses.iter().map(|it| it.2).collect(),
                modality: modality.and_then(|text| serde_json::from_str(text).ok()),
            });
        }
    }
}

impl Candidate<'_> {
    /// Gives the fields that `--state` and `--action` did not take a feature of their own.
    fn map_the_rest(
        &mut self,
        features: &mut Distinct,
        has_action: bool,
        left_out: &mut Vec<String>,
    ) {
        let (stream, former) = (self.stream, former_feature(self.stream));
        let name = clean(former.unwrap_or(&stream.name));
        let is_label = name.starts_with("next.") || name.starts_with("annotation.");
        if (former.is_some() || is_label) && !self.blended && self.uses.iter().all(Vec::is_empty) {
            self.leaves.keep_type(stream, former.is_some());
            self.uses.resize(self.leaves.numeric.len(), Vec::new());
        }
        let is_feature =
            (former.is_some() || names::is_feature(&name)) && !(has_action && name == ACTION);
        let name = not_a_camera(&if is_feature { name } else { format!("observation.{name}") });
        let mut taken = None;
        let unused =
            self.leaves.numeric.iter().zip(&mut self.uses).filter(|(_, uses)| uses.is_empty());
        for (rank, ((part, field), uses)) in unused.enumerate() {
            if part.elements() > MOST_ELEMENTS && !is_feature {
                left_out.push(format!("{}.{} ({}, too large)", stream.name, part.name(), field.ty));
            } else {
                uses.push((taken.get_or_insert_with(|| features.take(&name)).clone(), rank));
            }
        }
        for (path, field) in &self.leaves.other {
            let mut ty = field.ty.to_string();
            if ty.len() > 24 {
                ty = "nested".into();
            }
            left_out.push(format!("{}.{} ({ty})", stream.name, path.join(".")));
        }
    }
}

fn former_feature(stream: &Stream) -> Option<&str> {
    marks::value(stream, marks::FEATURE).filter(|name| !clean(name).starts_with(names::OWN_PREFIX))
}

/// The numeric leaves that `stream` or `stream.field` stands for.
fn choose(candidates: &[Candidate], choice: &str) -> Result<Vec<(usize, usize)>, String> {
    let selector = Selector::new(choice);
    let owners = selector.streams(candidates.iter().map(|it| it.stream.name.as_str()));
    for &at in &owners {
        let Candidate { stream, leaves, .. } = &candidates[at];
        let leaves = leaves.numeric.iter().enumerate();
        let chosen = leaves.filter(|(_, it)| selector.covers(&stream.name, &it.0.name()));
        let chosen: Vec<_> = chosen.map(|(leaf, _)| (at, leaf)).collect();
        if !chosen.is_empty() {
            return Ok(chosen);
        }
    }
    let list = |names: Vec<String>| if names.is_empty() { "none".into() } else { names.join(", ") };
    Err(match owners.first().map(|&at| &candidates[at]) {
        Some(owner) => format!(
            "{choice:?} names no numbers of a fixed shape; the fields of {:?} that hold such are: {}",
            owner.stream.name,
            list(owner.leaves.numeric.iter().map(|(part, _)| part.name()).collect())
        ),
        None => format!(
            "{choice:?} is no signal with samples, nor a field of one; the signals are: {}",
            list(candidates.iter().map(|candidate| candidate.stream.name.clone()).collect())
        ),
    })
}

fn camera(
    (stream, is_named): (&Stream, bool),
    settings: &Settings,
    features: &mut Distinct,
    labels: &mut Distinct,
) -> Result<Camera> {
    let name = clean(former_feature(stream).filter(|_| !is_named).unwrap_or(&stream.name));
    let is_feature = former_feature(stream).is_some() || name.starts_with("observation.image");
    let feature = match is_named {
        true => name.clone(),
        false => {
            features.take(&if is_feature { name.clone() } else { format!("{CAMERA_PREFIX}{name}") })
        }
    };
    let no_picture = || Error::Unfit(format!("the camera {:?} describes no picture", stream.name));
    let picture = stream.picture.as_ref().ok_or_else(no_picture)?;
    let is_depth = depth::is_depth(stream);
    let turned = picture.rotation % 180 == 90;
    let floats = is_depth && depth::keeps_floats(stream, settings.keeps_float_depth);
    let remembered =
        marks::value(stream, marks::INFO).and_then(|text| serde_json::from_str(text).ok());
    Ok(Camera {
        stream: stream.name.clone(),
        label: labels.take(&not_a_camera(name.strip_prefix(CAMERA_PREFIX).unwrap_or(&name))),
        feature,
        size: if turned {
            [picture.width, picture.height]
        } else {
            [picture.height, picture.width]
        },
        is_depth,
        floats,
        info: if is_depth { depth::info(stream, floats) } else { remembered.unwrap_or_default() },
    })
}
