//! Seeded recordings for tests. A seed gives the same recording everywhere.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array};

use crate::arrays::unpack;
use crate::*;

/// A small generator (SplitMix64) whose sequence never changes with a dependency.
#[derive(Debug, Clone)]
pub struct Random(pub u64);

impl Random {
    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ (mixed >> 31)
    }

    /// A number below `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound.max(1) as u64) as usize
    }

    /// One of the choices.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A type nested at most `depth` deep.
    pub fn ty(&mut self, depth: usize) -> Type {
        use Scalar::*;
        match self.below(if depth == 0 { 6 } else { 10 }) {
            0..4 => self.pick(&[Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, F32, F64]).into(),
            4 => Type::Text,
            5 => Type::Bytes,
            6 | 7 => Type::array(&[1 + self.below(3) as u32], self.ty(depth - 1)),
            8 => Type::list(self.ty(depth - 1)),
            _ => Type::Struct(
                (0..=self.below(3))
                    .map(|at| Field::new(format!("m{at}"), self.ty(depth - 1)))
                    .collect(),
            ),
        }
    }

    /// Values of a field, with any bit pattern a type allows, and their validity codes.
    pub fn values(&mut self, field: &Field, count: usize) -> Result<(ArrayRef, Vec<u8>)> {
        let codes = [0, 0, 0, 0, Reason::MISSING, Reason::NOT_TRACKED, Reason::CLIPPED];
        let codes: Vec<_> =
            (0..count * field.validity_width()).map(|_| self.pick(&codes)).collect();
        let per_element = field.validity == Some(Validity::PerElement);
        let (ty, slots) =
            if per_element { (field.ty.element(), codes.len()) } else { (&field.ty, count) };
        let mut column = Column { validity: (&codes).into(), ..Column::default() };
        for slot in 0..slots {
            let mut value = Vec::new();
            self.value(
                ty,
                codes.get(slot).is_some_and(|&code| Reason::is_absent(code)),
                &mut value,
            );
            let value = if matches!(ty, Type::Text | Type::Bytes) { &value[4..] } else { &value };
            column.values.to_mut().extend(value);
            column.lengths.extend(ty.fixed_size().is_none().then_some(value.len() as u32));
        }
        Ok((unpack(field, &column, count)?, codes))
    }

    fn value(&mut self, ty: &Type, zero: bool, out: &mut Vec<u8>) {
        // All ones is a NaN with a payload, and the top bit alone is -0.0 or the lowest integer.
        let random = self.bits();
        let bits =
            if zero { 0 } else { self.pick(&[random, random, random, 0, u64::MAX, 1 << 63]) };
        match ty {
            Type::Scalar(Scalar::Bool) => out.push((bits >> 63) as u8),
            Type::Scalar(scalar) => out.extend(&bits.to_le_bytes()[8 - scalar.size()..]),
            Type::Array(length, inner) => (0..*length).for_each(|_| self.value(inner, zero, out)),
            Type::List(inner) => {
                out.extend((bits as u32 % 4).to_le_bytes());
                (0..bits % 4).for_each(|_| self.value(inner, false, out));
            }
            Type::Struct(members) => {
                members.iter().for_each(|member| self.value(&member.ty, zero, out))
            }
            _ => {
                let texts = ["", "grasp", "a\0b", "眼 👁", "=1+1,\"x\"\n"];
                let text = texts[bits as usize % texts.len()].as_bytes();
                let bytes = if *ty == Type::Text || zero {
                    text
                } else {
                    &bits.to_le_bytes()[..self.below(9)]
                };
                out.extend((bytes.len() as u32).to_le_bytes());
                out.extend(bytes);
            }
        }
    }
}

/// A few signals, events and intervals of random types at about 100 Hz, with repeated and backward ticks,
/// absent values, further time columns, a second clock that resets, a frame, metadata and attachments.
pub fn random_recording(seed: u64) -> Result<MemoryRecording> {
    const PERIOD: i64 = 10_000_000;
    let random = &mut Random(seed);
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("host"))?;
    recording.add_clock(Clock::against("device", "host"))?;
    let pairs = [(0, 0), (0, 50), (1, 0), (1, 50)].map(|(segment, step)| {
        let mut pair =
            SyncPair::new(step * PERIOD, step * PERIOD + i64::from(segment) * PERIOD + 700);
        pair.segment = segment;
        pair
    });
    recording.add_sync_pairs("device", &pairs)?;
    recording.add_frame(Frame::new("base", Handedness::Right))?;
    recording.add_metadata("task", &format!("seed {seed}"))?;
    for name in ["zeta", "a/b", "tick", "眼"].into_iter().take(1 + random.below(4)) {
        let fields =
            ["value", "tick", "x.y", "größe"].into_iter().take(random.below(5)).map(|name| {
                let mut field = Field::new(name, random.ty(3));
                let shaped = field.ty.scalar().is_some() && !field.ty.shape().is_empty();
                field.validity = random.pick(&[
                    None,
                    Some(Validity::PerField),
                    shaped.then_some(Validity::PerElement),
                ]);
                field.frame = random.pick(&[None, Some("base")]).map(str::to_owned);
                field
            });
        let fields = fields.collect();
        let clock = random.pick(&["host", "device"]);
        let kinds = [Stream::signal, Stream::signal, Stream::events, Stream::intervals];
        let mut stream = random.pick(&kinds)(name, clock, Ratio::NANOSECOND, fields);
        if random.below(3) == 0 {
            stream.times.push(TimeColumn::new(
                "logged",
                TimeKind::F64,
                Ratio::ONE,
                Some("host".into()),
            ));
        }
        let index = recording.add_stream(stream.clone())?;
        let mut tick = 0;
        for part in 0..random.below(4) {
            if part == 2 && clock == "device" {
                recording.start_segment(index, 1)?;
            }
            let mut advance = |random: &mut Random| {
                tick += random.pick(&[1, 1, 1, 1, 1, 1, 1, 1, 0, -1, 3]) * PERIOD;
                tick
            };
            let ticks: Vec<_> = (0..random.below(20)).map(|_| advance(random)).collect();
            let times = stream.times.iter().map(|column| match column.kind {
                TimeKind::F64 => {
                    Arc::new(Float64Array::from_iter_values(ticks.iter().map(|&t| t as f64 / 1e9)))
                        as ArrayRef
                }
                _ => Arc::new(Int64Array::from_iter_values(
                    ticks.iter().map(|tick| tick + 2 * PERIOD),
                )),
            });
            let mut batch = Batch::new(ticks.clone(), Vec::new()).with_times(times.collect());
            for field in &stream.fields {
                let (values, codes) = random.values(field, ticks.len())?;
                batch.values.push(values);
                batch.validity.push(field.validity.map(|_| codes.into()));
            }
            recording.append(index, &batch)?;
        }
        if random.below(3) == 0 {
            let mut attachment =
                Attachment::new(format!("../{name}.bin"), "application/octet-stream");
            attachment.stream = random.pick(&[None, Some(name)]).map(str::to_owned);
            recording
                .add_attachment(attachment, &random.bits().to_le_bytes()[..random.below(9)])?;
        }
    }
    Ok(recording)
}
