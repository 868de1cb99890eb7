//! Which filters one join gets, and on what terms.

use std::sync::Arc;

use bloomline_arrow::key_type_of;
use datafusion::common::NullEquality;
use datafusion::error::Result;
use datafusion::physical_expr::utils::collect_columns;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::HashJoinExec;

use super::build::{BloomBuildExec, Intake};
use super::estimate::{certain_rows, largest_table};
use super::filter::{JoinFilter, Nulls, Terms, Waiting};
use super::lineage::is_exchange;
use super::placement::{FEW_ROWS, Placement};
use super::read_ahead::{BloomReadAheadExec, ReadAhead};
use super::read_ahead_limits::ReadAheadLimits;
use super::{Expr, Plan};
use crate::BloomJoinOptions;

/// What the operators above a join mean for it.
#[derive(Clone, Copy, Default)]
pub(super) struct Setting {
    /// Each of its partitions is driven by a task of its own.
    pub own_tasks: bool,
    /// A limit may end the query long before the probe side ends.
    pub may_stop_early: bool,
}

pub(super) struct JoinPlanner {
    options: BloomJoinOptions,
    last_id: usize,
}

impl JoinPlanner {
    pub fn new(options: BloomJoinOptions) -> Self {
        Self { options, last_id: 0 }
    }

    /// The join's build and probe sides, with filters.
    pub fn inputs(&mut self, join: &HashJoinExec, setting: Setting) -> Result<[Plan; 2]> {
        let (mut build_side, mut probe_side) = (Arc::clone(&join.left), Arc::clone(&join.right));
        let nulls = match join.null_equality {
            _ if join.null_aware => Nulls::Unknown,
            NullEquality::NullEqualsNull => Nulls::Equal,
            NullEquality::NullEqualsNothing => Nulls::MatchNothing,
        };
        let pairs: Vec<_> = join.on.iter().filter(|pair| is_usable(join, pair)).cloned().collect();
        // `NOT IN` looks at the nulls of all its columns together.
        if pairs.is_empty() || (join.null_aware && pairs.len() < join.on.len()) {
            return Ok([build_side, probe_side]);
        }
        let (_, may_drop_probe_rows) = join.join_type.on_lr_is_preserved();
        let limits = ReadAheadLimits::of(join, &self.options).filter(|_| !setting.may_stop_early);

        let mut forward = Vec::new();
        if may_drop_probe_rows && !builds_on_a_large_table(join) {
            let source = below_exchange(&build_side);
            let partitions = source.output_partitioning().partition_count();
            let waiting = match () {
                () if is_exchange(&build_side) || partitions == 1 => Waiting::Always,
                () if setting.own_tasks => Waiting::IfAllStarted,
                () => Waiting::UntilOneFinishes,
            };
            let terms = Terms { id: 0, nulls, waiting, partitions, is_reverse: false };
            forward = self.place(&pairs, terms, self.options.max_build_rows, &mut probe_side)?;
        }

        let mut read_ahead = None;
        if let Some(limits) = limits {
            let partitions = probe_side.output_partitioning().partition_count();
            let terms =
                Terms { id: 0, nulls, waiting: Waiting::Never, partitions, is_reverse: true };
            let pairs: Vec<_> = pairs.into_iter().map(|(build, probe)| (probe, build)).collect();
            let reverse = self.place(&pairs, terms, limits.max_rows, &mut build_side)?;
            let filters = |all: &[Intake]| all.iter().map(|it| Arc::clone(&it.filter)).collect();
            let shared = ReadAhead::new(limits, filters(&forward), filters(&reverse), partitions);
            probe_side = Arc::new(BloomBuildExec::new(probe_side, reverse, None));
            probe_side = Arc::new(BloomReadAheadExec::new(probe_side, Arc::clone(&shared)));
            read_ahead = Some(shared);
        }

        if !forward.is_empty() || read_ahead.is_some() {
            let source = Arc::clone(below_exchange(&build_side));
            let node: Plan = Arc::new(BloomBuildExec::new(source, forward, read_ahead));
            build_side = match is_exchange(&build_side) {
                true => replace_children_if_necessary(build_side, vec![node])?,
                false => node,
            };
        }
        Ok([build_side, probe_side])
    }

    /// Puts probes of the second keys of `pairs` into `target`, and returns the filters to fill
    /// with the first. Columns that go further alone than together also get filters of their own.
    fn place(
        &mut self,
        pairs: &[(Expr, Expr)],
        terms: Terms,
        max_rows: usize,
        target: &mut Plan,
    ) -> Result<Vec<Intake>> {
        let (mut intakes, mut wanted) = (Vec::new(), vec![pairs]);
        while let Some(pairs) = wanted.pop() {
            self.last_id += 1;
            let filter = JoinFilter::new(Terms { id: self.last_id, ..terms });
            let (keys, probe_keys) = pairs.iter().cloned().unzip();
            let mut placement = Placement::new(&filter, max_rows);
            *target = placement.place(Arc::clone(target), probe_keys)?;
            if placement.columns_go_further && terms.nulls != Nulls::Unknown {
                wanted.extend(pairs.chunks(1).rev());
            }
            intakes.push(Intake { filter, keys });
        }
        Ok(intakes)
    }
}

/// Whether the build side is a whole table, and not much smaller than the probe side's. It then
/// tends to hold every key that is looked up, and a filter that drops nothing would cost up to 10%.
fn builds_on_a_large_table(join: &HashJoinExec) -> bool {
    const MUCH_SMALLER: usize = 8;
    certain_rows(&join.left) > (largest_table(&join.right) / MUCH_SMALLER).max(FEW_ROWS)
}

/// Where a build side's keys are collected. Below its exchange they are hashed in parallel, and
/// all are in before any join partition sees the end of its build side.
fn below_exchange(build_side: &Plan) -> &Plan {
    if is_exchange(build_side) { build_side.children()[0] } else { build_side }
}

/// Whether a pair of join keys can be part of a filter's key.
fn is_usable(join: &HashJoinExec, (build, probe): &(Expr, Expr)) -> bool {
    let key_type = |key: &Expr, side: &Plan| {
        let repeatable = !is_volatile(key) && !collect_columns(key).is_empty();
        key_type_of(&key.data_type(&side.schema()).ok()?).ok()?.filter(|_| repeatable)
    };
    key_type(build, &join.left).is_some_and(|ours| Some(ours) == key_type(probe, &join.right))
}
