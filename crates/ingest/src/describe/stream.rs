//! A stream's descriptor after what is said of it.

use ca3_core::{Catalog, Field, Kind, Reason, Stream, Type, Unit, units};
use ca3_recipe::unknown;

use super::groups::{self, Origin, Planned};
use super::missing::Missing;
use super::values::PerField;
use super::{Description, Fault, quantity};

/// What `recording.toml` calls the reference clock.
const REFERENCE: &str = "reference";

/// How the values of one described field are made.
pub(super) struct Making {
    pub origin: Origin,
    /// The field before `missing`, and what that blanks.
    pub blanks: Option<(Field, Missing)>,
}

impl Description {
    /// The described stream, and how each of its fields is made.
    pub(super) fn apply(
        &self,
        given: &Stream,
        catalog: &Catalog,
    ) -> Result<(Stream, Vec<Making>), Fault> {
        let mut stream = given.clone();
        self.place_in_time(&mut stream, catalog)?;
        let is_packets = matches!(given.kind, Kind::Frames | Kind::Packets);
        if is_packets && !(self.vectors.is_empty() && self.quaternions.is_empty()) {
            let key = if self.vectors.is_empty() { "quaternions" } else { "vectors" };
            return Err((key, format!("it holds {}, and has no numbers to group", given.kind)));
        }
        let mut all = groups::plan(self, &given.fields)?;
        // The other fields of a camera only order its packets.
        let count = if given.kind == Kind::Frames { 1 } else { all.len() };
        let fields = &mut all[..count];
        let takes_all = |field: &Field| is_packets || is_numbers(&field.ty);
        check_names("units", &self.units, fields, true)?;
        check_names("role", &self.role, fields, false)?;
        check_names("frame", &self.frame, fields, false)?;
        check_names("missing", &self.missing, fields, false)?;
        self.state_units(&given.name, fields, &takes_all).map_err(|problem| ("units", problem))?;
        for Planned { field, .. } in fields.iter_mut() {
            let (name, takes_all) = (&[field.name.as_str()], takes_all(field));
            let role = self.role.named(name).or(self.role.for_all().filter(|_| takes_all));
            let frame = self.frame.named(name).or(self.frame.for_all().filter(|_| takes_all));
            field.role = role.map(|role| role.0).or(field.role);
            field.frame = frame.cloned().or(field.frame.take());
            let is_four = field.ty.scalar().is_some() && field.ty.shape().last() == Some(&4);
            if field.role.is_some_and(|role| role.is_quaternion()) && !is_four {
                let Field { name, ty, .. } = field;
                let problem = format!(
                    "{name:?} is {ty}, not a quaternion's four numbers; gather them with `quaternions`"
                );
                return Err(("role", problem));
            } else if frame.is_some_and(String::is_empty) {
                return Err(("frame", "a frame needs a name".into()));
            }
        }
        let makings =
            self.mark_missing(&mut all, is_packets).map_err(|problem| ("missing", problem))?;
        let names_missing = stream.reasons.iter().any(|reason| reason.code == Reason::MISSING);
        if makings.iter().any(|it| it.blanks.is_some())
            && !names_missing
            && !stream.reasons.is_empty()
        {
            stream.reasons.splice(0..0, Reason::standard().into_iter().take(1));
        }
        stream.fields = all.into_iter().map(|it| it.field).collect();
        Ok((stream, makings))
    }

    fn place_in_time(&self, stream: &mut Stream, catalog: &Catalog) -> Result<(), Fault> {
        stream.on_change = self.on_change.unwrap_or(stream.on_change);
        if self.on_change == Some(true) && stream.kind == Kind::Events {
            stream.kind = Kind::Signal;
        }
        let Some(name) = &self.clock else { return Ok(()) };
        if name.is_empty() {
            return Err(("clock", "a clock needs a name".into()));
        }
        let known = catalog.clock(name).or(catalog.reference_clock().filter(|_| name == REFERENCE));
        stream.clock.clone_from(known.map_or(name, |clock| &clock.name));
        if let Some(end) = stream.times.first_mut().filter(|_| stream.kind == Kind::Intervals) {
            end.clock = Some(stream.clock.clone());
        }
        Ok(())
    }

    /// A unit for a field or for its elements corrects the file's. One for all fills in where there is none.
    fn state_units(
        &self,
        stream: &str,
        fields: &mut [Planned],
        takes_all: &dyn Fn(&Field) -> bool,
    ) -> Result<(), String> {
        let is_alone = fields.iter().filter(|it| takes_all(&it.field)).count() == 1;
        let mut is_used = false;
        for Planned { field, units: own, .. } in fields {
            let for_all = self.units.for_all().filter(|_| takes_all(field));
            let mut found: Vec<Option<Unit>> = Vec::new();
            for element in 0..field.element_names.len().max(1) {
                let column = field.element_names.get(element).unwrap_or(&field.name);
                let parse =
                    |text: &String| units::parse(text, &quantity(stream, &field.name, column));
                let own = own.get(element).or(own.first()).cloned().flatten();
                let is_open = is_alone || !matches!(own, Some(Unit::Ucum(_)));
                let said = self.units.named(&[&field.name, column]).or(for_all.filter(|_| is_open));
                found.push(said.map_or(own, parse));
                is_used |= for_all.is_some_and(|text| found.last() == Some(&parse(text)));
            }
            found.dedup();
            let [unit] = &found[..] else {
                let name = &field.name;
                return Err(format!(
                    "the numbers of {name:?} differ in their units, and a field has one. State one for {name:?}, or \
                     group them otherwise with `vectors`"
                ));
            };
            field.unit.clone_from(unit);
        }
        match self.units.for_all().filter(|_| !is_used) {
            Some(text) => Err(format!(
                "it has no field of numbers without a unit. To correct one, name it: units = {{ FIELD = {text:?} }}"
            )),
            None => Ok(()),
        }
    }

    fn mark_missing(
        &self,
        fields: &mut [Planned],
        is_packets: bool,
    ) -> Result<Vec<Making>, String> {
        let (mut makings, mut is_used) = (Vec::new(), false);
        for Planned { field, origin, .. } in fields {
            let (named, mut blanks) = (self.missing.named(&[&field.name]), None);
            if let Some(sentinels) = named.or(self.missing.for_all()).filter(|_| !is_packets) {
                let (missing, unfit) = sentinels.of(field);
                if let Some(value) = unfit.filter(|_| named.is_some()) {
                    return Err(format!(
                        "{:?} is {}, so it never holds {value}",
                        field.name, field.ty
                    ));
                }
                let before = field.clone();
                is_used |= !missing.is_empty();
                blanks =
                    (!missing.is_empty() && sentinels.declare(field)).then_some((before, missing));
            }
            makings.push(Making { origin: origin.clone(), blanks });
        }
        match is_used || self.missing.for_all().is_none() && self.missing.names().is_empty() {
            true => Ok(makings),
            false if is_packets => {
                Err("it is for numbers and texts, not for pictures or packets".into())
            }
            false => Err("no field can hold such a value; give it as it is stored".into()),
        }
    }
}

fn is_numbers(ty: &Type) -> bool {
    match ty.element() {
        Type::List(item) => is_numbers(item),
        other => other.scalar().is_some(),
    }
}

/// A setting that would have no effect is a mistake.
fn check_names<T>(
    key: &'static str,
    said: &PerField<T>,
    fields: &[Planned],
    takes_elements: bool,
) -> Result<(), Fault> {
    let is_known = |word: &&str| {
        fields.iter().any(|Planned { field, .. }| {
            field.name == *word || takes_elements && field.element_names.iter().any(|it| it == word)
        })
    };
    let Some(word) = said.names().into_iter().find(|word| !is_known(word)) else { return Ok(()) };
    Err((key, unknown("field", word, fields.iter().map(|it| &it.field.name))))
}
