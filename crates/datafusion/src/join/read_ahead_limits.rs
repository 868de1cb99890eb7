//! Which joins may [read ahead](super::read_ahead), when, and how far.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

use super::estimate::{bounds, certain_rows, largest_table};
use super::lineage::is_grouping;
use super::{Expr, Plan};
use crate::BloomJoinOptions;

/// A build side is large once it has one row for this many in the probe side's largest table.
const LARGE_BUILD: usize = 32;

/// The same where the build side's own filter, which reading ahead spoils, is likely to pay.
const LARGE_BUILD_WITH_FILTER: usize = 8;

/// A probe side is small if it gives at most one row for this many in its largest table.
const SMALL_PROBE: usize = 4;

pub(super) struct ReadAheadLimits {
    /// The build rows after which the probe side is read.
    pub trigger: usize,
    /// The probe rows after which the attempt is given up.
    pub max_rows: usize,
    /// Likewise, the bytes of probe batches.
    pub max_bytes: usize,
}

impl ReadAheadLimits {
    /// The limits, if the join's build side may turn out large and its probe side small.
    pub fn of(join: &HashJoinExec, options: &BloomJoinOptions) -> Option<Self> {
        let (may_drop_build_rows, has_filter) = join.join_type.on_lr_is_preserved();
        let is_legal = may_drop_build_rows && !join.null_aware;
        if !options.read_ahead || !is_legal || join.right.boundedness().is_unbounded() {
            return None;
        }
        // A join may keep its thinned build side for a second run, whose probe rows must be the same.
        if join.right.exists(has_volatile_expression).ok()? {
            return None;
        }
        let floor = options.min_read_ahead_rows;
        let (build_table, probe_table) = (largest_table(&join.left), largest_table(&join.right));
        let large = |share: usize| (probe_table / share).max(floor);
        if probe_table == usize::MAX || build_table < large(LARGE_BUILD) {
            return None;
        }

        // A whole table tends to hold every key that is looked up in it.
        let whole_table = certain_rows(&join.left);
        let spares_groups = join.right.exists(|node| Ok(is_grouping(node))).ok()?;
        let filter_may_pay = has_filter && (whole_table == 0 || spares_groups);
        let trigger = large(if filter_may_pay { LARGE_BUILD_WITH_FILTER } else { LARGE_BUILD });
        let max_rows = large(SMALL_PROBE).min(build_table / 2).min(options.max_build_rows);

        // DataFusion's own dynamic filter may spare the scan most of its files, but only if the
        // build side comes first.
        let may_prune = !join.dynamic_expressions_produced().is_empty()
            && (whole_table == 0 || !spans_probe_keys(join));
        let max_bytes = options.max_read_ahead_bytes;
        match () {
            () if may_prune || certain_rows(&join.right) > max_rows => None,
            () if whole_table >= trigger => Some(Self { trigger: 0, max_rows, max_bytes }),
            () => (trigger <= build_table / 2).then_some(Self { trigger, max_rows, max_bytes }),
        }
    }
}

fn has_volatile_expression(node: &Plan) -> Result<bool> {
    let stop_at_one = &mut |expression: &Expr| {
        Ok(if is_volatile(expression) {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    };
    Ok(node.apply_expressions(stop_at_one)? == TreeNodeRecursion::Stop)
}

/// Whether the build side's keys are known to reach as low and as high as the probe side's.
fn spans_probe_keys(join: &HashJoinExec) -> bool {
    join.on.iter().all(|(build, probe)| {
        let both = bounds(&join.left, build).zip(bounds(&join.right, probe));
        both.is_some_and(|(build, probe)| build.0 <= probe.0 && build.1 >= probe.1)
    })
}
