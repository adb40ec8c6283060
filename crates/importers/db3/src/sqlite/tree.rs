//! A table's tree of pages. Its leaves hold the rows, and the end of a long row lies in a chain of further pages.

use std::cmp::Reverse;

use ca3_format::Result;
use ca3_ingest::limits;

use super::number;
use super::pages::{HEADER_BYTES, Pages};
use super::row::{Row, varint};

const BRANCH: u8 = 5;
const LEAF: u8 = 13;

/// Receives a row with its number.
pub(crate) type Visit<'a> = dyn FnMut(i64, Row<'_>) -> Result<()> + 'a;
/// Tells whether the start of a row looks like one of some table.
type Belongs<'a> = dyn Fn(Row<'_>) -> bool + 'a;

#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    page: u32,
    /// How many rows it had when first seen: a recorder may still be adding to it.
    rows: u16,
    first_row: i64,
}

/// The leaves of a table, in the order of their rows.
pub(crate) struct Leaves {
    pub all: Vec<Leaf>,
    /// The pages of the tree that are damaged or not there.
    pub unreadable: Vec<u32>,
    visited: Visited,
}

impl Leaves {
    pub fn under(root: u32, pages: &mut Pages, belongs: &Belongs<'_>) -> Result<Self> {
        let mut leaves =
            Self { all: Vec::new(), unreadable: Vec::new(), visited: Visited::new(pages) };
        let (mut waiting, mut bytes) = (vec![root], Vec::new());
        while let Some(number) = waiting.pop() {
            pages.read(if leaves.visited.insert(number) { number } else { 0 }, &mut bytes)?;
            let page = Page::new(number, &bytes, pages.usable);
            if let Some(children) = page.children() {
                waiting.extend(children.into_iter().rev());
            } else if let Some(leaf) = page.leaf(belongs) {
                leaves.all.push(leaf);
            } else if !(number == root && page.is(LEAF) && page.count() == 0) {
                // A few are enough to name the damage.
                leaves.unreadable.extend((leaves.unreadable.len() < 1 << 16).then_some(number));
            }
        }
        Ok(leaves)
    }

    /// Adds the leaves that the tree does not lead to, and tells whether there were any.
    pub fn salvage(&mut self, pages: &mut Pages, belongs: &Belongs<'_>) -> Result<bool> {
        let (known, mut bytes) = (self.all.len(), Vec::new());
        // Free pages keep the rows that were deleted from them.
        let mut list = pages.first_free;
        while self.visited.insert(list) {
            pages.read(list, &mut bytes)?;
            let entries = (0..number(&bytes, 4, 4).unwrap_or(0) as usize).map(|it| 8 + 4 * it);
            entries
                .map_while(|at| number(&bytes, at, 4))
                .for_each(|it| _ = self.visited.insert(it));
            list = number(&bytes, 0, 4).unwrap_or(0);
        }
        for number in pages.present().filter(|&number| self.visited.insert(number)) {
            pages.read(number, &mut bytes)?;
            self.all.extend(Page::new(number, &bytes, pages.usable).leaf(belongs));
        }
        let has_found = self.all.len() > known;
        if has_found {
            // A root that was split and not yet rewritten repeats its first child.
            self.all.sort_by_key(|leaf| (leaf.first_row, Reverse(leaf.rows)));
            self.all.dedup_by_key(|leaf| leaf.first_row);
        }
        Ok(has_found)
    }
}

/// Visits the rows of some leaves, and tells whether all were whole.
pub(super) fn read(leaves: &[Leaf], pages: &mut Pages, visit: &mut Visit<'_>) -> Result<bool> {
    let (mut bytes, mut chained, mut joined) = (Vec::new(), Vec::new(), Vec::new());
    let (mut visited, mut is_whole) = (Visited::new(pages), true);
    for leaf in leaves {
        pages.read(leaf.page, &mut bytes)?;
        let page = Page::new(leaf.page, &bytes, pages.usable);
        // Rows that overlap could multiply a small file.
        let mut room = bytes.len();
        for index in 0..usize::from(leaf.rows) {
            let Some(cell) = page.cell(index).filter(|cell| cell.start.len() <= room) else {
                is_whole = false;
                continue;
            };
            room -= cell.start.len();
            let (mut content, mut next) = (cell.start, cell.next);
            if next != 0 {
                cell.start.clone_into(&mut joined);
                while joined.len() < cell.length && visited.insert(next) {
                    pages.read(next, &mut chained)?;
                    let wanted = (cell.length - joined.len()).min(pages.usable - 4);
                    let Some(part) = chained.get(4..4 + wanted) else { break };
                    joined.extend_from_slice(part);
                    next = number(&chained, 0, 4).unwrap_or(0);
                }
                content = &joined;
            }
            let is_complete = next == 0 && content.len() == cell.length;
            match Row::new(content, cell.length as u64).filter(|_| is_complete) {
                Some(row) => visit(cell.number, row)?,
                None => is_whole = false,
            }
        }
    }
    Ok(is_whole)
}

struct Page<'a> {
    number: u32,
    bytes: &'a [u8],
    /// Where its own header begins.
    header: usize,
    usable: usize,
}

/// What a leaf holds of a row.
struct Cell<'a> {
    number: i64,
    length: usize,
    start: &'a [u8],
    /// The page on which it goes on, or zero.
    next: u32,
}

impl<'a> Page<'a> {
    fn new(number: u32, bytes: &'a [u8], usable: usize) -> Self {
        Self { number, bytes, header: if number == 1 { HEADER_BYTES } else { 0 }, usable }
    }

    fn is(&self, kind: u8) -> bool {
        self.bytes.get(self.header) == Some(&kind)
    }

    fn count(&self) -> usize {
        (number(self.bytes, self.header + 3, 2).unwrap_or(0) as usize).min(self.usable / 4)
    }

    /// Of a branch; zero for one that cannot be told.
    fn children(&self) -> Option<Vec<u32>> {
        let last = number(self.bytes, self.header + 8, 4).filter(|_| self.is(BRANCH))?;
        let child = |index: usize| {
            number(self.bytes, number(self.bytes, self.header + 12 + 2 * index, 2)? as usize, 4)
        };
        Some((0..self.count()).map(|index| child(index).unwrap_or(0)).chain([last]).collect())
    }

    fn leaf(&self, belongs: &Belongs<'_>) -> Option<Leaf> {
        let first_row = |index: usize| {
            let cell = self.cell(index)?;
            let is_ours = Row::new(cell.start, cell.length as u64).is_some_and(belongs);
            is_ours.then(|| cell.number.saturating_sub(index as i64))
        };
        let first_row = (0..if self.is(LEAF) { self.count() } else { 0 }).find_map(first_row)?;
        Some(Leaf { page: self.number, rows: self.count() as u16, first_row })
    }

    #[inline]
    fn cell(&self, index: usize) -> Option<Cell<'a>> {
        let at = number(self.bytes, self.header + 8 + 2 * index, 2)? as usize;
        let mut rest = self.bytes.get(at..).filter(|_| at >= self.header + 8)?;
        let length =
            usize::try_from(varint(&mut rest)?).ok().filter(|&it| it <= limits::SAMPLE_BYTES)?;
        let row = varint(&mut rest)? as i64;
        let (most, least) = (self.usable - 35, (self.usable - 12) * 32 / 255 - 23);
        if length <= most {
            return Some(Cell { number: row, length, start: rest.get(..length)?, next: 0 });
        }
        let filling = least + (length - least) % (self.usable - 4);
        let size = if filling <= most { filling } else { least };
        Some(Cell { number: row, length, start: rest.get(..size)?, next: number(rest, size, 4)? })
    }
}

/// No page is used twice, so damage cannot make a loop.
struct Visited(Vec<u64>);

impl Visited {
    fn new(pages: &Pages) -> Self {
        Self(vec![0; pages.most() as usize / 64 + 1])
    }

    /// Whether there may be such a page, and it is new.
    fn insert(&mut self, page: u32) -> bool {
        let Some(word) = self.0.get_mut(page as usize / 64).filter(|_| page > 0) else {
            return false;
        };
        let bit = 1 << (page % 64);
        std::mem::replace(word, *word | bit) & bit == 0
    }
}
