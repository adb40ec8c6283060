//! What a table's writer may have said that neither the fields nor the metadata keep.

use arrow_schema::{DataType, Field};
use ca3_tables::ParquetFile;
use serde_json::Value as Json;

use super::SPARK_SCHEMA;
use super::column::Column;

/// `columns` are those that do not give the time.
pub(super) fn of(file: &ParquetFile, columns: &[Column]) -> Vec<String> {
    let json = |key| file.value_of(key).and_then(|text| serde_json::from_str::<Json>(text).ok());
    let list =
        |key, name: &str| json(key).and_then(|it| it[name].as_array().cloned()).unwrap_or_default();
    let mut asides = Vec::new();
    // pandas stores an evenly spaced index as its ends alone.
    let is_telling =
        |index: &Json| index.is_object() && (index["start"] != 0 || index["step"] != 1);
    if list("pandas", "index_columns").iter().any(is_telling) {
        asides.push("its pandas index".to_owned());
    }
    let has_remarks = |field: &Json| field["metadata"].as_object().is_some_and(|it| !it.is_empty());
    if list(SPARK_SCHEMA, "fields").iter().any(has_remarks) {
        asides.push("Spark's metadata of its columns".to_owned());
    }
    if let Some(hints) = file.hinted_schema() {
        let unstated = hints.metadata().iter().filter(|(key, _)| file.value_of(key).is_none());
        asides.extend(unstated.map(|(key, _)| format!("the key {key:?} of its Arrow schema")));
        let described = hints.fields().iter().filter(|it| describes_struct(it));
        asides.extend(described.map(|it| format!("the metadata of the struct {:?}", it.name())));
    }
    for column in columns {
        if let DataType::Timestamp(_, Some(zone)) = column.hint.data_type()
            && !matches!(&**zone, "UTC" | "+00:00")
        {
            asides.push(format!("the time zone of the column {:?}", column.heading.text));
        }
    }
    asides
}

/// A struct's members become columns with their own metadata, and nothing stands for the struct.
fn describes_struct(field: &Field) -> bool {
    let DataType::Struct(members) = field.data_type() else { return false };
    field.metadata().iter().any(|(key, _)| key != "PARQUET:field_id")
        || members.iter().any(|member| describes_struct(member))
}
