use std::collections::BTreeMap;

use crate::{Error, Result, Value};

/// Conversion between a descriptor and its stored [`Value`].
///
/// A key whose value is unset, false or empty is left out. So a key added in a later version does not
/// change the bytes, or the hash, of recordings that do not use it.
pub trait Describe: Sized {
    /// The stored form.
    fn to_value(&self) -> Value;

    /// Reads the stored form. Bytes may be hex text and a float the hex text of its bits, as in JSON.
    fn from_value(value: Value) -> Result<Self>;

    /// What a missing key stands for, if it may be missing.
    fn when_missing() -> Option<Self> {
        None
    }

    /// Whether the key is left out.
    fn is_missing(&self) -> bool {
        false
    }
}

pub(crate) fn expected<T>(what: &str) -> Result<T> {
    Err(Error::Invalid(format!("expected {what}")))
}

/// The entries of a map, which must all be taken.
pub(crate) struct Entries(BTreeMap<String, Value>);

impl Entries {
    pub fn of(value: Value) -> Result<Self> {
        match value {
            Value::Map(entries) => Ok(Self(entries)),
            _ => expected("a map"),
        }
    }

    pub fn take<T: Describe>(&mut self, key: &str) -> Result<T> {
        match self.0.remove(key) {
            Some(value) => T::from_value(value).map_err(|error| error.within(key)),
            None => T::when_missing()
                .ok_or_else(|| Error::Invalid(format!("the key {key:?} is missing"))),
        }
    }

    /// An unknown key is refused: dropping it would lose meaning and change the hash.
    pub fn finish(self) -> Result<()> {
        match self.0.keys().next() {
            Some(key) => Err(Error::Invalid(format!(
                "the key {key:?} is unknown; a newer version may read it"
            ))),
            None => Ok(()),
        }
    }
}

/// A map of one entry, which stands for one of several alternatives.
pub(crate) fn choice(key: &str, value: Value) -> Value {
    Value::Map([(key.to_owned(), value)].into())
}

pub(crate) fn chosen(value: Value) -> Result<(String, Value)> {
    let Entries(mut entries) = Entries::of(value)?;
    match entries.pop_first() {
        Some(entry) if entries.is_empty() => Ok(entry),
        _ => expected("a map of one entry"),
    }
}

/// Stores a struct as a map keyed by its field names.
macro_rules! describe_struct {
    ($name:ident { $($field:ident),+ $(,)? }) => {
        impl $crate::Describe for $name {
            fn to_value(&self) -> $crate::Value {
                let mut entries = std::collections::BTreeMap::new();
                $(if !$crate::Describe::is_missing(&self.$field) {
                    entries.insert(stringify!($field).to_owned(), $crate::Describe::to_value(&self.$field));
                })+
                $crate::Value::Map(entries)
            }

            fn from_value(value: $crate::Value) -> $crate::Result<Self> {
                let mut entries = $crate::describe::Entries::of(value)?;
                let described = Self { $($field: entries.take(stringify!($field))?),+ };
                entries.finish().map(|()| described)
            }
        }
    };
}
pub(crate) use describe_struct;

/// Defines an enum that is stored as one word.
macro_rules! word_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_doc])* $variant),+ }

        impl $name {
            /// The word under which it is stored.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(word: &str) -> $crate::Result<Self> {
                match word {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::Error::Invalid(format!("{word:?} is not one of {}", [$($word),+].join(", ")))),
                }
            }
        }

        impl $crate::Describe for $name {
            fn to_value(&self) -> $crate::Value {
                $crate::Value::Text(self.name().to_owned())
            }

            fn from_value(value: $crate::Value) -> $crate::Result<Self> {
                <String as $crate::Describe>::from_value(value)?.parse()
            }
        }
    };
}
pub(crate) use word_enum;

/// The two methods of [`Describe`] for a type whose default is left out.
macro_rules! default_is_missing {
    (|$this:ident| $test:expr) => {
        fn when_missing() -> Option<Self> {
            Some(Self::default())
        }

        fn is_missing(&self) -> bool {
            let $this = self;
            $test
        }
    };
}

macro_rules! describe_integers {
    ($($integer:ty),+) => {$(
        impl Describe for $integer {
            fn to_value(&self) -> Value {
                Value::Int(i64::try_from(i128::from(*self)).unwrap_or(i64::MAX))
            }

            fn from_value(value: Value) -> Result<Self> {
                let Value::Int(number) = value else { return expected("an integer") };
                Self::try_from(i128::from(number)).or_else(|_| expected(concat!("a ", stringify!($integer))))
            }
        }
    )+};
}
describe_integers!(u32, u64, i64);

impl Describe for f64 {
    fn to_value(&self) -> Value {
        Value::Float(*self)
    }

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Float(number) => Ok(number),
            Value::Text(bits) => {
                u64::from_str_radix(&bits, 16).map(f64::from_bits).or_else(|_| expected("a float"))
            }
            _ => expected("a float"),
        }
    }
}

impl Describe for bool {
    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }

    fn from_value(value: Value) -> Result<Self> {
        if let Value::Bool(flag) = value { Ok(flag) } else { expected("true or false") }
    }

    default_is_missing!(|flag| !flag);
}

impl Describe for String {
    fn to_value(&self) -> Value {
        Value::Text(self.clone())
    }

    fn from_value(value: Value) -> Result<Self> {
        if let Value::Text(text) = value { Ok(text) } else { expected("text") }
    }

    default_is_missing!(|text| text.is_empty());
}

impl Describe for Vec<u8> {
    fn to_value(&self) -> Value {
        Value::Bytes(self.clone())
    }

    fn from_value(value: Value) -> Result<Self> {
        let byte = |hex: &str, at: usize| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
        let bytes = match value {
            Value::Bytes(bytes) => Some(bytes),
            Value::Text(hex) => (0..hex.len()).step_by(2).map(|at| byte(&hex, at)).collect(),
            _ => None,
        };
        bytes.map_or_else(|| expected("bytes"), Ok)
    }

    default_is_missing!(|bytes| bytes.is_empty());
}

impl<T: Describe> Describe for Vec<T> {
    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value) -> Result<Self> {
        let Value::List(items) = value else { return expected("a list") };
        items.into_iter().map(T::from_value).collect()
    }

    default_is_missing!(|items| items.is_empty());
}

impl<T: Describe, const N: usize> Describe for [T; N] {
    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value) -> Result<Self> {
        Vec::<T>::from_value(value)?.try_into().or_else(|_| expected(&format!("a list of {N}")))
    }
}

impl<A: Describe, B: Describe> Describe for (A, B) {
    fn to_value(&self) -> Value {
        Value::List(vec![self.0.to_value(), self.1.to_value()])
    }

    fn from_value(value: Value) -> Result<Self> {
        let Value::List(items) = value else { return expected("a pair") };
        let Ok([first, second]) = <[Value; 2]>::try_from(items) else { return expected("a pair") };
        Ok((A::from_value(first)?, B::from_value(second)?))
    }
}

impl<T: Describe> Describe for Option<T> {
    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::List(Vec::new()), T::to_value)
    }

    fn from_value(value: Value) -> Result<Self> {
        T::from_value(value).map(Some)
    }

    default_is_missing!(|option| option.is_none());
}
