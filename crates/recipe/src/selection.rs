//! The numbers that a selector stands for in a recording.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use ca3_core::{Batch, Catalog, Field, Kind, Reason, Role, Scalar, Stream, Type, Unit, arrays};

use crate::Selector;
use crate::error::{quoted, unknown};
use crate::selector::within;

/// Some numbers of one stream, in the order in which they were named.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Selection {
    /// The stream's position in the catalog.
    pub stream: usize,
    /// Never empty.
    pub elements: Vec<Element>,
    /// Whether the order is the recording's own, since no element was named.
    pub(crate) is_by_place: bool,
}

/// One number of a sample.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Element {
    /// Its field's position in the stream.
    pub field: usize,
    /// Its position in that field, or in the struct's member.
    pub index: usize,
    /// Its own name, or else its field's, with its position if there are several.
    pub name: String,
    /// Its field's role.
    pub role: Option<Role>,
    /// Its field's unit.
    pub unit: Option<Unit>,
    pub(crate) members: Vec<usize>,
    /// The dotted name of its field or member.
    pub(crate) path: String,
    pub(crate) is_named: bool,
    pub(crate) frame: Option<String>,
    /// Its type, if it is stored as it is meant.
    pub(crate) exact: Option<Scalar>,
}

/// Rows of numbers.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Numbers {
    /// The numbers in a row.
    pub width: usize,
    /// Row after row, with NaN for what is absent.
    pub values: Vec<f64>,
    /// The validity code of each.
    pub codes: Vec<u8>,
}

impl Numbers {
    /// It has no early end, so that the loop takes several values at a time.
    pub(crate) fn has_nan(&self) -> bool {
        self.values.iter().fold(false, |has, value| has | value.is_nan())
    }

    pub(crate) fn missing(width: usize, rows: usize) -> Self {
        Self {
            width,
            values: vec![f64::NAN; width * rows],
            codes: vec![Reason::MISSING; width * rows],
        }
    }
}

/// Every number of some fields, with structs taken apart.
pub(crate) fn elements_of(fields: &[Field]) -> Vec<Element> {
    fn add(
        all: &mut Vec<Element>,
        field: &Field,
        place: &[usize],
        path: &str,
        frame: Option<&String>,
    ) {
        let (frame, count) = (field.frame.as_ref().or(frame), field.ty.element_count());
        if let Type::Struct(members) = &field.ty {
            for (at, member) in members.iter().enumerate() {
                add(
                    all,
                    member,
                    &[place, &[at]].concat(),
                    &format!("{path}.{}", member.name),
                    frame,
                );
            }
        }
        let is_exact = field.conversion.is_empty() && field.offset.is_empty();
        all.extend((0..count).filter(|_| field.ty.scalar().is_some()).map(|index| Element {
            field: place[0],
            index,
            name: match field.element_names.get(index) {
                Some(name) => name.clone(),
                None if count == 1 => path.to_owned(),
                None => format!("{path}.{index}"),
            },
            role: field.role,
            unit: field.unit.clone(),
            members: place[1..].to_vec(),
            path: path.to_owned(),
            is_named: !field.element_names.is_empty(),
            frame: frame.cloned(),
            exact: field.ty.scalar().filter(|_| is_exact),
        }));
    }
    let mut all = Vec::new();
    fields.iter().enumerate().for_each(|(at, it)| add(&mut all, it, &[at], &it.name, None));
    all
}

impl Element {
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        (self.field, &self.members) == (other.field, &other.members)
    }

    /// Its name after its field's.
    pub fn full_name(&self) -> String {
        if self.is_named { format!("{}.{}", self.path, self.name) } else { self.name.clone() }
    }
}

impl Selector<'_> {
    /// The numbers that it names. The error says what exists, and the nearest spelling.
    pub fn select(self, catalog: &Catalog) -> Result<Selection, String> {
        self.select_among(catalog, |stream| elements_of(&stream.fields))
    }

    /// The stream that it speaks of.
    pub(crate) fn owner(self, catalog: &Catalog) -> Result<usize, String> {
        let names = || catalog.streams.iter().map(|stream| stream.name.as_str());
        if let Some(&longest) = self.streams(names()).first() {
            return Ok(self.select(catalog).map_or(longest, |selection| selection.stream));
        }
        // Where the stream's name ends is not known, so the cut that is most like one is taken.
        let base = self.bracketed().map_or(self.0, |(base, _)| base.0);
        let likeness = |text: &str| {
            names().map(|it| strsim::normalized_damerau_levenshtein(text, it)).fold(0.0, f64::max)
        };
        let cuts = base.match_indices('.').map(|(at, _)| &base[..at]).chain([base]);
        let name = cuts.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or(base);
        Err(unknown("stream", name, names()))
    }

    pub(crate) fn select_among(
        self,
        catalog: &Catalog,
        elements: impl Fn(&Stream) -> Vec<Element>,
    ) -> Result<Selection, String> {
        let mut first_problem = None;
        for index in self.streams(catalog.streams.iter().map(|stream| stream.name.as_str())) {
            let stream = &catalog.streams[index];
            let all = if stream.kind == Kind::Frames { Vec::new() } else { elements(stream) };
            match self.choose(stream, &all) {
                Ok((elements, is_by_place)) => {
                    return Ok(Selection { stream: index, elements, is_by_place });
                }
                Err(problem) => drop(first_problem.get_or_insert(problem)),
            }
        }
        Err(first_problem.or_else(|| self.owner(catalog).err()).unwrap_or_default())
    }

    fn choose(self, stream: &Stream, all: &[Element]) -> Result<(Vec<Element>, bool), String> {
        let covered = |selector: Self| -> Vec<_> {
            let fields: Vec<_> =
                all.iter().filter(|it| selector.covers(&stream.name, &it.path)).collect();
            let rest = within(selector.0, &stream.name);
            let by_element = || all.iter().filter(|it| rest == Some(&it.full_name())).collect();
            if fields.is_empty() { by_element() } else { fields }
        };
        // A name with brackets of its own goes first.
        let whole = covered(self);
        if !whole.is_empty() {
            return Ok((whole.into_iter().cloned().collect(), true));
        }
        let (base, items) = self.bracketed().unwrap_or((self, Vec::new()));
        let among = covered(base);
        if among.is_empty() {
            return Err(no_numbers(stream, all, within(base.0, &stream.name).unwrap_or_default()));
        }
        let (mut chosen, mut is_by_place) = (Vec::new(), false);
        for item in items {
            let named = by_name(&among, item, base.0)?;
            is_by_place |= named.is_empty();
            let found = if named.is_empty() { by_place(&among, item, base.0)? } else { &named };
            chosen.extend(found.iter().copied().cloned());
        }
        Ok((chosen, is_by_place))
    }
}

fn no_numbers(stream: &Stream, all: &[Element], field: &str) -> String {
    let mut paths: Vec<_> = all.iter().map(|it| it.path.clone()).collect();
    paths.dedup();
    let name = &stream.name;
    match stream.field_index(field).map(|at| &stream.fields[at].ty) {
        _ if stream.kind == Kind::Frames => {
            format!(
                "{name:?} is a camera, and cannot be joined with numbers; give it a feature of its own"
            )
        }
        _ if paths.is_empty() => format!("{name:?} holds no numbers of a fixed shape"),
        Some(ty) => format!(
            "{field:?} of {name:?} is {ty}, and not numbers of a fixed shape; those are in {}",
            quoted(&paths)
        ),
        None => format!("in {name:?} {}", unknown("field", field, paths)),
    }
}

/// An element by its name, or all of a field by the field's.
fn by_name<'a>(among: &[&'a Element], item: &str, base: &str) -> Result<Vec<&'a Element>, String> {
    let with = |test: &dyn Fn(&Element) -> bool| {
        among.iter().copied().filter(|it| test(it)).collect::<Vec<_>>()
    };
    let own = with(&|it| it.name == item);
    if own.len() > 1 {
        let paths: Vec<_> = own.iter().map(|it| it.path.clone()).collect();
        return Err(format!(
            "{base:?} has an element {item:?} in each of {}; name the field too, as in \"{base}.{}[{item}]\"",
            quoted(&paths),
            paths[0]
        ));
    }
    let ends_so =
        |name: &str| name == item || name.strip_suffix(item).is_some_and(|it| it.ends_with('.'));
    Ok(match own.is_empty() && item.parse::<i64>().is_err() {
        true => with(&|it| {
            it.path == item || it.full_name() == item || (!it.is_named && ends_so(&it.path))
        }),
        false => own,
    })
}

/// An element by its position, or a half-open slice. As in Python, a negative number counts from the end.
fn by_place<'a, 'e>(
    among: &'a [&'e Element],
    item: &str,
    base: &str,
) -> Result<&'a [&'e Element], String> {
    let count = among.len() as i64;
    let bound = |text: &str, otherwise| match text.trim() {
        "" => Some(otherwise),
        text => text.parse::<i64>().ok().map(|it| if it < 0 { it + count } else { it }),
    };
    let range = match item.split_once(':') {
        Some((start, end)) => bound(start, 0).zip(bound(end, count)),
        None => bound(item, 0).filter(|_| !item.is_empty()).map(|at| (at, at.saturating_add(1))),
    };
    match range {
        Some((start, end)) if 0 <= start && start < end && end <= count => {
            Ok(&among[start as usize..end as usize])
        }
        Some(_) => Err(format!(
            "[{item}] does not lie within {base:?}, whose {count} elements count from 0, as in [0:{count}]"
        )),
        None => {
            let mut seen = std::collections::HashSet::new();
            let names = among.iter().map(|it| &it.name).filter(|&name| seen.insert(name));
            Err(format!("in {base:?} {}", unknown("element", item, names)))
        }
    }
}

impl Selection {
    /// Its physical values in a batch that has these fields.
    pub fn numbers(&self, fields: &[Field], batch: &Batch) -> ca3_core::Result<Numbers> {
        let (mut all, mut column) = (Numbers::missing(self.elements.len(), batch.len()), 0);
        for beside in self.elements.chunk_by(Element::is_beside) {
            let Element { field, members, .. } = &beside[0];
            let misfit =
                || ca3_core::Error::invalid("a batch lacks the numbers that were selected");
            let (leaf, array) = leaf(fields, batch, *field, members).ok_or_else(misfit)?;
            let mut values = arrays::physical_numbers(leaf, array)?;
            if members.is_empty() {
                ca3_timesync::limit_ranges(fields, batch, *field, &mut values)
                    .map_err(ca3_core::Error::other)?;
            }
            let (count, codes) = (leaf.ty.element_count(), batch.codes(*field));
            let code_width = codes.len() / batch.len().max(1);
            if values.len() != count * batch.len() || beside.iter().any(|it| it.index >= count) {
                return Err(misfit());
            }
            for element in beside {
                let own_code = if code_width > 1 { element.index } else { 0 };
                let (to, to_codes, width) = (&mut all.values[..], &mut all.codes[..], all.width);
                for row in 0..batch.len() {
                    let (at, value) = (row * width + column, values[row * count + element.index]);
                    let code = codes.get(row * code_width + own_code).copied();
                    let code = code.unwrap_or(Reason::VALID);
                    if Reason::is_absent(code) {
                        to_codes[at] = code;
                    } else if !value.is_nan() {
                        (to[at], to_codes[at]) = (value, code);
                    }
                }
                column += 1;
            }
        }
        Ok(all)
    }
}

fn leaf<'a>(
    fields: &'a [Field],
    batch: &'a Batch,
    field: usize,
    members: &[usize],
) -> Option<(&'a Field, &'a ArrayRef)> {
    members.iter().try_fold(
        (fields.get(field)?, batch.values.get(field)?),
        |(field, array), &at| {
            Some((field.ty.members().get(at)?, array.as_struct_opt()?.columns().get(at)?))
        },
    )
}
