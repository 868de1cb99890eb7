//! Which operators a probe may pass, and which input column its key then is.
//!
//! A probe may move from an operator's output to one of its inputs if dropping input rows with some
//! value removes output rows with that value, and changes no others. Unknown operators stop it.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::{JoinSide, JoinType};
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::buffer::BufferExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::expressions::{CastExpr, Column};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::utils::build_join_schema;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::union::{InterleaveExec, UnionExec};
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};

use super::probe::BloomProbeExec;
use super::{Expr, Plan};

/// Whether the operator gathers or redistributes the rows of all its input's partitions.
pub(super) fn is_exchange(plan: &Plan) -> bool {
    (plan.is::<RepartitionExec>() || plan.is::<CoalescePartitionsExec>()) && plan.fetch().is_none()
}

/// Whether the operator makes values from groups of rows.
pub(super) fn is_grouping(plan: &Plan) -> bool {
    plan.is::<AggregateExec>() || plan.is::<WindowAggExec>() || plan.is::<BoundedWindowAggExec>()
}

pub(super) fn is_union(plan: &Plan) -> bool {
    plan.is::<UnionExec>() || plan.is::<InterleaveExec>()
}

/// The key, rewritten for input number `child` of `plan`, if a probe of it may move there.
pub(super) fn key_below(plan: &Plan, child: usize, key: &Expr) -> Option<Expr> {
    if is_exchange(plan) {
        return Some(Arc::clone(key));
    }
    // A computed key goes no further: it could fail on rows that would never have reached the join.
    let column = column_below(plan, child, column_of(key, &plan.schema())?)?;
    Some(Arc::new(Column::new(plan.children()[child].schema().field(column).name(), column)))
}

fn column_below(plan: &Plan, child: usize, column: usize) -> Option<usize> {
    if plan.fetch().is_some() {
        // Other rows would take the places of the dropped ones.
        return None;
    }
    let input = plan.children()[child].schema();
    if let Some(filter) = plan.downcast_ref::<FilterExec>() {
        Some(projected(filter.projection().as_deref(), column))
    } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        column_of(&projection.expr()[column].expr, &input)
    } else if let Some(aggregate) = plan.downcast_ref::<AggregateExec>() {
        let groups = aggregate.group_expr();
        let plain = !groups.has_grouping_set() && aggregate.limit_options().is_none();
        column_of(&groups.expr().get(column).filter(|_| plain)?.0, &input)
    } else if let Some(windows) = (plan.downcast_ref().map(WindowAggExec::window_expr))
        .or(plan.downcast_ref().map(BoundedWindowAggExec::window_expr))
    {
        let is_key = |key: &Expr| column_of(key, &input) == Some(column);
        windows.iter().all(|window| window.partition_by().iter().any(is_key)).then_some(column)
    } else if let Some(join) = plan.downcast_ref::<HashJoinExec>() {
        let column = projected(join.projection.as_deref(), column);
        column_below_join(plan, join.join_type, &join.on, child, column)
    } else if let Some(join) = plan.downcast_ref::<NestedLoopJoinExec>() {
        let column = projected(join.projection().as_deref(), column);
        column_below_join(plan, *join.join_type(), &[], child, column)
    } else if plan.is::<CrossJoinExec>() {
        column_below_join(plan, JoinType::Inner, &[], child, column)
    } else {
        let keeps_columns = is_union(plan)
            || plan.is::<SortExec>()
            || plan.is::<SortPreservingMergeExec>()
            || plan.is::<CooperativeExec>()
            || plan.is::<BufferExec>()
            || plan.is::<BloomProbeExec>();
        keeps_columns.then_some(column)
    }
}

fn projected(projection: Option<&[usize]>, column: usize) -> usize {
    projection.map_or(column, |projection| projection[column])
}

fn column_below_join(
    join: &Plan,
    join_type: JoinType,
    on: &[(Expr, Expr)],
    child: usize,
    column: usize,
) -> Option<usize> {
    use JoinType::*;
    let schemas = [0, 1].map(|side| join.children()[side].schema());
    let origin = build_join_schema(&schemas[0], &schemas[1], &join_type).1.swap_remove(column);
    // Dropping rows from the other side of an outer, anti or mark join would add or change output.
    let side = match (origin.side, join_type) {
        (JoinSide::Left, Inner | Left | LeftSemi | LeftAnti | LeftMark) => 0,
        (JoinSide::Right, Inner | Right | RightSemi | RightAnti | RightMark) => 1,
        _ => return None,
    };
    if side == child {
        return Some(origin.index);
    }
    // Where every output row has a partner, a key has the same value on both sides.
    let pairs = on.iter().filter(|_| matches!(join_type, Inner | LeftSemi | RightSemi));
    pairs.map(|(left, right)| [left, right]).find_map(|pair| {
        let is_ours = column_of(pair[side], &schemas[side]) == Some(origin.index);
        column_of(pair[child], &schemas[child]).filter(|_| is_ours)
    })
}

/// The column whose values are the same keys as those of `expr`.
pub(super) fn column_of(expr: &Expr, schema: &Schema) -> Option<usize> {
    if let Some(column) = expr.downcast_ref::<Column>() {
        return Some(column.index());
    }
    // A "safe" cast turns what it cannot convert into a null, which is another key.
    let cast = expr.downcast_ref::<CastExpr>().filter(|cast| !cast.cast_options().safe)?;
    let from = cast.expr().data_type(schema).ok()?;
    column_of(cast.expr(), schema).filter(|_| keeps_value(&from, cast.cast_type()))
}

/// Whether a cast that succeeds always gives the value that it was given.
fn keeps_value(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let scale = |number: &DataType| match *number {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Some(scale)
        }
        _ => number.is_integer().then_some(0),
    };
    match (from, to) {
        (Dictionary(_, from), to) => keeps_value(from, to),
        (from, Dictionary(_, to)) => keeps_value(from, to),
        (Float32, Float64) => true,
        _ if from == to || (from.is_string() && to.is_string()) => true,
        _ => scale(from).zip(scale(to)).is_some_and(|(from, to)| from <= to),
    }
}
