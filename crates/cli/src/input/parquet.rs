//! One column of a Parquet file.

use std::fs::File;
use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::{ArrayFormatter, DurationFormat, FormatOptions};
use arrow_schema::DataType;
use bloomline::KeyType;
use indicatif::ProgressBar;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ARROW_SCHEMA_META_KEY, ProjectionMask};
use parquet::basic::{ConvertedType, LogicalType};
use uuid::Uuid;

use super::{Input, columns};
use crate::progress;

/// Few, because each may be long.
const BATCH_ROWS: usize = 4096;

/// Reads a column a batch at a time, and no other column.
pub struct ParquetColumn {
    name: String,
    batches: ParquetRecordBatchReader,
    key_type: KeyType,
    is_uuid: bool,
    rows_before: u64,
    values: Option<ArrayRef>,
    progress: ProgressBar,
}

impl ParquetColumn {
    pub fn open(input: Input, column: &str) -> Result<Self> {
        let name = input.name().to_owned();
        Self::open_named(input, column, name.clone()).context(name)
    }

    fn open_named(input: Input, column: &str, name: String) -> Result<Self> {
        let file = ParquetRecordBatchReaderBuilder::try_new(seekable(input)?)?;
        let fields = file.schema().fields();
        let names: Vec<_> = fields.iter().map(|field| field.name()).collect();
        let index = columns::find(&names, column)?;
        let key_type = bloomline_arrow::key_type_of(fields[index].data_type())?;

        let schema = file.parquet_schema();
        let stored = schema.root_schema().get_fields()[index].get_basic_info();
        let is_uuid = stored.logical_type_ref() == Some(&LogicalType::Uuid);
        let mut notes = file.metadata().file_metadata().key_value_metadata().into_iter().flatten();
        ensure!(
            stored.converted_type() != ConvertedType::INTERVAL
                || notes.any(|note| note.key == ARROW_SCHEMA_META_KEY),
            "the months of its intervals cannot be read; write the column as text"
        );
        let only = ProjectionMask::roots(schema, [index]);
        let progress = progress::steps(&name, file.metadata().file_metadata().num_rows() as u64);
        let batches = file.with_projection(only).with_batch_size(BATCH_ROWS).build()?;
        let key_type = key_type.unwrap_or(KeyType::Text);
        Ok(Self { name, batches, key_type, is_uuid, rows_before: 0, values: None, progress })
    }

    /// The type of its values as keys. UUIDs are text, since that is how people type them.
    pub fn key_type(&self) -> KeyType {
        self.key_type
    }

    pub fn is_uuid(&self) -> bool {
        self.is_uuid
    }

    /// Moves to the next batch, and gives its values.
    pub fn advance(&mut self) -> Result<Option<ArrayRef>> {
        self.rows_before += self.values.take().map_or(0, |values| values.len() as u64);
        self.progress.set_position(self.rows_before);
        let batch = self.batches.next().transpose().with_context(|| self.name.clone())?;
        self.values = batch.map(|batch| batch.column(0).clone());
        Ok(self.values.clone())
    }

    /// Calls `visit` with each value of the batch that is not null, as one would type it. An error
    /// from it is given the input's name and the row's number.
    pub fn for_each_text(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let Some(values) = &self.values else { return Ok(()) };
        let place = |row| format!("{}: row {}", self.name, self.rows_before + row as u64 + 1);
        let nulls = values.logical_nulls();
        let mut rows =
            (0..values.len()).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
        let mut text = Vec::new();
        if self.key_type == KeyType::Text {
            let strings = arrow_cast::cast(values, &DataType::LargeBinary)?;
            let strings = strings.as_binary::<i64>();
            // Offsets into lines have 32 bits.
            ensure!(
                strings.value_data().len() <= i32::MAX as usize,
                "{}: {BATCH_ROWS} values from here on are longer than the limit of 2 GiB",
                place(0)
            );
            return rows.try_for_each(|row| {
                let visited = if self.is_uuid {
                    let uuid = Uuid::from_slice(strings.value(row))?;
                    visit(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()).as_bytes())
                } else {
                    visit(strings.value(row))
                };
                visited.with_context(|| place(row))
            });
        }
        let options = FormatOptions::new().with_duration_format(DurationFormat::Pretty);
        let formatter = ArrayFormatter::try_new(values, &options)?;
        rows.try_for_each(|row| {
            text.clear();
            write!(text, "{}", formatter.value(row))?;
            visit(&text).with_context(|| place(row))
        })
    }
}

/// Parquet is read from its end, so a pipe is first copied to a temporary file.
pub fn seekable(mut input: Input) -> Result<File> {
    if input.is_file()? {
        return Ok(input.file.into_inner());
    }
    let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
    io::copy(&mut input, &mut copy).context("cannot copy it to a temporary file")?;
    Ok(copy)
}
