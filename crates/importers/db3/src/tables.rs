//! The tables that describe a bag's messages.

use std::collections::{BTreeMap, HashMap};

use ca3_format::Result;
use ca3_ingest::{first_few, limits};
use ca3_messages::Schema;
use ca3_messages::known::Distribution;

use crate::sqlite::Database;

/// The most bytes of definitions, counted for each topic that has them.
const TYPES_BYTES: usize = 512 << 20;
const TABLES: [&str; 5] = ["topics", "messages", "schema", "metadata", "message_definitions"];

/// A row of the table `topics`.
pub(crate) struct Topic {
    pub name: String,
    pub encoding: String,
    /// It has only a name, unless the bag holds a definition.
    pub schema: Schema,
    pub metadata: Vec<(String, String)>,
}

pub(crate) fn topics(database: &mut Database) -> Result<BTreeMap<i64, Topic>> {
    let columns = ["topic_type", "encoding", "encoded_message_definition"];
    let definitions: HashMap<_, _> = (database.texts("message_definitions", columns)?.into_iter())
        .filter(|(_, [_, language, _])| !["", "unknown"].contains(&language.as_str()))
        .map(|(_, [name, language, text])| {
            (name.clone(), Schema { name, language, text: text.into() })
        })
        .collect();
    let columns =
        ["name", "type", "serialization_format", "offered_qos_profiles", "type_description_hash"];
    let (mut topics, mut bytes) = (BTreeMap::new(), 0);
    for (id, [name, kind, encoding, offers, hash]) in database.texts("topics", columns)? {
        let schema = definitions.get(&kind).cloned();
        let schema = schema.unwrap_or(Schema { name: kind, ..Schema::default() });
        bytes += schema.text.len() as u64;
        limits::check_size(&database.pages.path, bytes, TYPES_BYTES, "its topics' types")?;
        // These are the keys under which ROS 2 puts the same into MCAP.
        let metadata =
            vec![("offered_qos_profiles".into(), offers), ("topic_type_hash".into(), hash)];
        topics.insert(id, Topic { name, encoding, schema, metadata });
    }
    Ok(topics)
}

/// The distribution that it names, or else one that wrote this version of the tables.
pub(crate) fn distribution(database: &mut Database) -> Result<Distribution> {
    let rows = database.texts("schema", ["ros_distro"])?;
    let Some((version, [name])) = rows.last() else { return Ok(Distribution::Foxy) };
    let of_version = if *version < 4 { Distribution::Humble } else { Distribution::Jazzy };
    Ok(Distribution::named(name).unwrap_or(of_version))
}

/// What was found wrong while the tables were read, and what else the database holds.
pub(crate) fn losses(database: &Database) -> Vec<String> {
    let damaged = database.damaged.iter();
    let mut losses: Vec<_> =
        damaged.map(|name| format!("rows of its table {name} are damaged")).collect();
    let is_foreign =
        |name: &&String| !TABLES.contains(&name.as_str()) && !name.starts_with("sqlite_");
    let foreign = first_few(database.tables.iter().map(|table| &table.name).filter(is_foreign));
    if !foreign.is_empty() {
        losses.push(format!("these tables are no part of a bag, and were left behind: {foreign}"));
    }
    if let bytes @ 1.. = database.pages.unfinished_bytes {
        losses.push(format!(
            "the last {bytes} bytes of its -wal file are damaged or were never committed; any messages in them are lost"
        ));
    }
    losses
}
