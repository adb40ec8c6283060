//! Reads the tables of an SQLite file.
//!
//! SQLite's own library refuses a file that is cut off, cannot reach rows below a damaged page, and writes
//! beside a database to read its log. Reading whole tables takes little, so it is done here.

mod log;
mod pages;
mod row;
mod tree;

use std::path::Path;

use ca3_format::{Error, Result};

pub(crate) use self::pages::{MAGIC, Pages, stated_length};
pub(crate) use self::row::{Row, Value};
pub(crate) use self::tree::{Leaf, Leaves};

/// The most bytes in a table that is read whole.
const TABLE_BYTES: usize = 256 << 20;
/// The page that lists the tables.
const CATALOG_ROOT: u32 = 1;

pub(crate) struct Database {
    pub pages: Pages,
    pub tables: Vec<Table>,
    /// The tables of which some rows could not be read.
    pub damaged: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Table {
    pub name: String,
    pub root: u32,
    pub columns: Vec<String>,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.eq_ignore_ascii_case(name))
    }
}

impl Database {
    /// Opens `file`, with the write-ahead `log` if that exists. Errors name `path`.
    pub fn open(path: &Path, file: &Path, log: &Path) -> Result<Self> {
        let columns = ["type", "name", "tbl_name", "rootpage", "sql"].map(String::from).to_vec();
        let catalog = Table { name: "sqlite_master".into(), root: CATALOG_ROOT, columns };
        let pages = Pages::open(path, file, log)?;
        let mut database = Self { pages, tables: vec![catalog], damaged: Vec::new() };
        let listed = database.texts("sqlite_master", ["type", "name", "rootpage", "sql"])?;
        for (_, [kind, name, root, sql]) in listed {
            if let ("table", Ok(root)) = (kind.as_str(), root.parse()) {
                database.tables.push(Table { name, root, columns: column_names(&sql) });
            }
        }
        Ok(database)
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == name)
    }

    /// Some columns of a small table as text, with each row's number. What does not exist is empty.
    pub fn texts<const N: usize>(
        &mut self,
        name: &str,
        columns: [&str; N],
    ) -> Result<Vec<(i64, [String; N])>> {
        let Some(table) = self.table(name).cloned() else { return Ok(Vec::new()) };
        let positions = columns.map(|column| table.column(column));
        let leaves = Leaves::under(table.root, &mut self.pages, &|_| true)?;
        let (mut rows, mut bytes, path) = (Vec::new(), 0, self.pages.path.clone());
        let is_whole = tree::read(&leaves.all, &mut self.pages, &mut |number, row| {
            let texts = positions.map(|position| match position.and_then(|it| row.value(it)) {
                Some(Value::Integer(number)) => number.to_string(),
                Some(Value::Bytes(text)) => String::from_utf8_lossy(text).into_owned(),
                _ => String::new(),
            });
            bytes += size_of_val(&texts) + texts.iter().map(String::len).sum::<usize>();
            rows.push((number, texts));
            if bytes > TABLE_BYTES {
                let limit = TABLE_BYTES >> 20;
                return Err(Error::file(
                    &path,
                    format!("its table {name} is over the limit of {limit} MiB"),
                ));
            }
            Ok(())
        })?;
        if !is_whole || !leaves.unreadable.is_empty() {
            self.damaged.push(table.name);
        }
        Ok(rows)
    }

    /// Visits the rows of some leaves, and tells whether all were whole.
    pub fn rows(&mut self, leaves: &[Leaf], visit: &mut tree::Visit<'_>) -> Result<bool> {
        tree::read(leaves, &mut self.pages, visit)
    }
}

/// The names in a `CREATE TABLE` statement as plain as those of a bag.
fn column_names(sql: &str) -> Vec<String> {
    let definitions = sql.split_once('(').map_or("", |(_, rest)| rest).split(',');
    let first_words = definitions.map(|it| it.split_whitespace().next().unwrap_or_default());
    first_words.map(|word| word.trim_matches(['"', '`', '\'', '[', ']', ')']).into()).collect()
}

/// The big-endian number of `size` bytes at `at`.
#[inline]
fn number(bytes: &[u8], at: usize, size: usize) -> Option<u32> {
    Some(bytes.get(at..at + size)?.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)))
}
