//! Filters a build side that turns out large by the keys of a probe side that turns out small.
//!
//! Once the build side has given many rows, it pauses. The probe side is read into memory, up to a
//! limit, and if it ends there its keys make a filter for the rest of the build side.
//!
//! The pause always ends: each probe partition is read by a task of its own, which needs nothing
//! from the join and no consumer, since all probes of this join stop waiting first.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use datafusion::arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::{Count, ExecutionPlanMetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties,
};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};

use super::filter::JoinFilter;
use super::read_ahead_limits::ReadAheadLimits;
use super::{Expr, Plan, row_counter};
use crate::node::transparent_node_methods;

type Batches = BoxStream<'static, Result<RecordBatch>>;

/// What a join's build node and its [`BloomReadAheadExec`] share.
pub(super) struct ReadAhead {
    limits: ReadAheadLimits,
    build_rows: AtomicUsize,
    /// The filters of the build side's keys, and those of the probe side's.
    forward: Vec<Arc<JoinFilter>>,
    reverse: Vec<Arc<JoinFilter>>,
    partitions: Mutex<Vec<Partition>>,
}

enum Partition {
    Unopened,
    Open(Reader),
    Reading(SpawnedTask<Batches>),
    /// With the join, or dropped.
    Gone,
}

impl fmt::Debug for ReadAhead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadAhead").field("trigger", &self.limits.trigger).finish_non_exhaustive()
    }
}

impl ReadAhead {
    pub fn new(
        limits: ReadAheadLimits,
        forward: Vec<Arc<JoinFilter>>,
        reverse: Vec<Arc<JoinFilter>>,
        partitions: usize,
    ) -> Arc<Self> {
        let partitions = Mutex::new((0..partitions).map(|_| Partition::Unopened).collect());
        Arc::new(Self { limits, build_rows: AtomicUsize::new(0), forward, reverse, partitions })
    }

    /// Counts build rows. Past the trigger, it returns only when the probe side has been read.
    pub async fn after_build_rows(&self, rows: usize) {
        if self.build_rows.fetch_add(rows, Relaxed) + rows >= self.limits.trigger && self.start() {
            for filter in &self.reverse {
                filter.settled().await;
            }
        }
    }

    /// Starts to read if all partitions are open and untouched. Says whether all are being read.
    fn start(&self) -> bool {
        let mut partitions = self.lock();
        if partitions.iter().all(|partition| matches!(partition, Partition::Open(_))) {
            self.forward.iter().for_each(|filter| filter.forbid_waiting());
            for partition in partitions.iter_mut() {
                if let Partition::Open(reader) = std::mem::replace(partition, Partition::Gone) {
                    *partition =
                        Partition::Reading(SpawnedTask::spawn(reader.read(self.reverse.clone())));
                }
            }
        }
        partitions.iter().all(|partition| matches!(partition, Partition::Reading(_)))
    }

    fn take(&self, partition: usize) -> Partition {
        let taken = std::mem::replace(&mut self.lock()[partition], Partition::Gone);
        if matches!(taken, Partition::Open(_)) {
            self.reverse.iter().for_each(|filter| filter.switch_off());
        }
        taken
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Partition>> {
        self.partitions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Reader {
    input: SendableRecordBatchStream,
    max_bytes: usize,
    reservation: MemoryReservation,
    rows_read_ahead: Count,
}

impl Reader {
    /// Reads while the filters want more, and returns all the partition's batches, read or not.
    async fn read(self, filters: Vec<Arc<JoinFilter>>) -> Batches {
        let Self { input, max_bytes, reservation, rows_read_ahead } = self;
        let (mut input, mut held) = (input.fuse(), VecDeque::new());
        while filters.iter().any(|filter| filter.is_collecting())
            && let Some(next) = input.next().await
        {
            // An error waits its turn, since the join may never ask for these rows.
            let bytes = next.as_ref().ok().and_then(|batch| {
                rows_read_ahead.add(batch.num_rows());
                let bytes = batch.get_array_memory_size();
                (reservation.size() + bytes <= max_bytes && reservation.try_grow(bytes).is_ok())
                    .then_some(bytes)
            });
            if bytes.is_none() {
                filters.iter().for_each(|filter| filter.switch_off());
            }
            held.push_back((next, bytes.unwrap_or(0)));
        }
        let held = stream::iter(held).map(move |(next, bytes)| {
            reservation.shrink(bytes);
            next
        });
        held.chain(input).boxed()
    }
}

/// The join's claim to one partition. Dropping it drops the partition's stream or task.
struct Claim {
    shared: Arc<ReadAhead>,
    partition: usize,
}

impl Claim {
    async fn batches(self) -> Result<Batches> {
        match self.shared.take(self.partition) {
            Partition::Open(reader) => Ok(reader.input.boxed()),
            Partition::Reading(task) => task
                .join_unwind()
                .await
                .map_err(|error| DataFusionError::ExecutionJoin(error.into())),
            Partition::Unopened | Partition::Gone => unreachable!("a partition has one claim"),
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shared.take(self.partition);
    }
}

/// The node on the join's probe input, above the one that collects the probe side's keys.
#[derive(Clone, Debug)]
pub(super) struct BloomReadAheadExec {
    input: Plan,
    shared: Arc<ReadAhead>,
    metrics: ExecutionPlanMetricsSet,
}

impl BloomReadAheadExec {
    pub fn new(input: Plan, shared: Arc<ReadAhead>) -> Self {
        Self { input, shared, metrics: ExecutionPlanMetricsSet::new() }
    }
}

impl DisplayAs for BloomReadAheadExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if format != DisplayFormatType::TreeRender {
            write!(f, "{}: ", self.name())?;
        }
        write!(f, "after_build_rows={}", self.shared.limits.trigger)
    }
}

impl ExecutionPlan for BloomReadAheadExec {
    transparent_node_methods!(keeps_every_row);

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Expr) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    /// The probes on the build side were reset before this node, and cannot learn of a new filter.
    fn reset_state(self: Arc<Self>) -> Result<Plan> {
        Ok(Arc::clone(&self.input))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let pool = Arc::clone(context.memory_pool());
        let input = self.input.execute(partition, context)?;
        let mut partitions = self.shared.lock();
        // Held batches cannot be given back, so in a limited pool they might starve the join.
        if !matches!(pool.memory_limit(), MemoryLimit::Infinite)
            || partitions.len() != self.input.output_partitioning().partition_count()
        {
            self.shared.reverse.iter().for_each(|filter| filter.switch_off());
            return Ok(input);
        }
        let max_bytes = self.shared.limits.max_bytes / partitions.len();
        let slot = &mut partitions[partition];
        if !matches!(slot, Partition::Unopened) {
            return Ok(input);
        }
        let reservation =
            MemoryConsumer::new(format!("BloomReadAhead[{partition}]")).register(&pool);
        let rows_read_ahead = row_counter(&self.metrics, "rows_read_ahead", partition);
        *slot = Partition::Open(Reader { input, max_bytes, reservation, rows_read_ahead });

        let claim = Claim { shared: Arc::clone(&self.shared), partition };
        let batches = stream::once(claim.batches()).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
