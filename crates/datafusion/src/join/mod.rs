//! Bloom filters for hash joins.
//!
//! While planning, [`rule`] finds the joins and [`planner`] gives each a [`build`] node on its build
//! side. [`placement`] walks down the probe side, as far as [`lineage`] allows, to put [`probe`]
//! nodes there. While running, the nodes share a [`filter`], and each probe stream's [`sieve`]
//! decides whether using it pays. [`read_ahead`] runs the same machinery the other way round.

mod build;
mod estimate;
mod filter;
mod lineage;
mod placement;
mod planner;
mod probe;
mod read_ahead;
mod read_ahead_limits;
mod rival;
mod rule;
mod sieve;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::error::{DataFusionError, Result};
use datafusion::physical_plan::metrics::{
    Count, ExecutionPlanMetricsSet, MetricBuilder, MetricCategory, MetricType,
};

pub use rule::BloomJoinRule;

use crate::node::{Expr, Plan};

fn evaluate(keys: &[Expr], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    keys.iter().map(|key| key.evaluate(batch)?.into_array(batch.num_rows())).collect()
}

fn external(error: bloomline_arrow::Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// A filter and its keys as plans show them, such as `#2(a@0, b@1)`.
fn describe(filter_id: usize, keys: &[Expr]) -> String {
    let keys: Vec<_> = keys.iter().map(ToString::to_string).collect();
    format!("#{filter_id}({})", keys.join(", "))
}

/// A count of rows that `EXPLAIN ANALYZE` shows at every level of detail.
fn row_counter(metrics: &ExecutionPlanMetricsSet, name: &'static str, partition: usize) -> Count {
    let builder = MetricBuilder::new(metrics).with_type(MetricType::Summary);
    builder.with_category(MetricCategory::Rows).counter(name, partition)
}
