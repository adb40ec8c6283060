use crate::describe::{expected, word_enum};
use crate::{Describe, Result, Value};

word_enum! {
    /// How many reason codes a field has per sample.
    Validity {
        /// One, for the whole value.
        PerField = "field",
        /// One for each element of a fixed shape of scalars.
        PerElement = "element",
    }
}

/// The name of a validity code. Code 0 is valid; 1 to 127 are *absent* (the slot holds zero, which is
/// no value); 128 to 255 are *suspect* (the value is kept).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reason {
    /// The byte in the validity channel.
    pub code: u8,
    /// What it means.
    pub name: String,
}

impl Reason {
    /// The value is good.
    pub const VALID: u8 = 0;
    /// Absent: the source has no value and gives no reason.
    pub const MISSING: u8 = 1;
    /// Absent: the device or the link failed to deliver.
    pub const DROPOUT: u8 = 2;
    /// Absent: the tracker had no target, as in a blink.
    pub const NOT_TRACKED: u8 = 3;
    /// Absent: the quantity has no meaning here.
    pub const INAPPLICABLE: u8 = 4;
    /// Suspect: the value is at the end of the sensor's range.
    pub const CLIPPED: u8 = 128;
    /// Suspect: the device doubts the value.
    pub const LOW_CONFIDENCE: u8 = 129;

    /// Whether a slot with this code holds no value.
    #[inline]
    pub const fn is_absent(code: u8) -> bool {
        matches!(code, 1..=127)
    }

    /// The six codes above, with their names.
    pub fn standard() -> Vec<Self> {
        [
            (Self::MISSING, "missing"),
            (Self::DROPOUT, "dropout"),
            (Self::NOT_TRACKED, "not_tracked"),
            (Self::INAPPLICABLE, "inapplicable"),
            (Self::CLIPPED, "clipped"),
            (Self::LOW_CONFIDENCE, "low_confidence"),
        ]
        .map(|(code, name)| Self { code, name: name.to_owned() })
        .into()
    }
}

impl Describe for Reason {
    fn to_value(&self) -> Value {
        (u32::from(self.code), self.name.clone()).to_value()
    }

    fn from_value(value: Value) -> Result<Self> {
        let (code, name): (u32, String) = Describe::from_value(value)?;
        u8::try_from(code)
            .map(|code| Self { code, name })
            .or_else(|_| expected("a reason code below 256"))
    }
}
