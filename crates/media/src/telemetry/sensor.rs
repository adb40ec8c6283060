//! A GoPro's gyroscope or accelerometer, as a stream.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Float32Array, Int64Array};
use ca3_core::{Batch, Field, Ratio, Scalar, Stream, Type, arrays, units};

use super::gpmf::Readings;
use crate::{Result, Track};

const SENSORS: [(&str, &[u8; 4]); 2] = [("gyro", b"GYRO"), ("accel", b"ACCL")];
/// Readings that come with each frame, so that their first stamp is the first frame's.
const OF_FRAMES: [&[u8; 4]; 2] = [b"SHUT", b"CORI"];
/// Stamps that are further than this from their packet's time are not those of a video in real time.
const MOST_SKEW_NS: f64 = 1e9;

/// A sensor whose readings are in a GPMF track, which gives times only to packets of about a second.
pub struct Sensor {
    /// `gyro` or `accel`.
    pub name: &'static str,
    key: &'static [u8; 4],
    field: Field,
    is_stamped: bool,
    /// For each packet that has readings.
    runs: Vec<Run>,
}

/// The readings in one packet.
#[derive(Clone, Copy)]
struct Run {
    packet: usize,
    count: f64,
    /// How many readings came before them, lost ones included.
    first: f64,
    /// The camera's time of the first.
    stamp_ns: Option<f64>,
    packet_ns: f64,
    start_ns: f64,
    step_ns: f64,
}

impl Sensor {
    /// Those of a track; none unless it is GPMF. The second value counts the packets that make no sense.
    pub fn all_in(track: &Track) -> Result<(Vec<Self>, usize)> {
        if track.encoding().name != "mp4:gpmd" {
            return Ok((Vec::new(), 0));
        }
        let mut sensors = SENSORS.map(|(name, key)| {
            let field = Field::new(name, Type::array(&[3], Scalar::F32));
            Self { name, key, field, is_stamped: false, runs: Vec::new() }
        });
        let (mut zero_ns, mut damaged) = (None, 0);
        each_packet(track, |number, packet| {
            let packet_ns = track.pts()[number] as f64 * track.tick().to_f64() * 1e9;
            let of_frames = OF_FRAMES.iter().find_map(|key| stamp(&Readings::find(packet, key)?));
            zero_ns = zero_ns.or(of_frames.map(|stamp| stamp - packet_ns));
            let whole = sensors.each_mut().map(|it| it.survey(number, packet, packet_ns));
            damaged += usize::from(whole.contains(&false));
            Ok(())
        })?;
        let mut sensors: Vec<_> = sensors.into_iter().filter(|it| !it.runs.is_empty()).collect();
        sensors.iter_mut().for_each(|sensor| sensor.place(zero_ns));
        Ok((sensors, damaged))
    }

    /// False if the packet should have readings, and has none that can be read.
    fn survey(&mut self, number: usize, packet: &[u8], packet_ns: f64) -> bool {
        let Some(readings) = Readings::find(packet, self.key) else {
            return self.runs.is_empty() || packet.is_empty();
        };
        let Some(count) = readings.vectors().map(|values| (values.len() / 3) as f64) else {
            return false;
        };
        if self.runs.is_empty() {
            self.field.unit =
                readings.text(b"SIUN").and_then(|unit| units::parse(&unit, self.name));
            // A letter for each axis in turn, in lower case if it points the other way.
            let axes = readings.text(b"ORIN").filter(|axes| axes.len() == 3 && axes.is_ascii());
            let name = |axis: char| match axis.is_ascii_lowercase() {
                true => format!("-{axis}"),
                false => axis.to_ascii_lowercase().to_string(),
            };
            self.field.element_names = axes.iter().flat_map(|it| it.chars()).map(name).collect();
        }
        let next = self.runs.last().map_or(0.0, |last| last.first + last.count);
        let first = readings.number(b"TSMP").map_or(next, |total| (total - count).max(next));
        let (packet, stamp_ns) = (number, stamp(&readings));
        let run = Run { packet, count, first, stamp_ns, packet_ns, start_ns: 0.0, step_ns: 0.0 };
        self.runs.extend((count > 0.0).then_some(run));
        true
    }

    /// `zero_ns` is the camera's time of the file's zero.
    fn place(&mut self, zero_ns: Option<f64>) {
        let first = self.runs[0];
        let zero_ns = zero_ns.or(first.stamp_ns.map(|stamp| stamp - first.packet_ns));
        let stamped = |run: &Run| {
            Some(run.stamp_ns? - zero_ns?).filter(|it| (it - run.packet_ns).abs() < MOST_SKEW_NS)
        };
        let stamps: Option<Vec<_>> = self.runs.iter().map(stamped).collect();
        let stamps = stamps.filter(|stamps| stamps.is_sorted_by(|one, next| one < next));
        self.is_stamped = stamps.is_some();
        let starts = stamps.unwrap_or_else(|| steady_starts(&self.runs));
        // A lone packet is taken to last a second, as all do but the last.
        let mut step_ns = 1e9 / first.count;
        for at in 0..self.runs.len() {
            if let Some(next) = self.runs.get(at + 1) {
                let step = (starts[at + 1] - starts[at]) / (next.first - self.runs[at].first);
                // Where no count tells of lost packets, their time would stretch the one before.
                let follows = next.packet == self.runs[at].packet + 1;
                step_ns = if follows || at == 0 { step } else { step.min(step_ns) };
            }
            (self.runs[at].start_ns, self.runs[at].step_ns) = (starts[at], step_ns);
        }
    }

    /// Its ticks count on the timeline of its file.
    pub fn stream(&self, name: &str, clock: &str) -> Stream {
        let mut stream = Stream::signal(name, clock, Ratio::NANOSECOND, vec![self.field.clone()]);
        stream.nominal_times = !self.is_stamped;
        stream.metadata.push(("gpmf".into(), self.key.escape_ascii().to_string()));
        stream
    }

    /// Visits its samples, those of one packet at a time.
    pub fn read(
        &self,
        track: &Track,
        mut visit: impl FnMut(&Batch) -> ca3_core::Result<()>,
    ) -> Result<()> {
        let mut runs = self.runs.iter().peekable();
        each_packet(track, |number, packet| {
            let Some(run) = runs.next_if(|run| run.packet == number) else { return Ok(()) };
            let values =
                Readings::find(packet, self.key).and_then(|it| it.vectors()).unwrap_or_default();
            let time = |at: usize| (run.start_ns + at as f64 * run.step_ns).round() as i64;
            let ticks = Int64Array::from_iter_values((0..values.len() / 3).map(time));
            let values = arrays::reshape(Arc::new(Float32Array::from(values)), &[3])?;
            Ok(visit(&Batch::new(ticks, vec![values]))?)
        })
    }
}

fn stamp(readings: &Readings<'_>) -> Option<f64> {
    Some(readings.number(b"STMP")? * 1e3)
}

/// For cameras that stamp nothing: the steady rate that best fits the readings' count to the packets' times.
fn steady_starts(runs: &[Run]) -> Vec<f64> {
    let mean = |of: fn(&Run) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
    let (first, time) = (mean(|run| run.first), mean(|run| run.packet_ns));
    let spread: f64 = runs.iter().map(|run| (run.first - first).powi(2)).sum();
    let shared: f64 = runs.iter().map(|run| (run.first - first) * (run.packet_ns - time)).sum();
    let step = if spread > 0.0 { shared / spread } else { 0.0 };
    runs.iter().map(|run| time + (run.first - first) * step).collect()
}

fn each_packet(track: &Track, mut visit: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
    let mut numbers = 0..;
    for batch in track.batches(None)? {
        let batch = batch?;
        let packets = batch.values[Stream::DATA].as_binary::<i32>().iter().flatten();
        packets.zip(&mut numbers).try_for_each(|(packet, number)| visit(number, packet))?;
    }
    Ok(())
}
