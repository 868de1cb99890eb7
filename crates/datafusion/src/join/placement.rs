//! Puts a filter's probes as far down a join's probe side as they may go.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::filter::FilterExec;

use super::estimate::largest_table;
use super::filter::JoinFilter;
use super::lineage::{is_grouping, is_union, key_below};
use super::probe::BloomProbeExec;
use super::rival::Rival;
use super::sieve::Probe;
use super::{Expr, Plan};

/// The share of rows that a probe may keep and still pay for copying them, where a dropped row
/// saves an exchange, another join or an aggregate.
const MAX_KEPT: f64 = 0.7;

/// The same, where it saves only the join's own lookup.
const MAX_KEPT_AT_JOIN: f64 = 0.15;

/// The same just below a `FilterExec`, which copies its rows once more.
const MAX_KEPT_AT_PREDICATE: f64 = 0.3;

/// A filter is built from at most one row for this many in the table that it is to thin out.
const MIN_PROBE_ROWS_PER_BUILD_ROW: usize = 2;

/// A filter of this many rows costs too little to weigh.
pub(super) const FEW_ROWS: usize = 1024;

pub(super) struct Placement<'a> {
    filter: &'a Arc<JoinFilter>,
    max_build_rows: usize,
    /// Whether some of the key's columns could have gone where the whole key could not.
    pub columns_go_further: bool,
}

/// What lies between the join and the place that a probe has reached.
#[derive(Clone)]
struct Path {
    max_kept: f64,
    rival: Option<Rival>,
    has_grouping: bool,
}

impl Path {
    fn through(&self, plan: &Plan) -> Self {
        if let Some(filter) = plan.downcast_ref::<FilterExec>() {
            Self { max_kept: MAX_KEPT_AT_PREDICATE, rival: Rival::new(filter), ..*self }
        } else if plan.is::<BloomProbeExec>() {
            self.clone()
        } else {
            let has_grouping = self.has_grouping || is_grouping(plan);
            Self { max_kept: MAX_KEPT, rival: None, has_grouping }
        }
    }
}

impl<'a> Placement<'a> {
    pub fn new(filter: &'a Arc<JoinFilter>, max_build_rows: usize) -> Self {
        Self { filter, max_build_rows, columns_go_further: false }
    }

    pub fn place(&mut self, probe_side: Plan, keys: Vec<Expr>) -> Result<Plan> {
        let path = Path { max_kept: MAX_KEPT_AT_JOIN, rival: None, has_grouping: false };
        self.descend(probe_side, keys, path)
    }

    fn descend(&mut self, plan: Plan, keys: Vec<Expr>, path: Path) -> Result<Plan> {
        let children = plan.children();
        // A group may have rows in several inputs of a union, whose probes would not agree.
        let is_closed = path.has_grouping && is_union(&plan);
        let routes: Vec<_> = (0..children.len())
            .map(|child| self.keys_below(&plan, child, &keys).filter(|_| !is_closed))
            .collect();
        if routes.iter().all(Option::is_none) {
            return Ok(self.attach(plan, keys, path));
        }

        let below = path.through(&plan);
        let children = children.into_iter().cloned().zip(routes).map(|(child, keys)| match keys {
            Some(keys) => self.descend(child, keys, below.clone()),
            None => Ok(child),
        });
        let children = children.collect::<Result<Vec<_>>>()?;

        if let (Some(node), Some(lower)) =
            (plan.downcast_ref::<BloomProbeExec>(), children[0].downcast_ref::<BloomProbeExec>())
        {
            return Ok(node.merged_with(lower));
        }
        let plan = replace_children_if_necessary(Arc::clone(&plan), children)?;
        // A filter that keeps too much to run before the predicate may still pay after it.
        Ok(match plan.is::<FilterExec>() {
            true => self.attach(plan, keys, path),
            false => plan,
        })
    }

    fn keys_below(&mut self, plan: &Plan, child: usize, keys: &[Expr]) -> Option<Vec<Expr>> {
        let below: Vec<_> = keys.iter().filter_map(|key| key_below(plan, child, key)).collect();
        self.columns_go_further |= !below.is_empty() && below.len() < keys.len();
        (below.len() == keys.len()).then_some(below)
    }

    fn attach(&self, plan: Plan, keys: Vec<Expr>, path: Path) -> Plan {
        let worthwhile = (largest_table(&plan) / MIN_PROBE_ROWS_PER_BUILD_ROW).max(FEW_ROWS);
        self.filter.allow_rows(worthwhile.min(self.max_build_rows));
        let probe = Probe {
            filter: Arc::clone(self.filter),
            keys,
            max_kept: path.max_kept,
            rival: path.rival,
            verdict: path.has_grouping.then(Arc::default),
        };
        BloomProbeExec::attach(plan, probe)
    }
}
