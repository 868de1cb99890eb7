//! The predicate of a `FilterExec` just above a probe.
//!
//! Whichever of the two runs first sees every row and copies those that it keeps. So the probe
//! goes first only if it keeps fewer, give or take what the predicate costs to evaluate.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::filter::FilterExec;

use super::{Expr, evaluate};

/// Testing one column of all rows costs about as much as copying this share of the rows.
const FIXED_WIDTH_COST: f64 = 0.02;
const VARIABLE_WIDTH_COST: f64 = 0.1;

const SAMPLE_ROWS: usize = 1024;
const BATCHES_PER_SAMPLE: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Rival {
    predicate: Expr,
    cost: f64,
    /// The share of the last sample that the predicate kept.
    kept: f64,
    comparisons: usize,
}

impl Rival {
    /// A volatile predicate must not be tried out, and so is no rival.
    pub fn new(filter: &FilterExec) -> Option<Self> {
        let (predicate, schema) = (Arc::clone(filter.predicate()), filter.input().schema());
        let cost = collect_columns(&predicate).into_iter().map(|column| {
            let is_fixed = schema.field(column.index()).data_type().is_primitive();
            if is_fixed { FIXED_WIDTH_COST } else { VARIABLE_WIDTH_COST }
        });
        let cost = cost.sum();
        (!is_volatile(&predicate)).then_some(Self { predicate, cost, kept: 1.0, comparisons: 0 })
    }

    /// Whether the predicate should run before a probe that keeps this share of `batch`.
    pub fn beats(&mut self, probe_kept: f64, batch: &RecordBatch) -> bool {
        if probe_kept <= self.cost {
            return false;
        }
        if self.comparisons.is_multiple_of(BATCHES_PER_SAMPLE) {
            // The `FilterExec` reports any error that matters.
            self.kept = self.share_kept(batch).unwrap_or(1.0);
        }
        self.comparisons += 1;
        self.kept + self.cost < probe_kept
    }

    fn share_kept(&self, batch: &RecordBatch) -> Option<f64> {
        let sample = batch.slice(0, batch.num_rows().min(SAMPLE_ROWS));
        let passing = evaluate(std::slice::from_ref(&self.predicate), &sample).ok()?;
        Some(passing[0].as_boolean_opt()?.true_count() as f64 / sample.num_rows() as f64)
    }
}
