//! The types that recording.toml can give to columns.

use ca3_core::Scalar;
use serde::Deserialize;

/// What the cells of a column are stored as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum CellType {
    Scalar(Scalar),
    Text,
}

impl TryFrom<String> for CellType {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let short =
            word.to_lowercase().replace("float", "f").replace("uint", "u").replace("int", "i");
        match short.as_str() {
            "text" | "string" => Ok(Self::Text),
            short => short.parse().map(Self::Scalar).map_err(|_| {
                format!("{word:?} is not one of text, bool, i8 to i64, u8 to u64, f16, f32, f64")
            }),
        }
    }
}
