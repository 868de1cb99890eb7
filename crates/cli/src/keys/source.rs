//! The keys of one input, a batch at a time, whether it holds lines, a table or Parquet.

use std::path::Path;

use anyhow::{Context, Result};
use bloomline::KeyType;
use bloomline_arrow::ArrowKeys;

use super::tidy::{Tidier, TidyArgs};
use super::{KeyArgs, KeyParser};
use crate::input::{Input, LineReader, Lines, ParquetColumn, TableColumn, read_ahead};

/// Consecutive rows of an input, and their keys.
#[derive(Default)]
pub struct Batch {
    /// The rows as text. Where keys are only stored, they may be left out.
    pub rows: Lines,
    /// One for each row.
    pub digests: Vec<u64>,
    /// The rows, in order, that are blank and so have no key. Their digests mean nothing.
    pub blank: Vec<usize>,
    /// Other keys that some rows may stand for, when probing.
    pub alternatives: Vec<(usize, u64)>,
}

impl Batch {
    /// The digests of the rows that have keys, in runs between blank rows.
    pub fn keys(&self) -> impl Iterator<Item = &[u64]> {
        let starts = [0].into_iter().chain(self.blank.iter().map(|row| row + 1));
        let ends = self.blank.iter().copied().chain([self.digests.len()]);
        starts.zip(ends).map(|(start, end)| &self.digests[start..end])
    }
}

/// What the keys are read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Storing,
    Probing,
}

/// An opened input.
pub struct Source {
    name: String,
    format: Format,
    tidy: TidyArgs,
}

enum Format {
    Lines(LineReader),
    Table(Box<TableColumn>),
    Parquet(ParquetColumn),
    Empty,
}

impl Source {
    pub fn open(path: &Path, args: &KeyArgs) -> Result<Self> {
        let mut input = Input::open(path)?;
        let name = input.name().to_owned();
        let format = match &args.column {
            None => Format::Lines(LineReader::new(input)?),
            Some(column) if input.is_parquet()? => {
                Format::Parquet(ParquetColumn::open(input, column)?)
            }
            Some(column) => TableColumn::open(input, column)?
                .map_or(Format::Empty, |table| Format::Table(table.into())),
        };
        Ok(Self { name, format, tidy: args.tidy })
    }

    /// The type of its keys, if nobody asks for another.
    pub fn key_type(&self) -> KeyType {
        match &self.format {
            Format::Parquet(column) => column.key_type(),
            _ => KeyType::Text,
        }
    }

    /// A table's header, without its final line feed.
    pub fn header(&self) -> Option<&[u8]> {
        match &self.format {
            Format::Table(table) => Some(table.header()),
            _ => None,
        }
    }

    /// Calls `consume` with each batch in turn, while another thread reads and hashes the next.
    pub fn for_each_batch(
        self,
        parser: &KeyParser,
        purpose: Purpose,
        consume: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let Self { name, mut format, tidy } = self;
        let tidier = Tidier::new(tidy, name.clone());
        let mut keys = KeyMaker { name, parser: parser.clone(), purpose, tidier };
        read_ahead(move |batch| format.fill(batch, &mut keys), consume)
    }
}

impl Format {
    fn fill(&mut self, batch: &mut Batch, keys: &mut KeyMaker) -> Result<bool> {
        batch.digests.clear();
        batch.blank.clear();
        batch.alternatives.clear();
        match self {
            Self::Lines(reader) => {
                let more = reader.read(&mut batch.rows)?;
                keys.digest_lines(batch)?;
                Ok(more)
            }
            Self::Table(table) => {
                batch.rows.clear();
                table.read(|row| {
                    if keys.purpose == Purpose::Probing && keys.parser.key_type == KeyType::Text {
                        // RFC 4180 counts the spaces, so the filter's maker may have.
                        let padded = row.cell.padded().map(|cell| keys.parser.hasher.bytes(cell));
                        batch.alternatives.extend(padded.map(|key| (batch.digests.len(), key)));
                    }
                    keys.push(batch, row.text, &row.cell.value())
                })
            }
            Self::Parquet(column) => {
                batch.rows.clear();
                let Some(values) = column.advance()? else { return Ok(false) };
                let key_type = keys.parser.key_type;
                if keys.purpose == Purpose::Storing
                    && key_type == column.key_type()
                    && key_type != KeyType::Text
                {
                    batch.digests = ArrowKeys::new(&values)?.digests(&keys.parser.hasher);
                } else {
                    column.for_each_text(|text| keys.push(batch, text, text))?;
                    if keys.purpose == Purpose::Probing && column.is_uuid() {
                        // Arrow and SQL know a UUID only as its bytes.
                        let bytes = ArrowKeys::new(&values)?.digests(&keys.parser.hasher);
                        batch.alternatives.extend(bytes.into_iter().enumerate());
                    }
                }
                Ok(true)
            }
            Self::Empty => Ok(false),
        }
    }
}

/// Makes keys of one input's text.
struct KeyMaker {
    name: String,
    parser: KeyParser,
    purpose: Purpose,
    tidier: Tidier,
}

impl KeyMaker {
    fn digest_lines(&mut self, batch: &mut Batch) -> Result<()> {
        let Batch { rows, digests, blank, alternatives } = batch;
        let is_plain = self.parser.key_type == KeyType::Text && self.tidier.passes(rows.text());
        digests.resize(rows.len(), 0);
        for (index, (line, digest)) in rows.iter().zip(digests).enumerate() {
            let unpadded = |byte: Option<&u8>| byte.is_some_and(|&byte| byte > b' ');
            // Files that were joined have their byte-order marks in the middle.
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            if is_plain && unpadded(line.first()) && unpadded(line.last()) {
                *digest = self.parser.hasher.bytes(line);
            } else if line.trim_ascii().is_empty() {
                blank.push(index);
            } else {
                let key = self.digest(line, index, alternatives);
                *digest =
                    key.with_context(|| format!("{}: line {}", self.name, rows.number(index)))?;
            }
        }
        Ok(())
    }

    fn push(&mut self, batch: &mut Batch, row: &[u8], key: &[u8]) -> Result<()> {
        let digest = self.digest(key, batch.digests.len(), &mut batch.alternatives)?;
        batch.digests.push(digest);
        if self.purpose == Purpose::Probing {
            batch.rows.push(row);
        }
        Ok(())
    }

    fn digest(
        &mut self,
        text: &[u8],
        row: usize,
        alternatives: &mut Vec<(usize, u64)>,
    ) -> Result<u64> {
        if self.parser.key_type == KeyType::Text {
            return self.parser.digest(&self.tidier.tidy(text));
        }
        if self.purpose == Purpose::Probing {
            alternatives.extend(self.parser.narrow_float_digest(text).map(|key| (row, key)));
        }
        self.parser.digest(text)
    }
}
