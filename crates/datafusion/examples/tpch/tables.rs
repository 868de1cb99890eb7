//! Generates tables, and registers them in memory or as Parquet files.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchReader};
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::Compression;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use tpchgen::generators::*;
use tpchgen_arrow::*;

pub const BATCH_ROWS: usize = 8192;

/// A table's name, and what generates its rows.
pub type Table = (&'static str, Box<dyn FnOnce() -> Rows + Send>);
pub type Rows = Box<dyn RecordBatchReader + Send>;

pub fn tpch(scale: f64) -> Vec<Table> {
    macro_rules! tables {
        ($($name:literal: $arrow:ident($generator:ident),)+) => {
            vec![$((
                $name,
                Box::new(move || -> Rows {
                    Box::new($arrow::new($generator::new(scale, 1, 1)).with_batch_size(BATCH_ROWS))
                }),
            )),+]
        };
    }
    tables! {
        "region": RegionArrow(RegionGenerator),
        "nation": NationArrow(NationGenerator),
        "supplier": SupplierArrow(SupplierGenerator),
        "customer": CustomerArrow(CustomerGenerator),
        "part": PartArrow(PartGenerator),
        "partsupp": PartSuppArrow(PartSuppGenerator),
        "orders": OrderArrow(OrderGenerator),
        "lineitem": LineItemArrow(LineItemGenerator),
    }
}

/// Deals the batches out to the context's partitions.
pub fn register_in_memory(context: &SessionContext, (name, generate): Table) -> Result<()> {
    let rows = generate();
    let schema = rows.schema();
    let batches: Vec<RecordBatch> = rows.collect::<Result<_, _>>()?;
    let count = context.copied_config().target_partitions().min(batches.len());
    let partition = |first| batches.iter().skip(first).step_by(count).cloned().collect();
    let table = MemTable::try_new(schema, (0..count).map(partition).collect())?;
    context.register_table(name, Arc::new(table)).map(drop)
}

/// Writes the table with Snappy and the writer's other defaults, unless `folder` already has it.
pub async fn register_as_parquet(
    context: &SessionContext,
    (name, generate): Table,
    folder: &Path,
) -> Result<()> {
    let path = folder.join(format!("{name}.parquet"));
    if !path.exists() {
        fs::create_dir_all(folder)?;
        let rows = generate();
        let unfinished = path.with_extension("unfinished");
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut writer =
            ArrowWriter::try_new(File::create(&unfinished)?, rows.schema(), Some(properties))?;
        for batch in rows {
            writer.write(&batch?)?;
        }
        writer.close()?;
        fs::rename(unfinished, &path)?;
    }
    context.register_parquet(name, path.to_string_lossy(), ParquetReadOptions::default()).await
}
