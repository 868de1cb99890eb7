//! TPC-H gives the same results with and without the rule.

#[path = "../../examples/tpch/queries.rs"]
mod queries;
#[path = "../../examples/tpch/tables.rs"]
mod tables;

use crate::common::*;

const SCALE: f64 = 0.01;

#[tokio::test(flavor = "multi_thread")]
async fn all_queries_agree_from_memory_and_parquet() {
    let folder = tempfile::tempdir().unwrap();
    for (partitions, parquet) in [1, 2, 8].into_iter().flat_map(|n| [(n, false), (n, true)]) {
        let config = config(partitions).with_batch_size(2048);
        let engines = Engines::new(if partitions == 8 { partitioned(config) } else { config });
        engines.execute("SET bloomline.min_read_ahead_rows = 500").await;
        for table in tables::tpch(SCALE) {
            match parquet {
                true => tables::register_as_parquet(&engines.stock, table, folder.path()).await,
                false => tables::register_in_memory(&engines.stock, table),
            }
            .unwrap();
        }
        let mut helped = 0;
        for number in 1..=22 {
            let plan = engines.agree(&queries::query(number, SCALE)).await;
            helped += usize::from(total(&plan, "rows_dropped") > 0);
        }
        assert!(helped >= 12, "rows were dropped in only {helped} queries");
    }
}
