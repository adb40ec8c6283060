use super::{Field, check_names};
use crate::cursor::{Cursor, utf8};
use crate::describe::{choice, chosen, expected, word_enum};
use crate::error::{check_limit, require};
use crate::{Describe, Result, Value, limits};

word_enum! {
    /// A number or a truth value.
    Scalar {
        /// One byte, 0 or 1.
        Bool = "bool",
        /// Signed, 8 bits.
        I8 = "i8",
        /// Signed, 16 bits.
        I16 = "i16",
        /// Signed, 32 bits.
        I32 = "i32",
        /// Signed, 64 bits.
        I64 = "i64",
        /// Unsigned, 8 bits.
        U8 = "u8",
        /// Unsigned, 16 bits.
        U16 = "u16",
        /// Unsigned, 32 bits.
        U32 = "u32",
        /// Unsigned, 64 bits.
        U64 = "u64",
        /// IEEE 754 half precision.
        F16 = "f16",
        /// IEEE 754 single precision.
        F32 = "f32",
        /// IEEE 754 double precision.
        F64 = "f64",
    }
}

impl Scalar {
    /// Bytes per value.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is one of the three float types.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}

/// The type of a field's values.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Type {
    /// A number or a truth value.
    Scalar(Scalar),
    /// UTF-8 text, which may hold NUL.
    Text,
    /// Raw bytes.
    Bytes,
    /// A fixed number of elements, at least one. Nested arrays make a shape.
    Array(u32, Box<Type>),
    /// Any number of elements.
    List(Box<Type>),
    /// Named members, at least one. They have units, but no validity channel of their own.
    Struct(Vec<Field>),
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl Type {
    /// Nested arrays of this shape, outermost first. An empty shape gives the element itself.
    pub fn array(shape: &[u32], element: impl Into<Self>) -> Self {
        shape
            .iter()
            .rev()
            .fold(element.into(), |inner, &length| Self::Array(length, Box::new(inner)))
    }

    /// A list of any length.
    pub fn list(element: impl Into<Self>) -> Self {
        Self::List(Box::new(element.into()))
    }

    /// The lengths of the arrays around [`Self::element`], outermost first.
    pub fn shape(&self) -> Vec<u32> {
        match self {
            Self::Array(length, inner) => [vec![*length], inner.shape()].concat(),
            _ => Vec::new(),
        }
    }

    /// The type inside all outer arrays.
    pub fn element(&self) -> &Self {
        match self {
            Self::Array(_, inner) => inner.element(),
            other => other,
        }
    }

    /// The members of the struct inside all outer arrays and lists; none if there is no struct.
    pub fn members(&self) -> &[Field] {
        match self {
            Self::Array(_, inner) | Self::List(inner) => inner.members(),
            Self::Struct(members) => members,
            _ => &[],
        }
    }

    /// The product of the shape; 1 for what is no array.
    pub fn element_count(&self) -> usize {
        match self {
            Self::Array(length, inner) => (*length as usize).saturating_mul(inner.element_count()),
            _ => 1,
        }
    }

    /// The scalar, if this is one or a fixed shape of them.
    pub fn scalar(&self) -> Option<Scalar> {
        if let Self::Scalar(scalar) = self.element() { Some(*scalar) } else { None }
    }

    /// Bytes per value, or `None` where text, bytes or a list make it vary.
    pub fn fixed_size(&self) -> Option<usize> {
        match self {
            Self::Scalar(scalar) => Some(scalar.size()),
            Self::Text | Self::Bytes | Self::List(_) => None,
            Self::Array(length, inner) => {
                Some(inner.fixed_size()?.saturating_mul(*length as usize))
            }
            Self::Struct(members) => members.iter().try_fold(0_usize, |size, member| {
                Some(size.saturating_add(member.ty.fixed_size()?))
            }),
        }
    }

    /// The size of the widest scalar inside.
    pub(crate) fn alignment(&self) -> usize {
        match self.element() {
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct(members) => {
                members.iter().map(|member| member.ty.alignment()).max().unwrap_or(1)
            }
            _ => 1,
        }
    }

    pub(super) fn check(&self, depth: usize) -> Result<()> {
        check_limit("levels of nesting", depth, limits::NESTING)?;
        match self {
            Self::Scalar(_) | Self::Text | Self::Bytes => {}
            Self::Array(length, inner) => {
                require!(*length > 0, "an array has length 0; use a list");
                inner.check(depth + 1)?;
                check_limit("elements in one value", self.element_count(), limits::SAMPLE_BYTES)?;
            }
            Self::List(inner) => inner.check(depth + 1)?,
            Self::Struct(members) => {
                require!(!members.is_empty(), "a struct has no member");
                check_limit("members in one struct", members.len(), limits::FIELDS)?;
                check_names("member", members.iter().map(|member| &member.name))?;
                members.iter().try_for_each(|member| member.check(depth + 1))?;
            }
        }
        check_limit("bytes in one value", self.fixed_size().unwrap_or(0), limits::SAMPLE_BYTES)
    }

    /// Passes over `count` packed values, checking that they are well formed.
    pub(crate) fn check_packed(&self, cursor: &mut Cursor<'_>, count: usize) -> Result<()> {
        match self {
            Self::Scalar(scalar) => {
                let bytes = cursor.take(count.saturating_mul(scalar.size()))?;
                require!(
                    *scalar != Scalar::Bool || bytes.iter().all(|&byte| byte <= 1),
                    "a bool is neither 0 nor 1"
                );
                Ok(())
            }
            Self::Text => (0..count).try_for_each(|_| utf8(cursor.sized()?).map(drop)),
            Self::Bytes => (0..count).try_for_each(|_| cursor.sized().map(drop)),
            Self::Array(length, inner) => {
                inner.check_packed(cursor, count.saturating_mul(*length as usize))
            }
            Self::List(inner) => (0..count).try_for_each(|_| {
                let length = cursor.u32()?;
                inner.check_packed(cursor, length as usize)
            }),
            Self::Struct(members) => (0..count).try_for_each(|_| {
                members.iter().try_for_each(|member| member.ty.check_packed(cursor, 1))
            }),
        }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Scalar(scalar) => f.write_str(scalar.name()),
            Self::Text => f.write_str("text"),
            Self::Bytes => f.write_str("bytes"),
            Self::Array(..) => write!(f, "{}{:?}", self.element(), self.shape()),
            Self::List(inner) => write!(f, "list<{inner}>"),
            Self::Struct(members) => {
                let members: Vec<_> = members
                    .iter()
                    .map(|member| format!("{}: {}", member.name, member.ty))
                    .collect();
                write!(f, "{{{}}}", members.join(", "))
            }
        }
    }
}

impl Describe for Type {
    fn to_value(&self) -> Value {
        match self {
            Self::Scalar(_) | Self::Text | Self::Bytes => Value::Text(self.to_string()),
            Self::Array(length, inner) => {
                choice("array", Value::List(vec![length.to_value(), inner.to_value()]))
            }
            Self::List(inner) => choice("list", inner.to_value()),
            Self::Struct(members) => choice("struct", members.to_value()),
        }
    }

    fn from_value(value: Value) -> Result<Self> {
        if let Value::Text(word) = &value {
            return match word.as_str() {
                "text" => Ok(Self::Text),
                "bytes" => Ok(Self::Bytes),
                scalar => scalar.parse().map(Self::Scalar),
            };
        }
        let (key, value) = chosen(value)?;
        match key.as_str() {
            "array" => Describe::from_value(value)
                .map(|(length, inner)| Self::Array(length, Box::new(inner))),
            "list" => Self::from_value(value).map(Self::list),
            "struct" => Describe::from_value(value).map(Self::Struct),
            _ => expected("array, list or struct"),
        }
    }
}
