//! The crate's error type.

use arrow_schema::{ArrowError, DataType};
use bloomline::KeyType;

/// Why arrays could not be used as keys.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Values of this type cannot be keys.
    #[error("values of type {0} cannot be the keys of a filter")]
    UnsupportedType(DataType),
    /// No columns were given.
    #[error("a key needs at least one column")]
    NoColumns,
    /// The columns of one key differ in length.
    #[error("the columns of a key differ in length: {first} rows against {other}")]
    #[non_exhaustive]
    UnequalLengths {
        /// The length of the first column.
        first: usize,
        /// The length of one that differs.
        other: usize,
    },
    /// The filter names a type of key that no value of the array can equal.
    #[error("the filter holds {filter} keys, which cannot be compared with {array} keys")]
    #[non_exhaustive]
    IncompatibleKeys {
        /// What the filter holds.
        filter: KeyType,
        /// What the array holds.
        array: KeyType,
    },
    /// A selection holds 32-bit row numbers, and the array has more rows than those can name.
    #[error("a selection can index fewer than 2^32 rows, and the array has {0}")]
    TooManyRows(usize),
    /// A selection names a row that the array lacks.
    #[error("the selection names row {row}, and the array has {len} rows")]
    #[non_exhaustive]
    NoSuchRow {
        /// The row.
        row: u32,
        /// The length of the array.
        len: usize,
    },
    /// The Parquet file has no leaf column of this index.
    #[cfg(feature = "parquet")]
    #[error("the file has no column number {0}")]
    NoSuchColumn(usize),
    /// A column chunk places its Bloom filter outside the file.
    #[cfg(feature = "parquet")]
    #[error("the Bloom filter's offset or length lies outside the file")]
    FilterOutsideFile,
    /// One row group's Bloom filter could not be read.
    #[cfg(feature = "parquet")]
    #[error("row group {row_group}: {cause}")]
    #[non_exhaustive]
    RowGroup {
        /// Its index.
        row_group: usize,
        /// What went wrong.
        cause: Box<Error>,
    },
    /// A stored filter could not be used.
    #[cfg(feature = "parquet")]
    #[error(transparent)]
    Filter(#[from] bloomline::Error),
    /// The Parquet file could not be read.
    #[cfg(feature = "parquet")]
    #[error(transparent)]
    Parquet(#[from] parquet::errors::ParquetError),
    /// The values could not be converted to the column's type.
    #[cfg(feature = "parquet")]
    #[error(transparent)]
    Cast(#[from] ArrowError),
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}
