//! Cuts a feature's flat list into its values, packed as a field holds them.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

use ca3_core::{Scalar, Type};
use ca3_ingest::limits;

use crate::example::{List, Values, wrong};
use crate::features::{Element, Feature};

/// What follows the key of a sequence inside a sequence: its values, and how many each of the outer one's has.
const RAGGED: [&str; 2] = ["/ragged_flat_values", "/ragged_row_lengths_0"];

/// The lists in which one feature is stored.
pub(crate) struct Stored<'a> {
    pub feature: &'a Feature,
    path: &'a Path,
    values: List,
    lengths: Option<List>,
}

impl<'a> Stored<'a> {
    /// Takes them from a record's lists. Sequences that are nested more deeply stay there.
    pub fn take(
        feature: &'a Feature,
        path: &'a Path,
        lists: &mut BTreeMap<String, List>,
    ) -> Option<Self> {
        let key = feature.key();
        let (values, lengths) = match feature.sequences {
            0 | 1 => (lists.remove(&key)?, None),
            2 => {
                let [values, lengths] =
                    RAGGED.map(|ending| lists.remove(&format!("{key}{ending}")));
                (values?, Some(lengths?))
            }
            _ => return None,
        };
        Some(Self { feature, path, values, lengths })
    }

    pub fn cells(&self) -> io::Result<Cells<'a>> {
        let open = |list| Values::open(self.path, list);
        let lengths = self.lengths.as_ref().map(open).transpose()?;
        let count = self.feature.shape.iter().flatten().map(|&length| length as usize).product();
        let (values, feature) = (open(&self.values)?, self.feature);
        Ok(Cells { feature, values, lengths, count, string: Vec::new(), is_text: true })
    }

    /// The type of a cell. Strings are text if all are UTF-8.
    pub fn ty(&self) -> io::Result<Type> {
        let (mut cells, mut cell) = (self.cells()?, Vec::new());
        while self.feature.element == Element::String && cells.is_text && cells.next(&mut cell)? {}
        let is_text = self.feature.element == Element::String && cells.is_text;
        let ty = self.feature.ty(if is_text { Type::Text } else { Type::Bytes });
        Ok(if self.lengths.is_some() { Type::list(ty) } else { ty })
    }
}

/// The value of each step.
pub(crate) struct Cells<'a> {
    feature: &'a Feature,
    values: Values,
    lengths: Option<Values>,
    /// The product of the lengths that are fixed.
    count: usize,
    string: Vec<u8>,
    is_text: bool,
}

impl Cells<'_> {
    /// Replaces `cell` by the next, and tells whether there was one. Strings and lists begin with their length.
    pub fn next(&mut self, cell: &mut Vec<u8>) -> io::Result<bool> {
        cell.clear();
        let Some(lengths) = &mut self.lengths else { return self.tensor(cell) };
        if !lengths.number(Scalar::U32, cell)? {
            return Ok(false);
        }
        for _ in 0..cell.first_chunk().map_or(0, |length| u32::from_le_bytes(*length)) {
            if !self.tensor(cell)? {
                return Err(wrong("it has fewer values than its row lengths say"));
            }
        }
        Ok(true)
    }

    fn tensor(&mut self, cell: &mut Vec<u8>) -> io::Result<bool> {
        let is_fixed = self.feature.shape.iter().all(Option::is_some);
        let place = cell.len();
        cell.resize(place + if is_fixed { 0 } else { 4 }, 0);
        let mut found = 0;
        if let Element::Packed { scalar, is_zlib } = self.feature.element {
            let Some(size) = self.unpack(scalar, is_zlib, cell)? else { return Ok(false) };
            found = size;
        } else if !is_fixed && self.feature.sequences > 0 {
            return Err(wrong("its length varies, and nothing says where each step ends"));
        } else {
            while (found < self.count || !is_fixed) && self.element(cell)? {
                found += 1;
            }
            if found == 0 {
                return Ok(false);
            }
        }
        if if is_fixed { found != self.count } else { found % self.count != 0 } {
            return Err(wrong("its values do not make up the shape that features.json gives"));
        } else if !is_fixed {
            let items = if self.feature.shape[0].is_none() { found / self.count } else { found };
            cell[place..place + 4].copy_from_slice(&(items as u32).to_le_bytes());
        }
        Ok(true)
    }

    #[inline]
    fn element(&mut self, cell: &mut Vec<u8>) -> io::Result<bool> {
        check_size(cell)?;
        if let Element::Number(scalar) = self.feature.element {
            return self.values.number(scalar, cell);
        }
        let start = cell.len() + 4;
        cell.resize(start, 0);
        let is_found = self.values.string(cell)?;
        let length = (cell.len() - start) as u32;
        cell[start - 4..start].copy_from_slice(&length.to_le_bytes());
        self.is_text = self.is_text && std::str::from_utf8(&cell[start..]).is_ok();
        cell.truncate(if is_found { usize::MAX } else { start - 4 });
        Ok(is_found)
    }

    /// Appends the numbers in the next string, and returns how many they are.
    fn unpack(
        &mut self,
        scalar: Scalar,
        is_zlib: bool,
        cell: &mut Vec<u8>,
    ) -> io::Result<Option<usize>> {
        self.string.clear();
        if !self.values.string(&mut self.string)? {
            return Ok(None);
        }
        let start = cell.len();
        if is_zlib {
            let mut decoder = flate2::bufread::ZlibDecoder::new(&self.string[..])
                .take(limits::SAMPLE_BYTES as u64);
            decoder
                .read_to_end(cell)
                .map_err(|error| wrong(format!("it cannot be decompressed ({error})")))?;
        } else {
            cell.extend_from_slice(&self.string);
        }
        check_size(cell)?;
        if scalar == Scalar::Bool {
            cell[start..].iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        match (cell.len() - start) % scalar.size() {
            0 => Ok(Some((cell.len() - start) / scalar.size())),
            _ => Err(wrong("its bytes are no whole number of values")),
        }
    }
}

#[inline]
fn check_size(cell: &[u8]) -> io::Result<()> {
    match cell.len() < limits::SAMPLE_BYTES {
        true => Ok(()),
        false => {
            Err(wrong(format!("a value is over the limit of {} MiB", limits::SAMPLE_BYTES >> 20)))
        }
    }
}
