//! A column of any type as plain tensors: one for each number in it, and one for the lengths of each list.

use ca3_core::{Column, Field, Scalar, Type, Validity};
use ca3_format::{Namespace, VALIDITY_SUFFIX};

use crate::layout::record::{Metadata, Record};
use crate::layout::{blank, describe};

/// One tensor of a column.
pub(crate) struct Leaf {
    pub name: String,
    pub scalar: Scalar,
    /// Whether its first axis counts the items of a list instead of samples.
    pub is_in_list: bool,
    /// Its further axes.
    pub shape: Vec<u32>,
    pub metadata: Metadata,
}

/// How one column is stored.
pub(crate) struct Form {
    pub field: Field,
    /// The validity codes come last.
    pub leaves: Vec<Leaf>,
    node: Node,
}

/// A type, with the position of each part's leaf.
enum Node {
    Numbers { leaf: usize, size: usize },
    Array(usize, Box<Node>),
    List { lengths: usize, items: Box<Node> },
    Struct(Vec<Node>),
}

/// Where a part of a type lies.
#[derive(Clone)]
struct Place {
    name: String,
    is_in_list: bool,
    shape: Vec<u32>,
    metadata: Metadata,
}

impl Place {
    fn add(self, scalar: Scalar, leaves: &mut Vec<Leaf>) -> usize {
        let Self { name, is_in_list, shape, metadata } = self;
        leaves.push(Leaf { name, scalar, is_in_list, shape, metadata });
        leaves.len() - 1
    }

    fn inside(&self, name: &str, metadata: Metadata) -> Self {
        let (name, shape) = (format!("{}/{name}", self.name), self.shape.clone());
        Self { name, is_in_list: self.is_in_list, shape, metadata }
    }
}

impl Form {
    /// `about_codes` is the metadata of the validity codes, if the field has any.
    pub fn new(name: &str, field: Field, about: Metadata, about_codes: &Metadata) -> Self {
        let place = |name, shape, metadata| Place { name, is_in_list: false, shape, metadata };
        let mut leaves = Vec::new();
        let node = Node::new(&field.ty, place(name.to_owned(), Vec::new(), about), &mut leaves);
        if let Some(validity) = field.validity {
            let shape = if validity == Validity::PerElement { field.ty.shape() } else { vec![] };
            place(format!("{name}{VALIDITY_SUFFIX}"), shape, about_codes.clone())
                .add(Scalar::U8, &mut leaves);
        }
        Self { field, leaves, node }
    }

    /// Appends `count` packed values to the bytes of each leaf. `None` if they are not of its type.
    pub fn split(&self, mut column: Column<'_>, count: usize, out: &mut [Vec<u8>]) -> Option<()> {
        blank::fill(&self.field, &mut column);
        if self.field.validity.is_some() {
            out.last_mut()?.extend_from_slice(&column.validity);
        }
        if !self.has_lengths_apart() {
            return self.node.split(&mut &column.values[..], count, out);
        }
        out[0].extend(column.lengths.iter().flat_map(|length| length.to_le_bytes()));
        out[1].extend_from_slice(&column.values);
        Some(())
    }

    /// The packed values of the `count` samples in a record.
    pub fn join(&self, record: &Record, count: usize) -> Result<Column<'static>, String> {
        let tensors = self.leaves.iter().map(|leaf| leaf.bytes(record, count));
        let mut tensors = tensors.collect::<Result<Vec<_>, _>>()?;
        let codes = self.field.validity.and_then(|_| tensors.pop()).unwrap_or_default();
        let (values, lengths) = self.pack(&mut tensors, count).ok_or_else(|| {
            format!("the lengths in column {:?} do not fit its values", self.field.name)
        })?;
        let mut column = Column { values: values.into(), lengths, validity: codes.to_vec().into() };
        blank::clear(&self.field, &mut column);
        Ok(column)
    }

    fn pack(&self, tensors: &mut [&[u8]], count: usize) -> Option<(Vec<u8>, Vec<u32>)> {
        let (mut values, mut lengths) = (Vec::new(), Vec::new());
        if self.field.ty.fixed_size().is_some() {
            self.node.join(tensors, count, &mut values)?;
        } else {
            for _ in 0..count {
                let start = values.len();
                if self.has_lengths_apart() {
                    let length = take_length(&mut tensors[0])?;
                    values.extend_from_slice(tensors[1].split_off(..length as usize)?);
                } else {
                    self.node.join(tensors, 1, &mut values)?;
                }
                lengths.push(u32::try_from(values.len() - start).ok()?);
            }
        }
        tensors.iter().all(|rest| rest.is_empty()).then_some((values, lengths))
    }

    /// Outermost text and bytes are packed without their length in front.
    fn has_lengths_apart(&self) -> bool {
        matches!(self.field.ty, Type::Text | Type::Bytes)
    }
}

impl Leaf {
    fn bytes<'a>(&self, record: &'a Record, count: usize) -> Result<&'a [u8], String> {
        let Self { name, scalar, shape, .. } = self;
        let tensor = record.fields.get(name).ok_or_else(|| format!("{name:?} is missing"))?;
        let fits = tensor.shape().split_first().is_some_and(|(&first, rest)| {
            (self.is_in_list || first == count)
                && rest.iter().copied().eq(shape.iter().map(|&length| length as usize))
        });
        if !fits || tensor.scalar != *scalar || tensor.is_complex {
            let ty = Type::array(shape, *scalar);
            return Err(format!("{name:?} does not hold {ty} values for {count} samples"));
        }
        Ok(&tensor.bytes)
    }
}

impl Node {
    fn new(ty: &Type, mut place: Place, leaves: &mut Vec<Leaf>) -> Self {
        let bytes = Type::Scalar(Scalar::U8);
        match ty {
            Type::Scalar(scalar) => {
                Self::Numbers { leaf: place.add(*scalar, leaves), size: scalar.size() }
            }
            Type::Array(length, inner) => {
                place.shape.push(*length);
                Self::Array(*length as usize, Box::new(Self::new(inner, place, leaves)))
            }
            Type::Struct(members) => {
                let mut names = Namespace::default();
                let member = |member: &Field| {
                    let about = describe::member(member, &place.metadata);
                    Self::new(&member.ty, place.inside(&names.claim(&member.name), about), leaves)
                };
                Self::Struct(members.iter().map(member).collect())
            }
            other => {
                let item = if let Type::List(item) = other { item } else { &bytes };
                let lengths = place.inside("lengths", Metadata::new()).add(Scalar::U32, leaves);
                let values = place.inside("values", place.metadata.clone());
                let values = Place { is_in_list: true, shape: Vec::new(), ..values };
                Self::List { lengths, items: Box::new(Self::new(item, values, leaves)) }
            }
        }
    }

    fn split(&self, packed: &mut &[u8], count: usize, out: &mut [Vec<u8>]) -> Option<()> {
        match self {
            Self::Numbers { leaf, size } => {
                out[*leaf].extend_from_slice(packed.split_off(..count.checked_mul(*size)?)?);
                Some(())
            }
            Self::Array(length, inner) => inner.split(packed, count.checked_mul(*length)?, out),
            Self::List { lengths, items } => (0..count).try_for_each(|_| {
                let length = take_length(packed)?;
                out[*lengths].extend(length.to_le_bytes());
                items.split(packed, length as usize, out)
            }),
            Self::Struct(members) => (0..count)
                .try_for_each(|_| members.iter().try_for_each(|it| it.split(packed, 1, out))),
        }
    }

    /// Every value takes at least a byte from the tensors, so a false length soon ends it.
    fn join(&self, tensors: &mut [&[u8]], count: usize, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Numbers { leaf, size } => {
                out.extend_from_slice(tensors[*leaf].split_off(..count.checked_mul(*size)?)?);
                Some(())
            }
            Self::Array(length, inner) => inner.join(tensors, count.checked_mul(*length)?, out),
            Self::List { lengths, items } => (0..count).try_for_each(|_| {
                let length = take_length(&mut tensors[*lengths])?;
                out.extend(length.to_le_bytes());
                items.join(tensors, length as usize, out)
            }),
            Self::Struct(members) => (0..count)
                .try_for_each(|_| members.iter().try_for_each(|it| it.join(tensors, 1, out))),
        }
    }
}

fn take_length(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}
