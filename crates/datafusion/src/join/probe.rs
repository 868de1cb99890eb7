//! The node that drops rows which cannot find a partner in a join above it.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::compute::BatchCoalescer;
use datafusion::common::Statistics;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, RecordOutput};
use datafusion::physical_plan::statistics::StatisticsArgs;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, apply_expression_roots,
};
use futures::{StreamExt, stream};

use super::sieve::{Probe, Sieve};
use super::{Expr, Plan, describe};
use crate::node::transparent_node_methods;

/// The most input batches whose survivors are gathered into one.
const MAX_GATHERED: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct BloomProbeExec {
    input: Plan,
    probes: Vec<Probe>,
    metrics: ExecutionPlanMetricsSet,
}

impl BloomProbeExec {
    /// Applies a probe to the output of `plan`. All probes of one place share a node, so that
    /// rows are copied once.
    pub fn attach(plan: Plan, probe: Probe) -> Plan {
        probe.filter.add_readers(plan.output_partitioning().partition_count());
        let mut node = plan.downcast_ref::<Self>().cloned().unwrap_or_else(|| Self::bare(plan));
        node.probes.push(probe);
        Arc::new(node)
    }

    /// One node in place of this one and the one below it.
    pub fn merged_with(&self, lower: &Self) -> Plan {
        let probes = [&self.probes[..], &lower.probes].concat();
        Arc::new(Self { probes, ..Self::bare(Arc::clone(&lower.input)) })
    }

    fn bare(input: Plan) -> Self {
        Self { input, probes: Vec::new(), metrics: ExecutionPlanMetricsSet::new() }
    }
}

impl DisplayAs for BloomProbeExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if format != DisplayFormatType::TreeRender {
            write!(f, "{}: ", self.name())?;
        }
        let probes: Vec<_> =
            self.probes.iter().map(|it| describe(it.filter.id(), &it.keys)).collect();
        write!(f, "filters=[{}]", probes.join(", "))
    }
}

impl ExecutionPlan for BloomProbeExec {
    transparent_node_methods!();

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Expr) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(self.probes.iter().flat_map(|probe| &probe.keys), visit)
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::new(Statistics::clone(&inputs[0]).to_inexact()))
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        CardinalityEffect::LowerEqual
    }

    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        let probes = self.probes.iter().map(Probe::successor);
        Ok(probes.fold(Arc::new(Self::bare(Arc::clone(&self.input))), Self::attach))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let batch_size = context.session_config().batch_size();
        let stream = ProbeStream {
            sieve: Sieve::new(&self.probes, &self.metrics, partition),
            // While it drops every row, nothing above gets the chance to yield.
            input: Some(make_cooperative(self.input.execute(partition, context)?)),
            survivors: BatchCoalescer::new(self.schema(), batch_size)
                .with_biggest_coalesce_batch_size(Some(batch_size / 2)),
            batches_read: 0,
            baseline: BaselineMetrics::new(&self.metrics, partition),
        };
        let batches = stream::try_unfold(Box::new(stream), |mut stream| async move {
            Ok(stream.next().await?.map(|batch| (batch, stream)))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.fuse())))
    }
}

struct ProbeStream {
    sieve: Sieve,
    /// Absent once it has ended.
    input: Option<SendableRecordBatchStream>,
    survivors: BatchCoalescer,
    batches_read: usize,
    baseline: BaselineMetrics,
}

impl ProbeStream {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        if self.batches_read == 0 {
            self.sieve.wait().await;
        }
        loop {
            if let Some(batch) = self.survivors.next_completed_batch() {
                return Ok(Some(batch.record_output(&self.baseline)));
            }
            let Some(input) = &mut self.input else { return Ok(None) };
            match input.next().await.transpose()? {
                Some(batch) => self.sift(batch)?,
                None => {
                    self.input = None;
                    self.survivors.finish_buffered_batch()?;
                }
            }
        }
    }

    fn sift(&mut self, batch: RecordBatch) -> Result<()> {
        let _timer = self.baseline.elapsed_compute().timer();
        match self.sieve.sift(&batch)? {
            Some(rows) => {
                self.survivors.push_batch_with_indices(batch, &UInt32Array::from(rows))?
            }
            None => {
                // Untouched batches go on as they are, however small.
                self.survivors.finish_buffered_batch()?;
                let usual = self.survivors.biggest_coalesce_batch_size();
                self.survivors.set_biggest_coalesce_batch_size(Some(0));
                self.survivors.push_batch(batch)?;
                self.survivors.set_biggest_coalesce_batch_size(usual);
            }
        }
        // Holding rare survivors back until they fill a batch would make a `LIMIT` read on.
        self.batches_read += 1;
        if self.batches_read.is_power_of_two() || self.batches_read.is_multiple_of(MAX_GATHERED) {
            self.survivors.finish_buffered_batch()?;
        }
        Ok(())
    }
}
