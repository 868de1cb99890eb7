//! Cutting text into lines, a block at a time.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use memchr::memchr;
use wide::u8x16;

use super::Input;

/// The longest line, or row of a table, with its line end.
pub const MAX_LINE_BYTES: usize = 256 << 20;
/// One read. With its line ends and digests it stays in the second-level cache.
pub(super) const BLOCK_BYTES: usize = 128 << 10;

/// Consecutive whole lines of one input.
#[derive(Default)]
pub struct Lines {
    /// Beyond the last of `ends` is spare room.
    bytes: Vec<u8>,
    /// The offset after each line's line feed.
    ends: Vec<u32>,
    lines_before: u64,
}

impl Lines {
    /// Each line without its LF or CRLF.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| {
            let line = &self.bytes[start..end as usize - 1];
            start = end as usize;
            line.strip_suffix(b"\r").unwrap_or(line)
        })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Adds to lines that were [cleared](Self::clear) some text, which may hold line feeds itself.
    pub fn push(&mut self, text: &[u8]) {
        self.bytes.extend_from_slice(text);
        self.bytes.push(b'\n');
        self.ends.push(self.bytes.len() as u32);
    }

    /// All the lines, with their line ends.
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.ends.last().map_or(0, |&end| end as usize)]
    }

    /// Appends the lines whose bits are set in `bitmap`, each with its own line end.
    pub fn copy_chosen(&self, bitmap: &[u64], output: &mut Vec<u8>) {
        let start_of = |line: usize| line.checked_sub(1).map_or(0, |last| self.ends[last] as usize);
        for (index, mut word) in bitmap.iter().copied().enumerate() {
            // One copy for each run of neighbours.
            while word != 0 {
                let first = 64 * index + word.trailing_zeros() as usize;
                let carried = word.wrapping_add(word & word.wrapping_neg());
                let end = 64 * index + carried.trailing_zeros() as usize;
                output.extend_from_slice(&self.bytes[start_of(first)..start_of(end)]);
                word &= carried;
            }
        }
    }

    /// The number in the input, counted from 1, of line `index` of these.
    pub fn number(&self, index: usize) -> u64 {
        self.lines_before + index as u64 + 1
    }
}

/// Reads lines as people save them: after a byte-order mark, in UTF-16 or in any bytes, ending in LF
/// or CRLF or, at the end of the input, in nothing.
pub struct LineReader {
    name: String,
    text: Box<dyn Read + Send>,
    /// The start of a line that the last read cut off.
    unfinished: Vec<u8>,
    lines_read: u64,
    ended: bool,
}

impl LineReader {
    pub fn new(input: Input) -> Result<Self> {
        let (name, text) = (input.name().to_owned(), input.into_text()?);
        Ok(Self { name, text, unfinished: Vec::new(), lines_read: 0, ended: false })
    }

    /// Calls `visit` with every line, empty ones too, without its line end. An error from it is
    /// given the input's name and the line's number.
    pub fn for_each(mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut lines = Lines::default();
        while self.read(&mut lines)? {
            for (index, line) in lines.iter().enumerate() {
                visit(line)
                    .with_context(|| format!("{}: line {}", self.name, lines.number(index)))?;
            }
        }
        Ok(())
    }

    /// Replaces `lines` with the next ones, and tells whether there were any. It waits for one line
    /// but not for a full block, so that results keep up with a slow pipe.
    pub fn read(&mut self, lines: &mut Lines) -> Result<bool> {
        lines.ends.clear();
        lines.lines_before = self.lines_read;
        let mut filled = self.unfinished.len();
        room(&mut lines.bytes, 0)[..filled].copy_from_slice(&self.unfinished);
        while lines.ends.is_empty() && !self.ended {
            let fresh = filled;
            filled += self
                .text
                .read(room(&mut lines.bytes, filled))
                .with_context(|| self.name.clone())?;
            if filled == fresh {
                self.ended = true;
                if filled > 0 {
                    self.refuse_carriage_returns(&lines.bytes[..filled])?;
                    lines.bytes[filled] = b'\n';
                    filled += 1;
                }
            }
            push_line_ends(&lines.bytes[fresh..filled], fresh as u32, &mut lines.ends);
            if lines.ends.first().map_or(filled, |&end| end as usize) > MAX_LINE_BYTES {
                self.refuse_carriage_returns(&lines.bytes[..filled])?;
                return Err(too_long(&self.name, self.lines_read + 1));
            }
        }
        let whole = lines.text().len();
        self.unfinished.clear();
        self.unfinished.extend_from_slice(&lines.bytes[whole..filled]);
        self.lines_read += lines.ends.len() as u64;
        Ok(!lines.ends.is_empty())
    }

    /// A file whose lines end in CR alone would otherwise pass as one long key.
    fn refuse_carriage_returns(&self, line: &[u8]) -> Result<()> {
        ensure!(
            self.lines_read > 0 || memchr(b'\r', line.trim_ascii_end()).is_none(),
            "{}: its lines end in a carriage return alone; convert them with tr '\\r' '\\n'",
            self.name
        );
        Ok(())
    }
}

/// Appends the offset after each line feed in `text`, which starts at `offset`. One mask serves
/// several short lines, where `memchr` would start afresh for each.
fn push_line_ends(text: &[u8], mut offset: u32, ends: &mut Vec<u32>) {
    let (chunks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for chunk in chunks.iter().chain([&last]) {
        let mut feeds = 0;
        for (index, &part) in chunk.as_chunks().0.iter().enumerate() {
            let mask = u8x16::from_array(part).simd_eq(u8x16::splat(b'\n')).to_bitmask();
            feeds |= u64::from(mask) << (16 * index);
        }
        while feeds != 0 {
            ends.push(offset + feeds.trailing_zeros() + 1);
            feeds &= feeds - 1;
        }
        offset += 64;
    }
}

/// A block of room after the first `filled` bytes.
fn room(bytes: &mut Vec<u8>, filled: usize) -> &mut [u8] {
    let end = filled + BLOCK_BYTES;
    if bytes.len() < end {
        bytes.resize(end, 0);
    }
    &mut bytes[filled..end]
}

pub(super) fn too_long(name: &str, line: u64) -> anyhow::Error {
    anyhow::anyhow!("{name}: line {line} is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20)
}
