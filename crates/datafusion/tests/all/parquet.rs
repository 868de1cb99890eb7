//! Parquet scans, where DataFusion's own dynamic filters are at work too.

use datafusion::prelude::SessionConfig;
use tempfile::TempDir;

use crate::common::*;

/// `facts` is two files of 20,000 rows, in a folder for each value of `part`. One has narrower keys.
async fn engines(config: SessionConfig) -> (Engines, TempDir) {
    let (engines, folder) =
        (Engines::new(config.with_batch_size(8192)), tempfile::tempdir().unwrap());
    let path = folder.path().display();
    for (part, width) in [(0, "BIGINT"), (1, "INT")] {
        let rows = format!(
            "SELECT CAST(nullif(value * 7919 % 50000, 1) AS {width}) k, CAST(value % 9000 AS TEXT) s,
                    value v FROM range(20000)"
        );
        engines.execute(&format!("COPY ({rows}) TO '{path}/part={part}/0.parquet'")).await;
    }
    let tables = format!(
        "CREATE EXTERNAL TABLE facts (k BIGINT, s TEXT, v BIGINT, part INT) STORED AS PARQUET
             PARTITIONED BY (part) LOCATION '{path}/';
         CREATE TABLE few AS SELECT nullif(value * 2503, 0) k, CAST(value * 401 AS TEXT) s,
             CAST(value % 2 AS INT) part FROM range(20)"
    );
    engines.execute(&tables).await;
    (engines, folder)
}

#[tokio::test(flavor = "multi_thread")]
async fn joins_agree_with_and_without_filter_pushdown() {
    for (config, is_pushed_down) in
        [(config(1), false), (partitioned(config(8)), false), (config(2), true)]
    {
        let config =
            config.set_bool("datafusion.execution.parquet.pushdown_filters", is_pushed_down);
        let (engines, _folder) = engines(config).await;
        for query in [
            "SELECT v FROM few JOIN facts ON few.k = facts.k",
            "SELECT v FROM few JOIN facts ON few.s = facts.s WHERE v % 2 = 0",
            "SELECT v FROM few JOIN facts ON few.k IS NOT DISTINCT FROM facts.k",
            "SELECT v FROM few JOIN facts ON few.k = facts.k AND few.part = facts.part",
            "SELECT * FROM few JOIN (SELECT k, sum(v) FROM facts GROUP BY k) f ON few.k = f.k",
        ] {
            let plan = engines.agree(query).await;
            assert!(is_pushed_down || total(&plan, "rows_dropped") > 15_000, "{}", text(&plan));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reading_ahead_does_not_spoil_pruning() {
    let (engines, _folder) = engines(in_written_order(config(1))).await;
    engines.execute("SET bloomline.min_read_ahead_rows = 100").await;
    let query =
        "SELECT count(*) FROM range(5000) r JOIN facts ON r.value = facts.v WHERE k % 100 = 0";
    assert!(nodes(&engines.agree(query).await, "BloomReadAheadExec").is_empty());
}
