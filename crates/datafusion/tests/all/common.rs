//! Runs a query in stock DataFusion and with the rule.

use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::error::Result;
use datafusion::physical_plan::{ExecutionPlan, collect, displayable};
use datafusion::prelude::{SessionConfig, SessionContext};

pub type Plan = Arc<dyn ExecutionPlan>;

pub fn config(partitions: usize) -> SessionConfig {
    SessionConfig::new().with_target_partitions(partitions).with_batch_size(256)
}

/// Makes every join repartition its inputs, as it would for large tables.
pub fn partitioned(config: SessionConfig) -> SessionConfig {
    config
        .set_usize("datafusion.optimizer.hash_join_single_partition_threshold", 0)
        .set_usize("datafusion.optimizer.hash_join_single_partition_threshold_rows", 0)
}

/// Makes the left table of every join its build side.
pub fn in_written_order(config: SessionConfig) -> SessionConfig {
    config.set_bool("datafusion.optimizer.join_reordering", false)
}

/// Two contexts that share their tables.
pub struct Engines {
    pub stock: SessionContext,
    pub bloom: SessionContext,
}

impl Engines {
    pub fn new(config: SessionConfig) -> Self {
        Self::from(SessionContext::new_with_config(config))
    }

    pub fn from(stock: SessionContext) -> Self {
        let bloom = SessionContext::new_with_state(stock.state());
        bloomline_datafusion::install(&bloom);
        Self { stock, bloom }
    }

    /// Runs statements with the rule.
    pub async fn execute(&self, statements: &str) {
        for statement in statements.split(';') {
            self.bloom.sql(statement).await.unwrap().collect().await.unwrap();
        }
    }

    /// Checks that both give the same rows, and returns the plan that ran with the rule.
    pub async fn agree(&self, query: &str) -> Plan {
        let expected =
            run(&self.stock, query).await.unwrap_or_else(|error| panic!("{query}: {error}"));
        self.gives(query, &expected.0).await
    }

    pub async fn gives(&self, query: &str, expected: &[String]) -> Plan {
        let (rows, plan) =
            run(&self.bloom, query).await.unwrap_or_else(|error| panic!("{query}: {error}"));
        assert!(
            rows == expected,
            "{} rows for {}: {query}\n{}",
            rows.len(),
            expected.len(),
            text(&plan)
        );
        plan
    }
}

pub async fn plan(context: &SessionContext, query: &str) -> Result<Plan> {
    context.sql(query).await?.create_physical_plan().await
}

/// The query's sorted rows, and its plan.
pub async fn run(context: &SessionContext, query: &str) -> Result<(Vec<String>, Plan)> {
    let plan = plan(context, query).await?;
    let batches = without_deadlock(collect(Arc::clone(&plan), context.task_ctx())).await?;
    Ok((sorted_rows(&batches), plan))
}

pub async fn without_deadlock<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(300), work).await.expect("deadlock")
}

pub fn sorted_rows(batches: &[RecordBatch]) -> Vec<String> {
    let row = |batch: &RecordBatch, row| {
        let cells = batch.columns().iter().map(|column| match column.is_null(row) {
            true => "NULL".to_owned(),
            false => array_value_to_string(column, row).unwrap(),
        });
        cells.collect::<Vec<_>>().join("|")
    };
    let rows = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |at| row(batch, at)));
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

pub fn text(plan: &Plan) -> String {
    displayable(&**plan).indent(false).to_string()
}

/// The sum of a metric over the whole plan.
pub fn total(plan: &Plan, metric: &str) -> usize {
    let own = plan.metrics().and_then(|metrics| metrics.sum_by_name(metric));
    let below = plan.children().into_iter().map(|child| total(child, metric));
    own.map_or(0, |value| value.as_usize()) + below.sum::<usize>()
}

/// The nodes of this name, from the top.
pub fn nodes(plan: &Plan, name: &str) -> Vec<Plan> {
    let own = (plan.name() == name).then(|| Arc::clone(plan));
    own.into_iter()
        .chain(plan.children().into_iter().flat_map(|child| nodes(child, name)))
        .collect()
}
