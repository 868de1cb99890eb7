//! Which row groups of a Parquet file may hold some values, by the file's own Bloom filters.
//!
//! ```
//! # use std::sync::Arc;
//! use arrow_array::{Int64Array, RecordBatch};
//! use bloomline_arrow::parquet::ColumnProbe;
//! use parquet::file::metadata::ParquetMetaDataReader;
//! # use parquet::{arrow::ArrowWriter, file::properties::WriterProperties};
//!
//! # let ids = Arc::new(Int64Array::from_iter_values(0..300)) as _;
//! # let batch = RecordBatch::try_from_iter([("id", ids)])?;
//! # let options = WriterProperties::builder().set_bloom_filter_fpp(1e-4);
//! # let options = options.set_max_row_group_row_count(Some(100)).build();
//! # let mut writer = ArrowWriter::try_new(tempfile::tempfile()?, batch.schema(), Some(options))?;
//! # writer.write(&batch)?;
//! # let file = writer.into_inner()?;
//! // `file` holds the numbers from 0 to 299, a hundred in each row group.
//! let metadata = ParquetMetaDataReader::new().parse_and_finish(&file)?;
//! let mut probe = ColumnProbe::new(metadata.file_metadata(), 0)?;
//! probe.push(&Int64Array::from(vec![250, 7, -1]))?;
//!
//! let found = probe.row_groups(&file, &metadata)?;
//! assert!(found.of_value(0).eq([2]));
//! assert!(found.of_any_value().eq([0, 2]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod column;
mod read;

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::DataType;
use bloomline::{ParquetFilter, ParquetHash};
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::file::reader::ChunkReader;

use crate::Error;
use column::Column;
pub use read::read_filter;

/// Values to look for in one column, hashed once for all row groups.
///
/// Values are converted to what the column stores, so integer widths, decimal scales, time units and
/// array layouts need not match the file's. A null matches nothing.
#[derive(Clone, Debug)]
pub struct ColumnProbe {
    index: usize,
    column: Column,
    forms: Forms,
}

/// The ways in which writers may have hashed each value.
#[derive(Clone, Debug, Default)]
struct Forms {
    hashes: Vec<ParquetHash>,
    /// For each hash, the index of its value.
    owners: Vec<usize>,
    /// The values that no filter can rule out.
    undecidable: Vec<usize>,
    is_valid: Vec<bool>,
}

impl ColumnProbe {
    /// A probe, with no values yet, for the leaf column that has this index in the file's schema.
    pub fn new(file: &FileMetaData, column: usize) -> Result<Self, Error> {
        Ok(Self { index: column, column: Column::new(file, column)?, forms: Forms::default() })
    }

    /// The type of the column's values, in the unit and at the scale that the file stores.
    pub fn data_type(&self) -> &DataType {
        self.column.data_type()
    }

    /// Adds values after those already there.
    ///
    /// # Errors
    /// If no value of their type can equal one of the column's, as text cannot equal a number.
    pub fn push(&mut self, values: &dyn Array) -> Result<(), Error> {
        self.column.hash(values, &mut self.forms)
    }

    /// Reads the column's filter in each row group, one at a time, and probes it.
    ///
    /// # Errors
    /// If a filter cannot be read. The error names its row group.
    pub fn row_groups(
        &self,
        file: &impl ChunkReader,
        metadata: &ParquetMetaData,
    ) -> Result<RowGroups, Error> {
        let mut found = RowGroups { matches: Vec::new(), unfiltered: Vec::new() };
        for (row_group, group) in metadata.row_groups().iter().enumerate() {
            let chunk = group.columns().get(self.index).ok_or(Error::NoSuchColumn(self.index))?;
            let filter = read_filter(file, chunk)
                .map_err(|cause| Error::RowGroup { row_group, cause: cause.into() })?;
            found.unfiltered.extend(filter.is_none().then_some(row_group));
            found.matches.push(match filter {
                Some(filter) => self.matches(&filter),
                None => self.forms.is_valid.iter().copied().collect(),
            });
        }
        Ok(found)
    }

    /// For each value, whether one of the column's filters may hold it. Use this where you fetch
    /// the filters yourself, as from an object store.
    pub fn matches(&self, filter: &ParquetFilter<impl AsRef<[u8]>>) -> BooleanBuffer {
        let Forms { hashes, owners, undecidable, is_valid } = &self.forms;
        let mut hits = Vec::new();
        filter.select(hashes, &mut hits);
        let mut matches = BooleanBufferBuilder::new(is_valid.len());
        matches.append_n(is_valid.len(), false);
        let found = hits.iter().map(|&hit| &owners[hit as usize]);
        found.chain(undecidable).for_each(|&value| matches.set_bit(value, true));
        matches.finish()
    }
}

/// Which row groups may hold which values. Both are counted from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowGroups {
    matches: Vec<BooleanBuffer>,
    unfiltered: Vec<usize>,
}

impl RowGroups {
    /// The row groups that may hold one value, in order.
    ///
    /// # Panics
    /// If there is no such value.
    pub fn of_value(&self, value: usize) -> impl Iterator<Item = usize> {
        (0..self.matches.len()).filter(move |&group| self.matches[group].value(value))
    }

    /// The row groups that a scan for all the values must read, in order.
    pub fn of_any_value(&self) -> impl Iterator<Item = usize> {
        (0..self.matches.len()).filter(|&group| self.matches[group].count_set_bits() > 0)
    }

    /// For each value, whether one row group may hold it.
    ///
    /// # Panics
    /// If there is no such row group.
    pub fn values_in(&self, row_group: usize) -> &BooleanBuffer {
        &self.matches[row_group]
    }

    /// The row groups that have no filter for the column, and so may hold anything.
    pub fn unfiltered(&self) -> &[usize] {
        &self.unfiltered
    }
}
