//! One column of a table in delimited text.

mod header;
mod rows;

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use memchr::memchr2_iter;

use rows::{Cell, RowSplitter};

use super::lines::{BLOCK_BYTES, MAX_LINE_BYTES, too_long};
use super::{Input, columns};
use crate::exit::note;

/// Reads the rows below a table's header.
pub struct TableColumn {
    name: String,
    text: Text,
    rows: RowSplitter,
    column: usize,
    /// The header's cells, which no row may outnumber.
    width: usize,
    header: Vec<u8>,
    short_rows: u64,
}

/// A row, with its cell in the column.
pub struct Row<'a> {
    /// As it was written, but for its final line feed.
    pub text: &'a [u8],
    pub cell: Cell<'a>,
}

impl TableColumn {
    /// Finds the delimiter and the header. An input that is empty gives `None`.
    pub fn open(input: Input, column: &str) -> Result<Option<Self>> {
        let name = input.name().to_owned();
        let reader = input.into_text()?;
        let mut text = Text { reader, bytes: Vec::new(), taken: 0, ended: false };
        let candidates = text.read_top(column).with_context(|| name.clone())?;
        let found = header::naming(&candidates, column).or_else(|| header::likeliest(&candidates));
        let Some(found) = found else {
            ensure!(text.bytes.trim_ascii().is_empty(), "{name}: there is no header row");
            return Ok(None);
        };
        let column = columns::find(&found.names, column).with_context(|| name.clone())?;

        let width = found.names.len();
        // Nothing needs quoting in a table of one column, so a comma there is part of the cell.
        let mut rows = RowSplitter::new((width > 1).then_some(found.delimiter));
        let mut rest = &text.bytes[..];
        for _ in 0..=found.rows_above {
            rows.feed(&mut rest).with_context(|| name.clone())?;
        }
        text.taken = text.bytes.len() - rest.len();
        let header = rows.text().to_vec();
        Ok(Some(Self { name, text, rows, column, width, header, short_rows: 0 }))
    }

    /// The header as it was written, but for its final line feed.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// Calls `visit` with each row of one read whose cell is not blank, and tells whether there was
    /// more to read. An error from it is given the input's name and the line's number.
    pub fn read(&mut self, mut visit: impl FnMut(Row<'_>) -> Result<()>) -> Result<bool> {
        if self.text.taken == self.text.bytes.len() {
            self.text.bytes.clear();
            if !self.text.read_more().with_context(|| self.name.clone())? {
                if self.rows.pending_bytes() > 0 {
                    bail!("{}: a quote opens a cell and is never closed", self.place());
                }
                if self.short_rows > 0 {
                    let (name, rows) = (&self.name, self.short_rows);
                    note(format_args!("{name}: rows skipped as too short for the column: {rows}"));
                }
                return Ok(false);
            }
            self.text.taken = 0;
        }
        let mut rest = &self.text.bytes[self.text.taken..];
        while self.rows.feed(&mut rest).with_context(|| self.place())? {
            ensure!(
                self.rows.width() <= self.width,
                "{}: the row has {} cells and the header {}; quote the cells that hold a delimiter",
                self.place(),
                self.rows.width(),
                self.width
            );
            let cell = self.rows.cell(self.column);
            self.short_rows += u64::from(cell.is_none() && self.rows.width() > 0);
            if let Some(cell) = cell.filter(|cell| !cell.is_blank()) {
                let row = Row { text: self.rows.text(), cell };
                visit(row).with_context(|| self.place())?;
            }
        }
        self.text.taken = self.text.bytes.len();
        if self.rows.pending_bytes() > MAX_LINE_BYTES {
            return Err(too_long(&self.name, self.rows.line()));
        }
        Ok(true)
    }

    fn place(&self) -> String {
        format!("{}: line {}", self.name, self.rows.line())
    }
}

/// The text that has been read and not yet cut into rows.
struct Text {
    reader: Box<dyn Read + Send>,
    bytes: Vec<u8>,
    taken: usize,
    ended: bool,
}

impl Text {
    /// Appends one read, or a last line feed, and tells whether it appended anything.
    fn read_more(&mut self) -> Result<bool> {
        if self.ended {
            return Ok(false);
        }
        let filled = self.bytes.len();
        self.bytes.resize(filled + BLOCK_BYTES, 0);
        let length = self.reader.read(&mut self.bytes[filled..])?;
        self.bytes.truncate(filled + length);
        if length == 0 {
            self.ended = true;
            self.bytes.push(b'\n');
        }
        Ok(true)
    }

    /// Reads until the header must have come, and no further, since a pipe may be slow.
    fn read_top(&mut self, column: &str) -> Result<Vec<header::Candidate>> {
        let (mut counted, mut line_ends, mut candidates) = (0, 0, Vec::new());
        while self.read_more()? {
            let fresh = memchr2_iter(b'\r', b'\n', &self.bytes[counted..]).count();
            (counted, line_ends) = (self.bytes.len(), line_ends + fresh);
            ensure!(
                counted <= MAX_LINE_BYTES,
                "there is no header in the first {} MiB",
                MAX_LINE_BYTES >> 20
            );
            if fresh == 0 {
                continue;
            }
            candidates = header::candidates(&self.bytes);
            // The name alone in its row may be a title, and each row may end in CRLF.
            if header::naming(&candidates, column).is_some_and(|header| header.width > 1)
                || line_ends >= 2 * header::ROWS_SEARCHED
                || counted >= header::BYTES_SEARCHED && line_ends > 4
            {
                break;
            }
        }
        Ok(candidates)
    }
}
