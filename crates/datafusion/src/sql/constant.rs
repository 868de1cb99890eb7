//! Loads a constant filter once per execution.
//!
//! DataFusion hands a function a fresh copy of a constant argument with every batch, which would
//! then be verified again. For a filter of megabytes, that costs far more than the probes.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bloomline::{BloomFilter, Load};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::utils::take_function_args;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_expr::ScalarFunctionExpr;
use datafusion::physical_expr::scalar_subquery::ScalarSubqueryExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::expressions::Literal;
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr};

use super::contains::{BloomContains, NAME, bytes_of, probe};
use super::failure;
use crate::node::{Expr, Plan, transparent_node_methods};

/// Makes [`bloom_contains`](crate::bloom_contains) load its filter once instead of once a batch,
/// where that is a literal, a parameter or a scalar subquery. [`install`](crate::install) adds it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct BloomConstantRule;

impl PhysicalOptimizerRule for BloomConstantRule {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        plan.transform_up(|plan| {
            Ok(with_loaded_filters(&plan)?.map_or(Transformed::no(plan), Transformed::yes))
        })
        .data()
    }

    fn name(&self) -> &str {
        "BloomConstantRule"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn with_loaded_filters(plan: &Plan) -> Result<Option<Plan>> {
    let mut slots = Vec::new();
    let mut bind = |expr: Expr| expr.transform_up(|expr| Ok(bound(expr, &mut slots))).data();
    let reloading = |slots: Vec<Arc<Slot>>| -> Option<Plan> {
        let (input, metrics) = (Arc::clone(plan.children()[0]), ExecutionPlanMetricsSet::new());
        (!slots.is_empty()).then(|| Arc::new(BloomReloadExec { input, slots, metrics }) as _)
    };
    if let Some(filter) = plan.downcast_ref::<FilterExec>() {
        let predicate = bind(Arc::clone(filter.predicate()))?;
        let Some(input) = reloading(slots) else { return Ok(None) };
        let filter = FilterExecBuilder::from(filter).with_predicate(predicate).with_input(input);
        Ok(Some(Arc::new(filter.build()?)))
    } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        let exprs = projection.projection_expr().clone().try_map_exprs(bind)?;
        let Some(input) = reloading(slots) else { return Ok(None) };
        let projection = ProjectionExec::try_new(exprs.iter().cloned(), input)?;
        // The planner may have given the fields metadata that the expressions do not carry.
        Ok((projection.schema() == plan.schema()).then(|| Arc::new(projection) as _))
    } else {
        Ok(None)
    }
}

fn bound(expr: Expr, slots: &mut Vec<Arc<Slot>>) -> Transformed<Expr> {
    match ScalarFunctionExpr::try_downcast_func::<BloomContains>(&*expr).map(|call| call.args()) {
        Some([filter, column]) if filter.is::<Literal>() || filter.is::<ScalarSubqueryExpr>() => {
            let (args, slot) = ([Arc::clone(filter), Arc::clone(column)], Arc::default());
            slots.push(Arc::clone(&slot));
            Transformed::yes(Arc::new(ContainsConstant { args, slot }))
        }
        _ => Transformed::no(expr),
    }
}

/// A loaded filter. The inner `None` is a null.
#[derive(Debug, Default)]
struct Slot(Mutex<Option<Option<Arc<BloomFilter>>>>);

impl Slot {
    fn lock(&self) -> MutexGuard<'_, Option<Option<Arc<BloomFilter>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
struct ContainsConstant {
    /// The filter and the column.
    args: [Expr; 2],
    slot: Arc<Slot>,
}

impl ContainsConstant {
    fn filter(&self, batch: &RecordBatch) -> Result<Option<Arc<BloomFilter>>> {
        let mut slot = self.slot.lock();
        if slot.is_none() {
            let ColumnarValue::Scalar(value) = self.args[0].evaluate(batch)? else {
                return datafusion::common::internal_err!("{NAME}: the filter is not constant");
            };
            let filter = bytes_of(value)?.as_deref().map(BloomFilter::from_bytes).transpose();
            *slot = Some(filter.map_err(failure(NAME))?.map(Arc::new));
        }
        Ok(slot.clone().flatten())
    }
}

impl PhysicalExpr for ContainsConstant {
    fn data_type(&self, _: &Schema) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn nullable(&self, _: &Schema) -> Result<bool> {
        Ok(true)
    }

    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        let column = self.args[1].evaluate(batch)?.into_array(batch.num_rows())?;
        probe(self.filter(batch)?.as_deref(), &column)
    }

    fn children(&self) -> Vec<&Expr> {
        self.args.iter().collect()
    }

    fn with_new_children(self: Arc<Self>, children: Vec<Expr>) -> Result<Expr> {
        let args = take_function_args(NAME, children)?;
        let slot = if args[0] == Arc::clone(&self.args[0]) { &self.slot } else { &Arc::default() };
        Ok(Arc::new(Self { args, slot: Arc::clone(slot) }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for ContainsConstant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{NAME}({}, {})", self.args[0], self.args[1])
    }
}

impl PartialEq for ContainsConstant {
    fn eq(&self, other: &Self) -> bool {
        self.args == other.args
    }
}

impl Eq for ContainsConstant {}

impl Hash for ContainsConstant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.args.hash(state);
    }
}

/// Empties the slots of the operator above it whenever that starts. A subquery may give another
/// filter in the next execution, and only nodes hear of executions.
#[derive(Clone, Debug)]
struct BloomReloadExec {
    input: Plan,
    slots: Vec<Arc<Slot>>,
    metrics: ExecutionPlanMetricsSet,
}

impl DisplayAs for BloomReloadExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if format == DisplayFormatType::TreeRender { Ok(()) } else { f.write_str(self.name()) }
    }
}

impl ExecutionPlan for BloomReloadExec {
    transparent_node_methods!(keeps_every_row);

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Expr) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        self.slots.iter().for_each(|slot| *slot.lock() = None);
        self.input.execute(partition, context)
    }
}
