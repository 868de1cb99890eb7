//! The node that passes a join's build rows on, and collects their keys.

use std::fmt;
use std::sync::Arc;

use bloomline::Filter;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::{
    BaselineMetrics, Count, ExecutionPlanMetricsSet, MetricBuilder, MetricType, RecordOutput,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, apply_expression_roots,
};
use futures::{StreamExt, stream};

use super::filter::{Collector, JoinFilter};
use super::read_ahead::ReadAhead;
use super::{Expr, Plan, describe, evaluate};
use crate::node::transparent_node_methods;

/// A filter, and the keys that fill it.
#[derive(Clone, Debug)]
pub(super) struct Intake {
    pub filter: Arc<JoinFilter>,
    pub keys: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub(super) struct BloomBuildExec {
    input: Plan,
    intakes: Vec<Intake>,
    read_ahead: Option<Arc<ReadAhead>>,
    metrics: ExecutionPlanMetricsSet,
}

impl BloomBuildExec {
    pub fn new(input: Plan, intakes: Vec<Intake>, read_ahead: Option<Arc<ReadAhead>>) -> Self {
        Self { input, intakes, read_ahead, metrics: ExecutionPlanMetricsSet::new() }
    }
}

impl DisplayAs for BloomBuildExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if format != DisplayFormatType::TreeRender {
            write!(f, "{}: ", self.name())?;
        }
        let filters: Vec<_> =
            self.intakes.iter().map(|it| describe(it.filter.id(), &it.keys)).collect();
        write!(f, "filters=[{}]", filters.join(", "))
    }
}

impl ExecutionPlan for BloomBuildExec {
    transparent_node_methods!(keeps_every_row);

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Expr) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(self.intakes.iter().flat_map(|intake| &intake.keys), visit)
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        let renew = |old: &Intake| Intake { filter: old.filter.renew(), keys: old.keys.clone() };
        let intakes = self.intakes.iter().map(renew).collect();
        Ok(Arc::new(Self::new(Arc::clone(&self.input), intakes, None)))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let collector = |intake: &Intake| {
            intake.filter.require_partitions(self.input.output_partitioning().partition_count());
            (intake.filter.collector(partition, context.memory_pool()), intake.keys.clone())
        };
        let filter_bytes = MetricBuilder::new(&self.metrics).with_type(MetricType::Summary);
        let stream = BuildStream {
            collectors: self.intakes.iter().map(collector).collect(),
            input: self.input.execute(partition, context)?,
            read_ahead: self.read_ahead.clone(),
            last_rows: None,
            baseline: BaselineMetrics::new(&self.metrics, partition),
            filter_bytes: filter_bytes.counter("filter_bytes", partition),
        };
        let batches = stream::try_unfold(Box::new(stream), |mut stream| async move {
            Ok(stream.next().await?.map(|batch| (batch, stream)))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.fuse())))
    }
}

/// An error drops the stream, and with it the collectors, which switch their filters off.
struct BuildStream {
    collectors: Vec<(Collector, Vec<Expr>)>,
    input: SendableRecordBatchStream,
    read_ahead: Option<Arc<ReadAhead>>,
    /// The rows of the last batch. Absent before the first.
    last_rows: Option<usize>,
    baseline: BaselineMetrics,
    filter_bytes: Count,
}

impl BuildStream {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        if self.last_rows.is_none() {
            self.collectors.iter().for_each(|(collector, _)| collector.start());
        }
        if let Some(read_ahead) = &self.read_ahead {
            read_ahead.after_build_rows(self.last_rows.unwrap_or(0)).await;
        }
        let next = self.input.next().await.transpose()?;

        let _timer = self.baseline.elapsed_compute().timer();
        let collectors = self.collectors.iter_mut().filter(|(it, _)| it.is_collecting());
        let Some(batch) = next else {
            for complete in collectors.filter_map(|(collector, _)| collector.finish()) {
                self.filter_bytes.add(complete.bloom.size_in_bytes());
            }
            return Ok(None);
        };
        for (collector, keys) in collectors {
            // The join evaluates the same keys, and reports their errors.
            if evaluate(keys, &batch).and_then(|columns| collector.add(&columns)).is_err() {
                collector.give_up();
            }
        }
        self.last_rows = Some(batch.num_rows());
        Ok(Some(batch.record_output(&self.baseline)))
    }
}
