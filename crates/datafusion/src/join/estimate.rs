//! The little that the rule takes from statistics. Estimates of filters and joins are too often wrong.

use std::sync::Arc;

use datafusion::common::stats::Precision;
use datafusion::common::{ScalarValue, Statistics};
use datafusion::physical_plan::statistics::{StatisticsArgs, StatisticsContext};

use super::lineage::column_of;
use super::{Expr, Plan};

fn statistics(plan: &Plan) -> Option<Arc<Statistics>> {
    StatisticsContext::new().compute(&**plan, &StatisticsArgs::new()).ok()
}

fn rows(plan: &Plan) -> Precision<usize> {
    statistics(plan).map_or(Precision::Absent, |statistics| statistics.num_rows)
}

/// The rows of the largest table that `plan` reads. A table without statistics may have any number.
pub(super) fn largest_table(plan: &Plan) -> usize {
    let largest = plan.children().into_iter().map(largest_table).max();
    largest.unwrap_or_else(|| rows(plan).get_value().copied().unwrap_or(usize::MAX))
}

/// The rows that `plan` is sure to give.
pub(super) fn certain_rows(plan: &Plan) -> usize {
    if let Precision::Exact(rows) = rows(plan) { rows } else { 0 }
}

/// The least and the greatest value that a key may have.
pub(super) fn bounds(plan: &Plan, key: &Expr) -> Option<(ScalarValue, ScalarValue)> {
    let column = &statistics(plan)?.column_statistics[column_of(key, &plan.schema())?];
    Some((column.min_value.get_value()?.clone(), column.max_value.get_value()?.clone()))
}
