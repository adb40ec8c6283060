//! Turns channels into fields. A field has one unit, so each run of channels with one unit is a field.

use std::collections::HashSet;

use ca3_core::{Attribute, Field, Role, Type, Unit, units};
use ca3_ingest::Distinct;

use crate::header::{Header, lookup};
use crate::survey::Source;

/// The name of the field that holds all of a stream's channels, or most of them.
const DATA: &str = "data";
/// With more runs than this the channels stay one field, and their units an attribute.
const MAX_FIELDS: usize = 1024;
/// Each attribute has a value for every channel. Those past this are only in the attached header.
const MAX_ATTRIBUTES: usize = 256;
const MAX_ATTRIBUTE_VALUES: usize = 1 << 22;

type Channel = Vec<(String, String)>;

/// The fields of a stream. Their elements, in order, are its channels.
pub(crate) fn of(source: &Source) -> Vec<Field> {
    let header = &source.header;
    let element = match header.scalar {
        Some(scalar) => scalar.into(),
        None if source.is_utf8 => Type::Text,
        None => Type::Bytes,
    };
    if header.channel_count == 0 {
        return Vec::new();
    } else if header.channels.is_empty() {
        return vec![field(DATA.into(), header.channel_count, element, header)];
    }
    let mut runs: Vec<_> =
        header.channels.chunk_by(|one, next| unit(one, header) == unit(next, header)).collect();
    if runs.len() > MAX_FIELDS {
        runs = vec![&header.channels];
    }
    let mut taken = Distinct::default();
    taken.claim(DATA);
    let mut first = 0;
    let fields = runs.into_iter().map(|run| {
        let name = match 2 * run.len() > header.channel_count {
            true => DATA.to_owned(),
            false => run_name(run, first, &mut taken),
        };
        first += run.len();
        describe(field(name, run.len(), element.clone(), header), run, header)
    });
    fields.collect()
}

fn field(name: String, count: usize, element: Type, header: &Header) -> Field {
    let mut field =
        Field::new(name, if count == 1 { element } else { Type::array(&[count as u32], element) });
    let is_sound = header.scalar.is_some() && header.get("type").eq_ignore_ascii_case("audio");
    field.role = is_sound.then_some(Role::Audio);
    field
}

fn label(channel: &Channel) -> &str {
    Some(lookup(channel, "label"))
        .filter(|label| !label.is_empty())
        .unwrap_or(lookup(channel, "name"))
}

fn unit(channel: &Channel, header: &Header) -> Option<Unit> {
    let quantity = format!("{} {} {}", label(channel), lookup(channel, "type"), header.get("type"));
    units::parse(lookup(channel, "unit"), &quantity)
}

/// A lone channel's label, else the type that the channels share, else the number of the first.
fn run_name(run: &[Channel], first: usize, taken: &mut Distinct) -> String {
    let name = match run {
        [only] => label(only),
        _ if run.iter().all(|channel| lookup(channel, "type") == lookup(&run[0], "type")) => {
            lookup(&run[0], "type")
        }
        _ => "",
    };
    let name = if name.is_empty() { format!("channel{first}") } else { name.to_owned() };
    taken.claim(&name)
}

fn describe(mut field: Field, run: &[Channel], header: &Header) -> Field {
    if run.iter().any(|channel| !label(channel).is_empty()) {
        field = field.with_element_names(run.iter().map(label));
    }
    let has_one_unit = run.iter().all(|channel| unit(channel, header) == unit(&run[0], header));
    field.unit = unit(&run[0], header).filter(|_| has_one_unit);
    let mut seen = HashSet::new();
    let names = run.iter().flatten().map(|(name, _)| name);
    let names = names
        .filter(|&name| name != "label" && !(name == "unit" && has_one_unit) && seen.insert(name));
    let most = MAX_ATTRIBUTES.min(MAX_ATTRIBUTE_VALUES / run.len());
    field.attributes = names.take(most).map(|name| attribute(name, run)).collect();
    field
}

/// Numbers if every channel has one, else texts.
fn attribute(name: &str, run: &[Channel]) -> Attribute {
    let texts = run.iter().map(|channel| lookup(channel, name));
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    match texts.clone().map(number).collect() {
        Some(numbers) => Attribute::numbers(name, None, numbers),
        None => Attribute::texts(name, texts.map(String::from).collect()),
    }
}
