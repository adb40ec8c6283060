//! Whether a recording fits the features of a dataset.

use std::collections::{BTreeSet, HashMap};

use super::{Camera, Feature, Part, Schema, Signal, Slice};

impl Schema {
    /// Takes in another recording's schema, widening windows to hold its rows too, or says how that
    /// one differs. The order of fields and of named elements does not matter.
    pub(crate) fn admit(&mut self, other: &Self) -> Result<(), String> {
        if self == other {
            return Ok(());
        }
        same_members("the stream", self.streams(), other.streams())?;
        for (own, theirs) in self.cameras.iter().zip(&other.cameras) {
            let ([height, width], [own_height, own_width]) = (theirs.size, own.size);
            let name = &own.stream;
            if own.size != theirs.size {
                return Err(format!("{name:?} is {width}x{height}, not {own_width}x{own_height}"));
            } else if own != theirs && !own.rounds(theirs) {
                return Err(format!("{name:?} is another kind of camera"));
            }
        }
        for (own, theirs) in self.signals.iter().zip(&other.signals) {
            own.compare(theirs).map_err(|problem| format!("in {:?}, {problem}", own.stream))?;
        }
        same_members("the feature", self.placements(), other.placements())?;
        for (own, theirs) in self.signals.iter_mut().zip(&other.signals) {
            let theirs = theirs.parts_by_path();
            for part in &mut own.parts {
                part.slots = part.slots.max(theirs.get(&part.path).and_then(|part| part.slots));
            }
        }
        Ok(())
    }

    fn streams(&self) -> BTreeSet<String> {
        let cameras = self.cameras.iter().map(|camera| format!("{:?} (a camera)", camera.stream));
        cameras.chain(self.signals.iter().map(|signal| format!("{:?}", signal.stream))).collect()
    }

    fn placements(&self) -> BTreeSet<String> {
        let of = |feature: &Feature| -> Vec<_> {
            let place = |(signal, part): (&Signal, &Part)| {
                format!("{} from {}.{}", feature.name, signal.stream, part.name())
            };
            self.parts_of(feature).map(place).collect()
        };
        self.features.iter().flat_map(of).collect()
    }
}

impl Camera {
    /// Whether it holds whole millimetres where the other keeps floats. A dataset in which those were rounded
    /// goes on so.
    fn rounds(&self, other: &Self) -> bool {
        let is_millimetres = self.info.get("depth_unit").is_some_and(|unit| unit == "mm");
        is_millimetres
            && other.floats
            && *self == Self { floats: false, info: self.info.clone(), ..other.clone() }
    }
}

fn same_members(what: &str, own: BTreeSet<String>, theirs: BTreeSet<String>) -> Result<(), String> {
    let lacks = own.difference(&theirs).map(|name| format!("it lacks {what} {name}"));
    let adds = theirs.difference(&own).map(|name| format!("it adds {what} {name}"));
    let differences: Vec<_> = lacks.chain(adds).take(6).collect();
    if differences.is_empty() { Ok(()) } else { Err(differences.join(", ")) }
}

impl Signal {
    fn parts_by_path(&self) -> HashMap<&Vec<String>, &Part> {
        self.parts.iter().map(|part| (&part.path, part)).collect()
    }

    fn compare(&self, other: &Self) -> Result<(), String> {
        let fields =
            |signal: &Self| signal.parts.iter().map(|part| format!("{:?}", part.name())).collect();
        same_members("the field", fields(self), fields(other))?;
        let slices = |signal: &Self| {
            let words = |it: &Slice| {
                format!(
                    "{:?} of {} in {}",
                    it.name,
                    it.elements.len(),
                    it.unit.as_deref().unwrap_or("no unit")
                )
            };
            signal.slices.iter().map(words).collect()
        };
        same_members("the part", slices(self), slices(other))?;
        let others = other.parts_by_path();
        self.parts.iter().try_for_each(|own| {
            let difference = match others.get(&own.path) {
                Some(theirs) => own.difference(theirs),
                None => Some("another structure".into()),
            };
            difference.map_or(Ok(()), |it| Err(format!("the field {:?} has {it}", own.name())))
        })
    }
}

impl Part {
    /// For each of this part's elements, its position among `names`. `None` if they are other names.
    pub(crate) fn order_in(&self, names: &[String]) -> Option<Vec<usize>> {
        if self.names == names {
            return Some((0..self.elements()).collect());
        }
        let positions: HashMap<_, _> = names.iter().zip(0..).collect();
        let find = |name| positions.get(name).copied();
        let order: Vec<_> = self.names.iter().map(find).collect::<Option<_>>()?;
        (order.iter().collect::<BTreeSet<_>>().len() == names.len() && order.len() == names.len())
            .then_some(order)
    }

    fn difference(&self, other: &Self) -> Option<String> {
        let text =
            |text: &Option<String>| text.as_ref().map_or("none".into(), |it| format!("{it:?}"));
        let kind = |part: &Self| match (part.slots, part.task_numbers) {
            (Some(_), _) => "a window".to_owned(),
            (_, true) => "task numbers".to_owned(),
            _ => part.dtype.name(),
        };
        let (what, found, wanted) = if self.shape != other.shape {
            ("shape", format!("{:?}", other.shape), format!("{:?}", self.shape))
        } else if self.unit != other.unit {
            ("unit", text(&other.unit), text(&self.unit))
        } else if self.frame != other.frame {
            ("frame", text(&other.frame), text(&self.frame))
        } else if self.order_in(&other.names).is_none() {
            ("elements", format!("{:?}", other.names), format!("{:?}", self.names))
        } else {
            ("type", kind(other), kind(self))
        };
        (found != wanted).then(|| format!("the {what} {found}, not {wanted}"))
    }
}
