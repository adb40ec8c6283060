//! HDF5 datatypes, and the core types that they stand for.

use arrow_array::ArrayRef;
use ca3_core::arrays::unpack;
use ca3_core::{Column, Field, Scalar, Type};
use hdf5_metno::types::{FloatSize, IntSize, TypeDescriptor};

/// One element of a dataset or an attribute, as it lies in memory.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Element {
    pub size: usize,
    pub form: Form,
    /// The values and names of an enumeration.
    pub labels: Vec<(i128, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Form {
    Number {
        scalar: Scalar,
        big_endian: bool,
    },
    FixedText(Padding),
    Opaque,
    /// A pointer to a string.
    Text,
    /// A length and a pointer to that many elements.
    Sequence(Box<Element>),
    Array(Vec<u64>, Box<Element>),
    /// Names, offsets and members.
    Compound(Vec<(String, usize, Element)>),
    /// The address of an object, which is read as its path.
    Reference,
}

/// What fills a string of fixed length after its text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Padding {
    Terminated,
    Zeros,
    Spaces,
}

impl Element {
    /// Checks that the parts lie inside the whole, which a damaged file need not respect.
    pub fn new(size: usize, form: Form) -> Result<Self, &'static str> {
        let fits = match &form {
            Form::Number { scalar, .. } => size == scalar.size(),
            Form::FixedText(_) | Form::Opaque => true,
            Form::Text => size == size_of::<usize>(),
            Form::Sequence(_) => size == 2 * size_of::<usize>(),
            Form::Reference => size == size_of::<u64>(),
            Form::Array(shape, item) => {
                shape.iter().try_fold(item.size as u64, |bytes, &length| bytes.checked_mul(length))
                    == Some(size as u64)
            }
            Form::Compound(members) => {
                !members.is_empty()
                    && members.iter().all(|(_, at, member)| at.saturating_add(member.size) <= size)
            }
        };
        match fits && (1..=u32::MAX as usize).contains(&size) {
            true => Ok(Self { size, form, labels: Vec::new() }),
            false => Err("its datatype is damaged"),
        }
    }

    /// An enumeration over this integer type. The one that h5py writes for `bool` is a bool.
    pub fn labelled(self, mut labels: Vec<(i128, String)>) -> Self {
        labels.sort();
        let found = labels.iter().map(|(value, name)| (*value, name.as_str()));
        if self.size == 1 && found.eq([(0, "FALSE"), (1, "TRUE")]) {
            return Self { form: Form::Number { scalar: Scalar::Bool, big_endian: false }, ..self };
        }
        Self { labels, ..self }
    }

    /// The value of one element of an integer type.
    pub fn integer(&self, bytes: &[u8]) -> i128 {
        use Scalar::*;
        let mut packed = Vec::new();
        self.pack_plain(&bytes[..self.size], &mut packed);
        let signed = matches!(self.form, Form::Number { scalar: I8 | I16 | I32 | I64, .. });
        let sign = if signed && packed.last() >= Some(&0x80) { -1 } else { 0 };
        packed.iter().rev().fold(sign, |value, &byte| (value << 8) | i128::from(byte))
    }

    /// Whether the bytes say everything, with nothing to look up.
    pub fn is_plain(&self) -> bool {
        match &self.form {
            Form::Number { .. } | Form::FixedText(_) | Form::Opaque => true,
            Form::Text | Form::Sequence(_) | Form::Reference => false,
            Form::Array(_, item) => item.is_plain(),
            Form::Compound(members) => members.iter().all(|(.., member)| member.is_plain()),
        }
    }

    /// Whether the stored bytes are already in the core's packed form.
    pub fn is_packed(&self) -> bool {
        matches!(self.form, Form::Number { big_endian: false, .. })
    }

    /// The core type, with strings as `text`, which is `Type::Text` or `Type::Bytes`.
    pub fn ty(&self, text: &Type) -> Type {
        match &self.form {
            Form::Number { scalar, .. } => (*scalar).into(),
            Form::FixedText(_) | Form::Text | Form::Reference => text.clone(),
            Form::Opaque => Type::Bytes,
            Form::Sequence(item) => Type::list(item.ty(text)),
            Form::Array(shape, item) => {
                let shape: Vec<_> = shape.iter().map(|&length| length as u32).collect();
                Type::array(&shape, item.ty(text))
            }
            Form::Compound(members) => Type::Struct(
                members.iter().map(|(name, _, member)| Field::new(name, member.ty(text))).collect(),
            ),
        }
    }

    /// The bytes to allow for one element. What lies behind a pointer is a guess on the generous side.
    pub fn weight(&self) -> u64 {
        match &self.form {
            Form::Text => 1 << 10,
            Form::Sequence(_) => 64 << 10,
            Form::Array(_, item) => item.weight().saturating_mul((self.size / item.size) as u64),
            Form::Compound(members) => members.iter().map(|(.., member)| member.weight()).sum(),
            _ => self.size as u64,
        }
    }

    /// Appends plain elements in the core's packed form.
    pub fn pack_plain(&self, bytes: &[u8], packed: &mut Vec<u8>) {
        let elements = bytes.chunks_exact(self.size);
        match &self.form {
            Form::Number { big_endian: false, .. } => packed.extend_from_slice(bytes),
            Form::Number { .. } => elements.for_each(|number| packed.extend(number.iter().rev())),
            Form::FixedText(padding) => {
                elements.for_each(|text| push_counted(padding.strip(text), packed));
            }
            Form::Array(_, item) => item.pack_plain(bytes, packed),
            Form::Compound(members) => elements.for_each(|record| {
                for (_, offset, member) in members {
                    member.pack_plain(&record[*offset..][..member.size], packed);
                }
            }),
            _ => elements.for_each(|opaque| push_counted(opaque, packed)),
        }
    }
}

impl Padding {
    fn strip(self, text: &[u8]) -> &[u8] {
        let before = |fill| text.iter().rposition(|&byte| byte != fill).map_or(0, |last| last + 1);
        &text[..match self {
            Self::Terminated => text.iter().position(|&byte| byte == 0).unwrap_or(text.len()),
            Self::Zeros => before(0),
            Self::Spaces => before(b' '),
        }]
    }
}

pub(crate) fn push_counted(bytes: &[u8], packed: &mut Vec<u8>) {
    packed.extend((bytes.len() as u32).to_le_bytes());
    packed.extend_from_slice(bytes);
}

/// The array of `count` packed values. Text is checked to be UTF-8, and bools to be 0 or 1.
pub(crate) fn to_array(ty: &Type, packed: &[u8], count: usize) -> Result<ArrayRef, String> {
    if count == 0 {
        return ca3_core::arrays::zeros(ty, 0).map_err(|error| error.to_string());
    }
    // As one value of a fixed shape, the elements need no table of their lengths.
    let whole = Field::new("value", Type::array(&[count as u32], ty.clone()));
    let lengths = ty.fixed_size().map_or(vec![packed.len() as u32], |_| Vec::new());
    let column = Column { values: packed.into(), lengths, ..Column::default() };
    let array = unpack(&whole, &column, 1)
        .map_err(|error| error.to_string().replace("field \"value\": ", ""))?;
    Ok(arrow_array::cast::AsArray::as_fixed_size_list(&array).values().clone())
}

/// The datatype in which a scalar or text is written.
pub(crate) fn descriptor(ty: &Type) -> Result<TypeDescriptor, String> {
    use TypeDescriptor::{Boolean, Float, Integer, Unsigned, VarLenUnicode};
    Ok(match ty {
        Type::Text => VarLenUnicode,
        Type::Scalar(Scalar::Bool) => Boolean,
        Type::Scalar(Scalar::I8) => Integer(IntSize::U1),
        Type::Scalar(Scalar::I16) => Integer(IntSize::U2),
        Type::Scalar(Scalar::I32) => Integer(IntSize::U4),
        Type::Scalar(Scalar::I64) => Integer(IntSize::U8),
        Type::Scalar(Scalar::U8) => Unsigned(IntSize::U1),
        Type::Scalar(Scalar::U16) => Unsigned(IntSize::U2),
        Type::Scalar(Scalar::U32) => Unsigned(IntSize::U4),
        Type::Scalar(Scalar::U64) => Unsigned(IntSize::U8),
        Type::Scalar(Scalar::F16) => Float(FloatSize::U2),
        Type::Scalar(Scalar::F32) => Float(FloatSize::U4),
        Type::Scalar(Scalar::F64) => Float(FloatSize::U8),
        other => return Err(format!("one dataset cannot hold values of {other}")),
    })
}
