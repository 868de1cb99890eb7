//! Cutting delimited text into rows and cells.
//!
//! `csv_core` knows where cells end. This keeps each row as it was written, to print it again and to
//! tell quoted spaces from padding, and it refuses quoting that would swallow other rows.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, ensure};
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use memchr::{memchr_iter, memchr2};

/// A cell as it was written.
#[derive(Clone, Copy)]
pub struct Cell<'a>(&'a [u8]);

impl<'a> Cell<'a> {
    /// What stands between its quotes or, if it has none, all but the spaces around it.
    pub fn value(self) -> Cow<'a, [u8]> {
        let Some(quoted) = self.quoted() else { return self.0.trim_ascii().into() };
        if !quoted.contains(&b'"') {
            return quoted.into();
        }
        let mut value = quoted.to_vec();
        let mut is_second_quote = false;
        value.retain(|&byte| {
            let keep = !(is_second_quote && byte == b'"');
            is_second_quote = keep && byte == b'"';
            keep
        });
        value.into()
    }

    /// The cell with the spaces that [`value`](Self::value) drops, if it drops any.
    pub fn padded(self) -> Option<&'a [u8]> {
        (self.quoted().is_none() && self.0.trim_ascii().len() < self.0.len()).then_some(self.0)
    }

    pub fn is_blank(self) -> bool {
        self.quoted().unwrap_or(self.0).trim_ascii().is_empty()
    }

    /// What stands between its quotes, if it has them and every quote within is doubled.
    fn quoted(self) -> Option<&'a [u8]> {
        let within = self.0.trim_ascii().strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        within.split(|&byte| byte != b'"').all(|quotes| quotes.len() % 2 == 0).then_some(within)
    }
}

/// Takes text in pieces of any size, and holds one row at a time.
pub(super) struct RowSplitter {
    csv: Reader,
    row: Vec<u8>,
    cells: Vec<Range<usize>>,
    /// Whether the cell being read has more than spaces so far.
    in_cell: bool,
    complete: bool,
    /// The last byte that ended a row or an empty line.
    line_end: u8,
    line: u64,
}

impl RowSplitter {
    /// Without a delimiter, every row is one cell.
    pub(super) fn new(delimiter: Option<u8>) -> Self {
        // Text never has this byte.
        let csv = ReaderBuilder::new().delimiter(delimiter.unwrap_or(0)).build();
        let (row, cells) = (Vec::new(), Vec::new());
        Self { csv, row, cells, in_cell: false, complete: false, line_end: 0, line: 1 }
    }

    /// Takes text from the front of `text` until a row is complete, and tells whether one is.
    pub(super) fn feed(&mut self, text: &mut &[u8]) -> Result<bool> {
        if self.complete {
            self.line += memchr_iter(b'\n', self.text()).count() as u64 + 1;
            self.line_end = self.row[self.row.len() - 1];
            self.row.clear();
            self.cells.clear();
            self.complete = false;
        }
        let mut unquoted = [0; 256];
        while let Some((&next, rest)) = text.split_first() {
            if self.row.is_empty() && matches!(next, b'\r' | b'\n') {
                self.line += u64::from((self.line_end, next) != (b'\r', b'\n'));
                (self.line_end, *text) = (next, rest);
                continue;
            }
            if !self.in_cell && next == b' ' {
                // Kept from the parser, so that a quote after a space still opens the cell.
                self.row.push(next);
                *text = rest;
                continue;
            }
            if self.cells.is_empty() && !self.in_cell && matches!(next, b'\r' | b'\n') {
                // Only spaces, so to the parser an empty line.
                self.row.clear();
                continue;
            }
            let (result, taken, _) = self.csv.read_field(text, &mut unquoted);
            self.row.extend_from_slice(&text[..taken]);
            *text = &text[taken..];
            self.in_cell = true;
            if let ReadFieldResult::Field { record_end } = result {
                self.end_cell()?;
                if record_end {
                    self.complete = true;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn end_cell(&mut self) -> Result<()> {
        let range = self.cells.last().map_or(0, |last| last.end + 1)..self.row.len() - 1;
        let cell = self.row[range.clone()].trim_ascii_start();
        ensure!(
            !cell.starts_with(b"\"")
                || Cell(cell).quoted().is_some()
                || memchr2(b'\r', b'\n', cell).is_none(),
            "a stray quote opens a cell that runs over the following rows"
        );
        self.cells.push(range);
        self.in_cell = false;
        Ok(())
    }

    /// The bytes of a row that is not complete yet.
    pub(super) fn pending_bytes(&self) -> usize {
        if self.complete { 0 } else { self.row.len() }
    }

    /// The line on which the row starts.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// The complete row without a final line feed. A carriage return stays.
    pub(super) fn text(&self) -> &[u8] {
        self.row.strip_suffix(b"\n").unwrap_or(&self.row)
    }

    pub(super) fn cells(&self) -> impl DoubleEndedIterator<Item = Cell<'_>> + ExactSizeIterator {
        self.cells.iter().map(|range| Cell(&self.row[range.clone()]))
    }

    pub(super) fn cell(&self, index: usize) -> Option<Cell<'_>> {
        self.cells.get(index).map(|range| Cell(&self.row[range.clone()]))
    }

    /// The number of cells, without blank ones at the end.
    pub(super) fn width(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
    }
}
