//! Finding row groups by a Parquet file's own filters.

mod damage;
mod other_writers;
mod types;

use arrow_array::{Array, ArrayRef, RecordBatch};
use bloomline_arrow::Error;
use bloomline_arrow::parquet::{ColumnProbe, RowGroups};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

struct File {
    bytes: Bytes,
    metadata: ParquetMetaData,
}

/// Filters so roomy that they never err here.
fn properties() -> WriterPropertiesBuilder {
    WriterProperties::builder().set_bloom_filter_fpp(1e-12).set_bloom_filter_max_ndv(100)
}

impl File {
    fn new(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { metadata: ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap(), bytes }
    }

    /// One column, with each value in a row group of its own.
    fn of(values: &ArrayRef) -> Self {
        Self::written_with(values, properties())
    }

    fn written_with(values: &ArrayRef, properties: WriterPropertiesBuilder) -> Self {
        let batch = RecordBatch::try_from_iter([("values", values.clone())]).unwrap();
        let properties = properties.set_max_row_group_row_count(Some(1)).build();
        let mut writer =
            ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        Self::new(writer.into_inner().unwrap())
    }

    fn search(&self, column: usize, values: &dyn Array) -> Result<RowGroups, Error> {
        let mut probe = ColumnProbe::new(self.metadata.file_metadata(), column)?;
        probe.push(values)?;
        probe.row_groups(&self.bytes, &self.metadata)
    }

    /// Each value's row groups in the first column.
    fn groups(&self, values: &dyn Array) -> Vec<Vec<usize>> {
        let found = self.search(0, values).unwrap();
        (0..values.len()).map(|value| found.of_value(value).collect()).collect()
    }
}
