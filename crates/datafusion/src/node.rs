//! What this crate's plan nodes have in common.

use std::sync::Arc;

use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};

pub(crate) type Plan = Arc<dyn ExecutionPlan>;
pub(crate) type Expr = Arc<dyn PhysicalExpr>;

/// The methods of `ExecutionPlan` for a node that keeps the schema, order and partitioning of its
/// field `input`, and has a field `metrics`. With `keeps_every_row`, it has the input's statistics too.
macro_rules! transparent_node_methods {
    (keeps_every_row) => {
        transparent_node_methods!();

        fn statistics_from_inputs(
            &self,
            inputs: &[Arc<datafusion::common::Statistics>],
            _: &datafusion::physical_plan::statistics::StatisticsArgs,
        ) -> Result<Arc<datafusion::common::Statistics>> {
            Ok(Arc::clone(&inputs[0]))
        }
    };
    () => {
        fn name(&self) -> &str {
            Self::static_name()
        }

        fn properties(&self) -> &Arc<datafusion::physical_plan::PlanProperties> {
            self.input.properties()
        }

        fn children(&self) -> Vec<&Plan> {
            vec![&self.input]
        }

        fn with_new_children(self: Arc<Self>, children: Vec<Plan>) -> Result<Plan> {
            let [input] = datafusion::common::utils::take_function_args(self.name(), children)?;
            Ok(Arc::new(Self { input, metrics: Default::default(), ..Self::clone(&self) }))
        }

        fn maintains_input_order(&self) -> Vec<bool> {
            vec![true]
        }

        fn benefits_from_input_partitioning(&self) -> Vec<bool> {
            vec![false]
        }

        fn child_stats_requests(
            &self,
            partition: Option<usize>,
        ) -> Vec<datafusion::physical_plan::statistics::ChildStats> {
            vec![datafusion::physical_plan::statistics::ChildStats::At(partition)]
        }

        fn metrics(&self) -> Option<datafusion::physical_plan::metrics::MetricsSet> {
            Some(self.metrics.clone_inner())
        }
    };
}

pub(crate) use transparent_node_methods;
