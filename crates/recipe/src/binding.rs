//! The streams of a view, each found in the source.

use std::collections::HashSet;

use ca3_core::{Catalog, Field, Kind, Ratio, Reason, Recording, Scalar, Stream, Type, Validity};
use ca3_media::Shape;
use ca3_timesync::Alignment;

use crate::error::{Mistake, Place};
use crate::feature::{Input, Scene, Turns};
use crate::selection::elements_of;
use crate::syntax::feature::{FeatureRule, Operand, Steps};
use crate::syntax::{Filling, OnGap};
use crate::{Feature, HELD, Order, Prepared, Recipe, Selection, Selector};

/// Where a stream of a view has its samples from.
pub(crate) enum Made {
    /// They are those of a stream of the source.
    Same {
        source: usize,
        is_feature: bool,
    },
    Feature(Feature),
    /// A signal of the source, whose numbers are filled in.
    Filled(Input),
}

pub(crate) struct Binding {
    /// The source's, with the fields that its signals have in the rows.
    pub aligned: Catalog,
    pub streams: Vec<(Stream, Made)>,
}

impl Made {
    pub fn inputs(&self) -> Vec<&Input> {
        match self {
            Self::Same { .. } => Vec::new(),
            Self::Feature(feature) => feature.inputs().collect(),
            Self::Filled(input) => vec![input],
        }
    }

    /// The streams of the source that it draws on.
    pub fn sources(&self) -> Vec<usize> {
        match self {
            Self::Same { source, .. } => vec![*source],
            other => other.inputs().iter().map(|input| input.selection.stream).collect(),
        }
    }
}

impl Binding {
    pub fn new(
        prepared: &Prepared<'_>,
        alignment: &Alignment,
        recipe: &Recipe,
        order: &Order,
        turns: &Turns,
    ) -> Result<Self, Mistake> {
        let mut aligned = prepared.catalog().clone();
        for (index, stream) in
            aligned.streams.iter_mut().enumerate().filter(|it| it.1.kind == Kind::Signal)
        {
            stream.fields = alignment.aligned_fields(index);
        }
        let scene = Scene { recipe, alignment, catalog: &aligned, order };
        for (name, filling) in &recipe.fillings {
            if let Some(stream) = aligned.stream_index(name).map(|at| &aligned.streams[at]) {
                check_filling(filling, stream, recipe)?;
            }
        }
        let mut streams = Vec::new();
        for rule in &recipe.features {
            streams.push(match camera(prepared, recipe, rule)? {
                Some(camera) => camera,
                None => numbers(scene, rule, turns)?,
            });
        }
        if recipe.shows_the_rest() {
            let taken: HashSet<_> = streams.iter().flat_map(|(_, made)| made.sources()).collect();
            for (source, stream) in prepared.catalog().streams.iter().enumerate() {
                if !taken.contains(&source)
                    && recipe.features.iter().all(|it| it.name != stream.name)
                {
                    streams.extend(as_recorded(scene, source, stream)?);
                }
            }
        }
        Ok(Self { aligned, streams })
    }

    pub fn features(&self) -> impl Iterator<Item = &Feature> + Clone {
        self.streams
            .iter()
            .filter_map(|(_, made)| if let Made::Feature(it) = made { Some(it) } else { None })
    }
}

/// A signal with a sample for each row.
pub(crate) fn computed(name: &str, alignment: &Alignment, fields: Vec<Field>) -> Stream {
    let clock = alignment.plan().clock.clone().unwrap_or_default();
    let mut stream = Stream::signal(name, clock, Ratio::NANOSECOND, fields);
    stream.rate = Some(alignment.rate());
    stream.reasons = Reason::standard();
    stream.reasons.push(Reason { code: HELD, name: "held".into() });
    stream
}

fn check_filling(filling: &Filling, stream: &Stream, recipe: &Recipe) -> Result<(), Mistake> {
    let (name, has_numbers) =
        (&stream.name, stream.fields.iter().any(|it| it.ty.scalar().is_some()));
    let key = if filling.initial.is_some() { "initial" } else { "on-gap" };
    let problem = match stream.kind {
        Kind::Frames if filling.initial.is_none() && filling.on_gap != Some(OnGap::Zero) => {
            return Ok(());
        }
        Kind::Frames => format!(
            "{name:?} is a camera, which takes only on-gap = \"hold\", \"split\" or \"error\""
        ),
        Kind::Signal if has_numbers || !filling.gives_values() => return Ok(()),
        Kind::Signal => format!("{name:?} holds no numbers to fill in"),
        // A feature that was taken out need not take its stream's table along.
        _ if recipe.has_features() => return Ok(()),
        kind => format!("{name:?} holds {kind}, which no row shows; select it in a [feature]"),
    };
    Err(filling.place.and(key).mistake(problem))
}

fn shaped(
    stream: &Stream,
    shape: &Shape,
    recipe: &Recipe,
    place: Option<&Place>,
) -> Result<Stream, Mistake> {
    let all = recipe
        .resize
        .map_or(shape.clone(), |[width, height]| shape.clone().or_resized(width, height));
    let at = |key| place.map_or(Place::of(&["resize"]), |place| place.and(key));
    all.apply(stream).map_err(|(key, problem)| at(key).mistake(problem))
}

/// `None` for a feature that is no camera.
fn camera(
    prepared: &Prepared<'_>,
    recipe: &Recipe,
    rule: &FeatureRule,
) -> Result<Option<(Stream, Made)>, Mistake> {
    let [part] = &rule.parts[..] else { return Ok(None) };
    let Operand::Select { place, selector, .. } = &part.operand else { return Ok(None) };
    let source =
        Selector::new(selector).owner(prepared.catalog()).map_err(|it| place.mistake(it))?;
    let stream = &prepared.catalog().streams[source];
    let name = &stream.name;
    if stream.kind != Kind::Frames || rule.is_of_flag {
        return Ok(None);
    } else if selector != name {
        return Err(place.mistake(format!(
            "{name:?} is a camera, and is taken whole; to cut it, use crop = [x, y, width, height]"
        )));
    } else if part.steps != Steps::default() || part.names.is_some() || rule.names.is_some() {
        return Err(part
            .place
            .mistake(format!("{name:?} is a camera, and takes no steps for numbers")));
    } else if prepared.sample_count(source) == 0 {
        return Err(place.mistake(format!("the camera {name:?} has no picture in this recording")));
    }
    let mut shown = shaped(stream, &rule.shape, recipe, Some(&rule.place))?;
    shown.name.clone_from(&rule.name);
    Ok(Some((shown, Made::Same { source, is_feature: true })))
}

fn numbers(scene: Scene<'_>, rule: &FeatureRule, turns: &Turns) -> Result<(Stream, Made), Mistake> {
    let feature = Feature::new(scene, rule, turns)?;
    let mut stream = computed(&rule.name, scene.alignment, vec![feature.field()]);
    let sources: Vec<_> =
        feature.inputs().map(|it| &scene.catalog.streams[it.selection.stream]).collect();
    stream.reasons.extend(sources.iter().flat_map(|it| it.reasons.clone()));
    stream.reasons.sort_by_key(|reason| reason.code);
    stream.reasons.dedup_by_key(|reason| reason.code);
    // What whole numbers stand for, such as tasks, is said beside them.
    if let ([source], Some(Scalar::I64)) = (&sources[..], stream.fields[0].ty.scalar()) {
        stream.metadata.clone_from(&source.metadata);
    }
    Ok((stream, Made::Feature(feature)))
}

/// A stream under its own name. `None` for one that rows do not show.
fn as_recorded(
    scene: Scene<'_>,
    source: usize,
    stream: &Stream,
) -> Result<Option<(Stream, Made)>, Mistake> {
    let same = Made::Same { source, is_feature: false };
    let is_filled = scene.recipe.fillings.get(&stream.name).is_some_and(Filling::gives_values);
    Ok(match stream.kind {
        Kind::Frames if scene.recipe.resize.is_some() => {
            Some((shaped(stream, &Shape::default(), scene.recipe, None)?, same))
        }
        Kind::Signal if is_filled => {
            let mut fields = scene.catalog.streams[source].fields.clone();
            let mut elements = elements_of(&fields);
            elements.retain(|element| element.members.is_empty());
            let input =
                Input::new(scene, Selection { stream: source, elements, is_by_place: true })?;
            for field in fields.iter_mut().filter(|field| field.ty.scalar().is_some()) {
                let shape = field.ty.shape();
                field.validity =
                    Some(if shape.is_empty() { Validity::PerField } else { Validity::PerElement });
                (field.ty, field.conversion, field.offset) =
                    (Type::array(&shape, Scalar::F64), Vec::new(), Vec::new());
            }
            let mut filled = computed(&stream.name, scene.alignment, fields);
            filled.reasons.extend(stream.reasons.clone());
            (filled.metadata, filled.on_change) = (stream.metadata.clone(), stream.on_change);
            Some((filled, Made::Filled(input)))
        }
        Kind::Signal | Kind::Frames => Some((stream.clone(), same)),
        _ => None,
    })
}
