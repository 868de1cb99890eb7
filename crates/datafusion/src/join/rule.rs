//! The optimizer rule, which walks the plan for hash joins.

use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;

use super::Plan;
use super::build::BloomBuildExec;
use super::planner::{JoinPlanner, Setting};
use super::probe::BloomProbeExec;
use super::read_ahead::BloomReadAheadExec;
use crate::BloomJoinOptions;

/// Gives each hash join a Bloom filter of its build side's keys, which drops probe rows as early
/// as it legally can. It must be the last rule that moves or removes operators.
///
/// [`install`](crate::install) adds it to a context. To build the state yourself:
///
/// ```
/// use std::sync::Arc;
/// use bloomline_datafusion::{BloomJoinRule, BloomJoinOptions};
/// use datafusion::execution::SessionStateBuilder;
/// use datafusion::prelude::SessionConfig;
///
/// let state = SessionStateBuilder::new_with_default_features()
///     .with_config(SessionConfig::new().with_option_extension(BloomJoinOptions::default()))
///     .with_physical_optimizer_rule(Arc::new(BloomJoinRule::default()))
///     .build();
/// assert_eq!(state.physical_optimizers().last().unwrap().name(), "BloomJoinRule");
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct BloomJoinRule;

impl BloomJoinRule {
    pub(crate) const NAME: &str = "BloomJoinRule";
}

impl PhysicalOptimizerRule for BloomJoinRule {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let options = config.extensions.get::<BloomJoinOptions>().cloned().unwrap_or_default();
        if !options.enabled || plan.exists(|node| Ok(node.is::<BloomBuildExec>()))? {
            return Ok(plan);
        }
        visit(&mut JoinPlanner::new(options), plan, Setting::default())
    }

    fn name(&self) -> &str {
        Self::NAME
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Gives every join in `plan` its filters, from the top.
fn visit(planner: &mut JoinPlanner, plan: Plan, mut setting: Setting) -> Result<Plan> {
    setting.may_stop_early |= plan.fetch().is_some();
    let children = match plan.downcast_ref::<HashJoinExec>() {
        Some(join) => planner.inputs(join, setting)?.into(),
        None => plan.children().into_iter().cloned().collect::<Vec<_>>(),
    };
    let spawns = plan.is::<RepartitionExec>() || plan.is::<CoalescePartitionsExec>();
    let children = children.into_iter().enumerate().map(|(index, child)| {
        let below = Setting {
            own_tasks: spawns || (setting.own_tasks && reads_own_partition(&plan, index)),
            may_stop_early: setting.may_stop_early && !reads_to_the_end(&plan, index),
        };
        visit(planner, child, below)
    });
    let children = children.collect::<Result<_>>()?;
    replace_children_if_necessary(plan, children)
}

/// Whether `plan` usually needs all of this input before it gives its first row.
fn reads_to_the_end(plan: &Plan, child: usize) -> bool {
    plan.is::<SortExec>() || plan.is::<AggregateExec>() || (plan.is::<HashJoinExec>() && child == 0)
}

/// Whether each partition of `plan` reads only the same partition of this input, on its own task.
fn reads_own_partition(plan: &Plan, child: usize) -> bool {
    if let Some(join) = plan.downcast_ref::<HashJoinExec>() {
        return child == 1 || join.mode == PartitionMode::Partitioned;
    }
    plan.is::<ProjectionExec>()
        || plan.is::<FilterExec>()
        || plan.is::<AggregateExec>()
        || plan.is::<SortExec>()
        || plan.is::<BloomBuildExec>()
        || plan.is::<BloomProbeExec>()
        || plan.is::<BloomReadAheadExec>()
}
