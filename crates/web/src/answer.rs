//! JavaScript values, and the bytes that carry them to `js/answer.ts`. JSON has no 64-bit integers, NaN or bytes.

pub enum Js {
    Null,
    Bool(bool),
    Number(f64),
    Signed(i64),
    Unsigned(u64),
    Text(String),
    Bytes(Vec<u8>),
    Floats(Vec<f64>),
    Integers(Vec<i64>),
    List(Vec<Js>),
    Object(Vec<(String, Js)>),
}

macro_rules! object {
    ($($key:ident: $value:expr),+ $(,)?) => {
        $crate::answer::Js::Object(vec![$((stringify!($key).into(), $value.into())),+])
    };
}
pub(crate) use object;

impl Js {
    pub fn encode(&self, out: &mut Vec<u8>) {
        fn begin(out: &mut Vec<u8>, tag: u8, number: u64) {
            out.push(tag);
            out.extend(number.to_le_bytes());
        }
        fn sized(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
            begin(out, tag, bytes.len() as u64);
            out.extend_from_slice(bytes);
        }
        match self {
            Self::Null => begin(out, b'0', 0),
            Self::Bool(flag) => begin(out, b'?', u64::from(*flag)),
            Self::Number(number) => begin(out, b'n', number.to_bits()),
            Self::Signed(integer) => begin(out, b'i', integer.cast_unsigned()),
            Self::Unsigned(integer) => begin(out, b'u', *integer),
            Self::Text(text) => sized(out, b's', text.as_bytes()),
            Self::Bytes(bytes) => sized(out, b'B', bytes),
            Self::Floats(floats) => {
                begin(out, b'N', 8 * floats.len() as u64);
                floats.iter().for_each(|float| out.extend_from_slice(&float.to_le_bytes()));
            }
            Self::Integers(integers) => {
                begin(out, b'I', 8 * integers.len() as u64);
                integers.iter().for_each(|integer| out.extend_from_slice(&integer.to_le_bytes()));
            }
            Self::List(items) => {
                begin(out, b'[', items.len() as u64);
                items.iter().for_each(|item| item.encode(out));
            }
            Self::Object(entries) => {
                begin(out, b'{', entries.len() as u64);
                for (key, value) in entries {
                    sized(out, b's', key.as_bytes());
                    value.encode(out);
                }
            }
        }
    }
}

macro_rules! from {
    ($($ty:ty => |$it:ident| $js:expr),+ $(,)?) => {$(
        impl From<$ty> for Js {
            fn from($it: $ty) -> Self {
                $js
            }
        }
    )+};
}

// Unsigned integers here are counts and offsets, which stay under 2^53.
from! {
    bool => |it| Js::Bool(it),
    f64 => |it| Js::Number(it),
    u32 => |it| Js::Number(it.into()),
    u64 => |it| Js::Number(it as f64),
    usize => |it| Js::Number(it as f64),
    i64 => |it| Js::Signed(it),
    &str => |it| Js::Text(it.into()),
    &String => |it| Js::Text(it.clone()),
    String => |it| Js::Text(it),
}

impl<T: Into<Js>> From<Option<T>> for Js {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Js>> From<Vec<T>> for Js {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Js>> FromIterator<T> for Js {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
