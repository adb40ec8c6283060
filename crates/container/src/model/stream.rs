use super::{
    Calibration, Encoding, Field, Picture, Ratio, Reason, Scalar, Segment, Type, check_names,
};
use crate::describe::{describe_struct, word_enum};
use crate::error::{check_limit, require};
use crate::layout::Layout;
use crate::{Result, limits};

word_enum! {
    /// What a stream's samples are.
    Kind {
        /// Readings of something that has a value at every instant.
        Signal = "signal",
        /// Things that happen at an instant.
        Events = "events",
        /// Things that last from their tick to the time column `end`.
        Intervals = "intervals",
        /// Pictures, as packets in decode order.
        Frames = "frames",
        /// Opaque packets, such as compressed audio.
        Packets = "packets",
    }
}

/// A sequence of samples with the same fields, stamped by one clock.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Stream {
    /// Any text, distinct among the recording's streams.
    pub name: String,
    /// What its samples are.
    pub kind: Kind,
    /// The clock that its ticks count on.
    pub clock: String,
    /// Seconds per tick.
    pub tick: Ratio,
    /// The rate that the source declares, in hertz.
    pub rate: Option<Ratio>,
    /// Whether a sample is written only when the value changes.
    pub on_change: bool,
    /// Whether the ticks were computed from a rate instead of measured.
    pub nominal_times: bool,
    /// Further times of each sample.
    pub times: Vec<TimeColumn>,
    /// The values of each sample.
    pub fields: Vec<Field>,
    /// The names of the validity codes it may use, by rising code. Left empty, a stream with a validity
    /// channel gets [`Reason::standard`] when it is declared.
    pub reasons: Vec<Reason>,
    /// For frames, what the pictures look like.
    pub picture: Option<Picture>,
    /// For a camera, its intrinsics.
    pub calibration: Option<Calibration>,
    /// Resets of its clock, in sample order. Samples before the first are in segment 0.
    pub segments: Vec<Segment>,
    /// Ordered key-value pairs.
    pub metadata: Vec<(String, String)>,
}
describe_struct!(Stream {
    name,
    kind,
    clock,
    tick,
    rate,
    on_change,
    nominal_times,
    times,
    fields,
    reasons,
    picture,
    calibration,
    segments,
    metadata
});

impl Stream {
    /// The position of `data` among the fields of a frames or packets stream.
    pub const DATA: usize = 0;
    /// The position of `order` in a frames stream: frames are presented in stable order of this key.
    pub const ORDER: usize = 1;
    /// The position of `keyframe` in a frames stream: decoding can start at such a packet.
    pub const KEYFRAME: usize = 2;
    /// The position of `hidden` in a frames stream: such a packet is never shown and has no frame number.
    pub const HIDDEN: usize = 3;
    /// The time column that ends each interval.
    pub const END: &str = "end";
    /// The time column that holds a source video's own presentation times.
    pub const PTS: &str = "pts";

    fn new(name: String, kind: Kind, clock: String, tick: Ratio, fields: Vec<Field>) -> Self {
        Self {
            name,
            kind,
            clock,
            tick,
            rate: None,
            on_change: false,
            nominal_times: false,
            times: Vec::new(),
            fields,
            reasons: Vec::new(),
            picture: None,
            calibration: None,
            segments: Vec::new(),
            metadata: Vec::new(),
        }
    }

    /// A sampled signal.
    pub fn signal(
        name: impl Into<String>,
        clock: impl Into<String>,
        tick: Ratio,
        fields: Vec<Field>,
    ) -> Self {
        Self::new(name.into(), Kind::Signal, clock.into(), tick, fields)
    }

    /// Events.
    pub fn events(
        name: impl Into<String>,
        clock: impl Into<String>,
        tick: Ratio,
        fields: Vec<Field>,
    ) -> Self {
        Self::new(name.into(), Kind::Events, clock.into(), tick, fields)
    }

    /// Intervals, whose first time column is `end`.
    pub fn intervals(
        name: impl Into<String>,
        clock: impl Into<String>,
        tick: Ratio,
        fields: Vec<Field>,
    ) -> Self {
        let clock = clock.into();
        let end = TimeColumn::new(Self::END, TimeKind::I64, tick, Some(clock.clone()));
        Self { times: vec![end], ..Self::new(name.into(), Kind::Intervals, clock, tick, fields) }
    }

    /// Video or images, with the fields `data`, `order`, `keyframe` and `hidden`.
    pub fn frames(
        name: impl Into<String>,
        clock: impl Into<String>,
        tick: Ratio,
        codec: Encoding,
        picture: Picture,
    ) -> Self {
        let mut fields: Vec<_> =
            frame_fields().into_iter().map(|(name, ty)| Field::new(name, ty)).collect();
        fields[Self::DATA].encoding = Some(codec);
        Self {
            picture: Some(picture),
            ..Self::new(name.into(), Kind::Frames, clock.into(), tick, fields)
        }
    }

    /// Opaque packets, with the one field `data`.
    pub fn packets(
        name: impl Into<String>,
        clock: impl Into<String>,
        tick: Ratio,
        encoding: Encoding,
    ) -> Self {
        let data = Field { encoding: Some(encoding), ..Field::new("data", Type::Bytes) };
        Self::new(name.into(), Kind::Packets, clock.into(), tick, vec![data])
    }

    /// The position of a field.
    pub fn field_index(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// The position of a time column.
    pub fn time_index(&self, name: &str) -> Option<usize> {
        self.times.iter().position(|column| column.name == name)
    }

    /// The codec of a frames or packets stream.
    pub fn encoding(&self) -> Option<&Encoding> {
        let encoded = matches!(self.kind, Kind::Frames | Kind::Packets);
        self.fields.first().filter(|_| encoded)?.encoding.as_ref()
    }

    /// The clock segment that a sample belongs to.
    pub fn segment_of(&self, sample: u64) -> u32 {
        let begun = self.segments.partition_point(|segment| segment.first_sample <= sample);
        self.segments[..begun].last().map_or(0, |segment| segment.number)
    }

    pub(crate) fn name_standard_reasons(&mut self) {
        if self.reasons.is_empty() && self.fields.iter().any(|field| field.validity.is_some()) {
            self.reasons = Reason::standard();
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        check_limit("fields in one stream", self.fields.len() + self.times.len(), limits::FIELDS)?;
        check_names("field", self.fields.iter().map(|field| &field.name))?;
        check_names("time column", self.times.iter().map(|column| &column.name))?;
        self.fields.iter().try_for_each(|field| field.check(0))?;
        check_limit("bytes in one sample", Layout::of(self).fixed_bytes(), limits::SAMPLE_BYTES)?;
        let rising = self.reasons.is_sorted_by(|a, b| a.code < b.code);
        require!(
            rising && self.reasons.iter().all(|reason| reason.code != 0),
            "reason codes must rise from 1"
        );
        require!(
            self.segments.is_sorted_by(|a, b| a.first_sample < b.first_sample),
            "segments are not in sample order"
        );
        require!(
            self.picture.is_some() == (self.kind == Kind::Frames),
            "frames, and only frames, describe a picture"
        );
        match self.kind {
            Kind::Signal | Kind::Events => {}
            Kind::Intervals => {
                let end =
                    TimeColumn::new(Self::END, TimeKind::I64, self.tick, Some(self.clock.clone()));
                require!(
                    self.times.first() == Some(&end),
                    "intervals need `end`, in their ticks, as first time column"
                );
            }
            Kind::Frames => {
                let found = self.fields.iter().map(|field| (field.name.as_str(), field.ty.clone()));
                require!(
                    found.eq(frame_fields()),
                    "frames have exactly the fields data, order, keyframe and hidden"
                );
                require!(
                    self.fields.iter().all(|field| field.validity.is_none()),
                    "frames have no validity channel"
                );
                require!(self.encoding().is_some(), "the field data names no codec");
                let rotation = self.picture.as_ref().map_or(0, |picture| picture.rotation);
                require!(
                    [0, 90, 180, 270].contains(&rotation),
                    "a rotation of {rotation} is not 0, 90, 180 or 270"
                );
            }
            Kind::Packets => require!(
                self.encoding().is_some(),
                "packets need a first field of bytes with an encoding"
            ),
        }
        Ok(())
    }
}

fn frame_fields() -> [(&'static str, Type); 4] {
    [
        ("data", Type::Bytes),
        ("order", Scalar::I64.into()),
        ("keyframe", Scalar::Bool.into()),
        ("hidden", Scalar::Bool.into()),
    ]
}

word_enum! {
    /// The type of a further time column.
    TimeKind {
        /// Whole ticks.
        I64 = "i64",
        /// Fractional ticks, kept bit for bit.
        F64 = "f64",
    }
}

impl TimeKind {
    /// The scalar that holds such times.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::I64 => Scalar::I64,
            Self::F64 => Scalar::F64,
        }
    }
}

/// A further time of each sample, such as when it was logged.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimeColumn {
    /// Any text, distinct among the stream's time columns.
    pub name: String,
    /// The type of its values.
    pub kind: TimeKind,
    /// Seconds per unit.
    pub tick: Ratio,
    /// The clock it counts on. `None` for a timeline of its own, such as an MP4's.
    pub clock: Option<String>,
}
describe_struct!(TimeColumn { name, kind, tick, clock });

impl TimeColumn {
    /// A time column.
    pub fn new(
        name: impl Into<String>,
        kind: TimeKind,
        tick: Ratio,
        clock: Option<String>,
    ) -> Self {
        Self { name: name.into(), kind, tick, clock }
    }
}
