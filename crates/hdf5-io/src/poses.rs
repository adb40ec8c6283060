//! The tables of poses that DeepLabCut saves through pandas, in its `table` and `fixed` formats.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use arrow_array::cast::AsArray;
use ca3_core::arrays::{elements, numbers};
use ca3_format::Result;

use crate::{Dataset, File, Group, Object, is_hdf5};

/// The level of the columns that only DeepLabCut has.
const BODY_PARTS: &str = "bodyparts";

/// A data frame of numbers whose columns have several levels of names.
pub struct PoseTable {
    /// Each column's names, from the scorer to the coordinate.
    pub columns: Vec<Vec<String>>,
    /// The index and the blocks of columns: each a dataset, or a member of one.
    parts: Vec<(Dataset, Option<String>)>,
    file: File,
}

impl PoseTable {
    /// Whether a file holds one, and nothing else.
    pub fn is_in(path: &Path) -> bool {
        is_hdf5(path) && File::open(path).and_then(|file| find(&file)).is_ok_and(|it| it.is_some())
    }

    /// Opens the file, of which [`Self::is_in`] holds.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let group = find(&file)?.ok_or_else(|| file.error("it holds no table of DeepLabCut"))?;
        let (mut columns, mut parts) = (Vec::new(), Vec::new());
        if let Some(table) = group.find_dataset("table")? {
            parts.push((group.dataset("table")?, Some("index".to_owned())));
            for block in (0..).map(|number| format!("values_block_{number}")) {
                let Some(pickle) = bytes_of(&table, &format!("{block}_kind"))? else { break };
                columns.extend(listed_tuples(&pickle).ok_or_else(|| {
                    table.error("its column names are pickled as more than text, and no pickle is run. Save the table as CSV")
                })?);
                parts.push((group.dataset("table")?, Some(block)));
            }
        } else {
            parts.push((group.dataset("axis1")?, None));
            for block in (0..).map(|number| format!("block{number}")) {
                let Some(values) = group.find_dataset(&format!("{block}_values"))? else { break };
                columns.extend(fixed_columns(&group, &format!("{block}_items"))?);
                parts.push((values, None));
            }
        }
        Ok(Self { columns, parts, file })
    }

    /// The number of its rows.
    pub fn rows(&self) -> u64 {
        self.parts.first().map_or(0, |(index, _)| index.rows())
    }

    /// Some of those rows, one after the other, each as its index and then its columns.
    pub fn read(&self, rows: Range<u64>) -> Result<Vec<f64>> {
        let count = (rows.end - rows.start) as usize;
        let read = |(dataset, member): &(Dataset, Option<String>)| {
            let array = dataset.read(rows.clone())?;
            let array = match member {
                Some(name) => array.as_struct_opt().and_then(|it| it.column_by_name(name)),
                None => Some(&array),
            };
            let values = array.and_then(|array| numbers(array).ok());
            values.filter(|it| !it.is_empty() && it.len().is_multiple_of(count)).ok_or_else(|| {
                dataset.error("it holds other things than numbers. Only tracked frames are read, and no labelled images")
            })
        };
        let blocks = self.parts.iter().map(read).collect::<Result<Vec<_>>>()?;
        let row = |row| {
            blocks.iter().flat_map(move |it| &it[row * it.len() / count..][..it.len() / count])
        };
        let values: Vec<_> = (0..count).flat_map(row).copied().collect();
        match values.len() == count * (1 + self.columns.len()) {
            true => Ok(values),
            false => Err(self.file.error("its columns are not as many as their names")),
        }
    }
}

fn find(file: &Group) -> Result<Option<Group>> {
    let [name] = &file.names()?[..] else { return Ok(None) };
    let Some(group) = file.find_group(name).ok().flatten() else { return Ok(None) };
    let has_body_parts = match group.text_attribute("pandas_type")?.as_deref() {
        Some("frame_table") => bytes_of(&group, "info")?
            .is_some_and(|info| String::from_utf8_lossy(&info).contains(BODY_PARTS)),
        Some("frame") => [1, 2].iter().any(|level| {
            let name = group
                .dataset(&format!("axis0_level{level}"))
                .and_then(|it| it.text_attribute("name"));
            name.is_ok_and(|name| name.as_deref() == Some(BODY_PARTS))
        }),
        _ => false,
    };
    Ok(has_body_parts.then_some(group))
}

fn bytes_of(object: &Object, name: &str) -> Result<Option<Vec<u8>>> {
    Ok(object.attribute(name)?.and_then(|value| {
        let binary =
            || Some(elements(value.elements()).as_binary_opt::<i32>()?.iter().next()??.to_vec());
        value.text().map(|text| text.as_bytes().to_vec()).or_else(binary)
    }))
}

/// Each level is stored as its distinct names, and each column's place among those.
fn fixed_columns(group: &Group, prefix: &str) -> Result<Vec<Vec<String>>> {
    let mut columns = Vec::<Vec<String>>::new();
    for level in 0.. {
        let Some(names) = group.find_dataset(&format!("{prefix}_level{level}"))? else { break };
        let (names, places) = (names.value()?, group.dataset(&format!("{prefix}_label{level}"))?);
        let named = names.texts().zip(places.value()?.integers()).and_then(|(names, places)| {
            let name = |&place: &i128| Some((*names.get(usize::try_from(place).ok()?)?).to_owned());
            places.iter().map(name).collect::<Option<Vec<_>>>()
        });
        let named = named.ok_or_else(|| places.error("its columns are not named by text"))?;
        columns.resize(named.len(), Vec::new());
        columns.iter_mut().zip(named).for_each(|(column, name)| column.push(name));
    }
    Ok(columns)
}

/// Reads a pickle of protocol 0 that is a list of tuples of texts. Any other instruction gives `None`.
fn listed_tuples(mut pickle: &[u8]) -> Option<Vec<Vec<String>>> {
    // A text is held as a tuple of one.
    let (mut stack, mut marks, mut list) = (Vec::<Vec<String>>::new(), Vec::new(), Vec::new());
    let mut memo = HashMap::new();
    loop {
        let (&code, rest) = pickle.split_first()?;
        let length =
            if b"VSpg".contains(&code) { rest.iter().position(|&it| it == b'\n')? } else { 0 };
        let argument = &rest[..length];
        pickle = &rest[length + usize::from(b"VSpg".contains(&code))..];
        match code {
            b'(' => marks.push(stack.len()),
            b'l' | b't' => {
                let items = stack.split_off(marks.pop().filter(|&mark| mark <= stack.len())?);
                stack.push(Some(items.concat()).filter(|tuple| tuple.len() <= 8)?);
            }
            b'V' => stack.push(vec![unescaped(argument)?]),
            b'S' => stack.push(vec![unescaped(argument.get(1..length.checked_sub(1)?)?)?]),
            b'p' => drop(memo.insert(argument, stack.last()?.clone())),
            b'g' => stack.push(memo.get(argument)?.clone()),
            b'a' => list.push(stack.pop()?),
            b'.' => return Some(list),
            _ => return None,
        }
    }
}

/// Latin-1, with `\u` and `\U` before the hex digits of any other character.
fn unescaped(mut bytes: &[u8]) -> Option<String> {
    let mut text = String::new();
    while let Some(&first) = bytes.first() {
        let length = match bytes {
            [b'\\', b'u', ..] => 6,
            [b'\\', b'U', ..] => 10,
            _ => 1,
        };
        let code = || u32::from_str_radix(str::from_utf8(bytes.get(2..length)?).ok()?, 16).ok();
        text.push(if length == 1 { first.into() } else { char::from_u32(code()?)? });
        bytes = &bytes[length..];
    }
    Some(text)
}
