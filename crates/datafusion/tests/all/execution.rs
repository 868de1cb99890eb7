//! The ways that a plan can be driven: in any order, twice, recursively and short of memory.

use std::sync::Arc;

use datafusion::execution::memory_pool::{GreedyMemoryPool, MemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::physical_plan::execution_plan::reset_plan_states;
use datafusion::physical_plan::{ExecutionPlanProperties, collect};
use datafusion::prelude::SessionContext;
use futures::{StreamExt, TryStreamExt};

use crate::common::*;

const TABLES: &str = "
    CREATE TABLE big AS SELECT value % 5000 k, value v FROM range(20000);
    CREATE TABLE small AS SELECT value * 50 k FROM range(100);
    SET bloomline.min_read_ahead_rows = 100";

const QUERIES: [&str; 5] = [
    "SELECT v FROM small JOIN big ON small.k = big.k",
    // The aggregate has partitioned the build side already, so the join has no exchange there.
    "SELECT v FROM (SELECT DISTINCT k FROM small) s JOIN big ON s.k = big.k",
    "SELECT a.v FROM (SELECT DISTINCT k FROM small) s JOIN (big a JOIN big b ON a.k = b.k) ON s.k = a.k",
    "SELECT v FROM big JOIN (SELECT k FROM small WHERE k % 3 = 0) s ON s.k = big.k",
    "SELECT n FROM (SELECT k, count(*) n FROM big GROUP BY k) b JOIN small ON small.k = b.k",
];

async fn engines(partitions: usize, is_partitioned: bool) -> Engines {
    let config = in_written_order(config(partitions));
    let engines = Engines::new(if is_partitioned { partitioned(config) } else { config });
    engines.execute(TABLES).await;
    engines
}

/// On one thread, where a wait that blocked would stop everything.
#[tokio::test]
async fn partitions_can_be_read_one_after_another() {
    for (partitions, is_partitioned, open_all_first) in
        [(2, true, true), (8, true, false), (8, false, true), (2, false, false)]
    {
        let engines = engines(partitions, is_partitioned).await;
        for query in QUERIES {
            let plan = plan(&engines.bloom, query).await.unwrap();
            let open = |partition| plan.execute(partition, engines.bloom.task_ctx()).unwrap();
            let streams = (0..plan.output_partitioning().partition_count()).rev().map(open);
            let streams: Box<dyn Iterator<Item = _>> = match open_all_first {
                true => Box::new(streams.collect::<Vec<_>>().into_iter()),
                false => Box::new(streams),
            };
            let batches = futures::stream::iter(streams).flatten().try_collect::<Vec<_>>();
            let rows = sorted_rows(&without_deadlock(batches).await.unwrap());
            assert_eq!(rows, run(&engines.stock, query).await.unwrap().0, "{query}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_partition_is_right_although_the_others_are_abandoned() {
    let engines = engines(8, true).await;
    for query in QUERIES {
        let mut rows = Vec::new();
        for context in [&engines.stock, &engines.bloom] {
            let plan = plan(context, query).await.unwrap();
            let open = |partition| plan.execute(partition, context.task_ctx()).unwrap();
            let mut streams: Vec<_> = (0..8).map(open).collect();
            let _ = futures::poll!(streams[0].next());
            let last = streams.pop().unwrap();
            drop(streams);
            rows.push(sorted_rows(&without_deadlock(last.try_collect::<Vec<_>>()).await.unwrap()));
        }
        assert_eq!(rows[0], rows[1], "{query}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn errors_and_limits_end_the_query() {
    for partitions in [1, 2, 8] {
        let engines = engines(partitions, true).await;
        for query in [
            "SELECT v FROM (SELECT 1 / (k - 4000) k FROM small) s JOIN big ON s.k = big.k",
            "SELECT v FROM big JOIN (SELECT 1 / (k - 4000) k FROM small) s ON s.k = big.k",
        ] {
            let error = run(&engines.bloom, query).await.unwrap_err().to_string();
            assert!(error.contains("Divide by zero"), "{error}");
        }
        for query in QUERIES {
            let (rows, _) = run(&engines.bloom, &format!("{query} LIMIT 5")).await.unwrap();
            let (all, _) = run(&engines.stock, query).await.unwrap();
            assert!(rows.len() == 5 && rows.iter().all(|row| all.contains(row)), "{query}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_limit_does_not_wait_for_a_full_batch_of_survivors() {
    let query = "SELECT v FROM small JOIN big ON small.k = big.k LIMIT 2";
    let (_, plan) = run(&engines(1, false).await.bloom, query).await.unwrap();
    assert!((1..1000).contains(&total(&plan, "rows_in")));
}

#[tokio::test(flavor = "multi_thread")]
async fn each_step_of_a_recursive_query_has_its_own_filter() {
    for (partitions, is_partitioned) in [(1, false), (2, false), (2, true), (8, true)] {
        let engines = engines(partitions, is_partitioned).await;
        for from in [
            "path JOIN big",
            "big JOIN path",
            "path JOIN (SELECT k, min(v) v FROM big GROUP BY k) big",
        ] {
            let query = format!(
                "WITH RECURSIVE path AS (
                    SELECT k, 0 depth FROM small WHERE k < 200
                    UNION SELECT (big.v * 7 + 1) % 5000, depth + 1 FROM {from} ON path.k = big.k WHERE depth < 6
                ) SELECT * FROM path"
            );
            assert!(text(&engines.agree(&query).await).contains("BloomProbeExec"));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reset_copies_of_a_plan_run_side_by_side() {
    let engines = engines(2, true).await;
    for query in QUERIES {
        let (expected, original) = run(&engines.bloom, query).await.unwrap();
        let copies = [(); 3].map(|()| reset_plan_states(Arc::clone(&original)).unwrap());
        let runs = copies.iter().map(|copy| collect(Arc::clone(copy), engines.bloom.task_ctx()));
        for batches in without_deadlock(futures::future::try_join_all(runs)).await.unwrap() {
            assert_eq!(sorted_rows(&batches), expected, "{query}");
        }
        if query == QUERIES[0] {
            assert!(copies.iter().all(|copy| total(copy, "rows_dropped") > 19_000));
        }
    }
}

async fn with_pool(bytes: usize) -> (Engines, Arc<dyn MemoryPool>) {
    let pool: Arc<dyn MemoryPool> = Arc::new(GreedyMemoryPool::new(bytes));
    let runtime = RuntimeEnvBuilder::new().with_memory_pool(Arc::clone(&pool)).build_arc().unwrap();
    let context = SessionContext::new_with_config_rt(in_written_order(config(1)), runtime);
    (Engines::from(context), pool)
}

const LARGE_JOIN: &str =
    "SELECT a.value FROM range(0, 1000000, 100) a JOIN range(200000) b ON a.value = b.value";

/// The pool's bytes in use after the first batch, and after the last.
async fn reserved(context: &SessionContext, pool: &dyn MemoryPool) -> [usize; 2] {
    let plan = plan(context, LARGE_JOIN).await.unwrap();
    let mut batches = plan.execute(0, context.task_ctx()).unwrap();
    batches.next().await.unwrap().unwrap();
    let during = pool.reserved();
    batches.try_collect::<Vec<_>>().await.unwrap();
    [during, pool.reserved()]
}

#[tokio::test]
async fn filters_are_counted_in_the_pool_and_give_way_to_the_query() {
    let (engines, pool) = with_pool(usize::MAX).await;
    let [stock_during, stock_after] = reserved(&engines.stock, &*pool).await;
    let [during, after] = reserved(&engines.bloom, &*pool).await;
    assert_eq!(during - stock_during, total(&engines.agree(LARGE_JOIN).await, "filter_bytes"));
    assert!(during >= stock_during + 20_000);
    assert_eq!((after, pool.reserved()), (stock_after, 0));

    // Just what stock DataFusion needs, to the nearest kilobyte.
    for bytes in (stock_during..).step_by(1024) {
        let (engines, _) = with_pool(bytes).await;
        let stock = run(&engines.stock, LARGE_JOIN).await.map(|(rows, _)| rows);
        if let Ok(expected) = stock {
            engines.gives(LARGE_JOIN, &expected).await;
            break;
        }
    }
}

#[tokio::test]
async fn reading_ahead_keeps_to_its_limits() {
    let rows_read_ahead = async |engines: Engines, query: &str| {
        engines.execute(TABLES).await;
        total(&engines.agree(query).await, "rows_read_ahead")
    };
    let unlimited = || Engines::new(in_written_order(config(1)));
    let query = QUERIES[3];
    assert!(rows_read_ahead(unlimited(), query).await > 0);
    assert_eq!(rows_read_ahead(with_pool(1 << 30).await.0, query).await, 0);
    let volatile = query.replace("k % 3 = 0", "k % 3 = 0 AND random() < 2");
    assert_eq!(rows_read_ahead(unlimited(), &volatile).await, 0);

    let engines = engines(1, false).await;
    let dropped = total(&engines.agree(query).await, "rows_dropped");
    engines.bloom.sql("SET bloomline.max_read_ahead_bytes = 1").await.unwrap();
    assert!(total(&engines.agree(query).await, "rows_dropped") < dropped / 2);
}
