//! The catalog, in the shapes of `js/types.ts`.

use ca3_container::{Clock, Field, Picture, Ratio, Stream, Unit};

use crate::answer::{Js, object};

pub fn clock(clock: &Clock) -> Js {
    object!(
        name: &clock.name,
        against: clock.against.as_ref(),
        pairCount: clock.pairs.len(),
        utcEpochNs: clock.utc_epoch_ns,
    )
}

pub fn stream(stream: &Stream, sample_count: u64) -> Js {
    let times = stream.times.iter().map(
        |column| object!(name: &column.name, kind: column.kind.name(), clock: column.clock.as_ref(), tick: ratio(column.tick)),
    );
    let reasons = stream.reasons.iter();
    let segments = stream.segments.iter();
    object!(
        name: &stream.name,
        kind: stream.kind.name(),
        sampleCount: sample_count,
        clock: &stream.clock,
        tick: ratio(stream.tick),
        rate: stream.rate.map(ratio),
        onChange: stream.on_change,
        nominalTimes: stream.nominal_times,
        times: Js::from_iter(times),
        fields: Js::from_iter(stream.fields.iter().map(field)),
        reasons: Js::from_iter(reasons.map(|it| object!(code: u32::from(it.code), name: &it.name))),
        segments: Js::from_iter(segments.map(|it| object!(firstSample: it.first_sample, number: it.number))),
        picture: stream.picture.as_ref().map(picture),
        metadata: metadata(&stream.metadata),
    )
}

pub fn metadata(pairs: &[(String, String)]) -> Js {
    pairs.iter().map(|(key, value)| vec![key, value]).collect()
}

fn ratio(ratio: Ratio) -> Js {
    vec![Js::Unsigned(ratio.numerator()), Js::Unsigned(ratio.denominator())].into()
}

fn field(field: &Field) -> Js {
    let unit = |unit: &Unit| object!(text: unit.text(), isUcum: matches!(unit, Unit::Ucum(_)));
    object!(
        name: &field.name,
        type: field.ty.to_string(),
        unit: field.unit.as_ref().map(unit),
        conversion: field.conversion.clone(),
        offset: field.offset.clone(),
        elementNames: Js::from_iter(&field.element_names),
        role: field.role.map(|role| role.name()),
        encoding: field.encoding.as_ref().map(|encoding| &encoding.name),
        members: Js::from_iter(field.ty.members().iter().map(self::field)),
    )
}

fn picture(picture: &Picture) -> Js {
    let color = picture.color.map(|it| {
        object!(primaries: it.primaries, transfer: it.transfer, matrix: it.matrix, fullRange: it.full_range)
    });
    object!(
        width: picture.width,
        height: picture.height,
        pixelFormat: picture.pixel_format.as_ref(),
        rotation: picture.rotation,
        mirrored: picture.mirrored,
        pixelAspect: picture.pixel_aspect.map(ratio),
        color: color,
    )
}
