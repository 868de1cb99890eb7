//! Where probes go, where they must not, and when they switch off.

use crate::common::*;

/// `big` has each `k` below 5,000 four times. `small` has ten of them.
async fn engines(partitions: usize) -> Engines {
    let engines = Engines::new(in_written_order(partitioned(config(partitions))));
    let tables = "
        CREATE TABLE big AS SELECT value % 5000 k, value % 7 j, value v FROM range(20000);
        CREATE TABLE small AS SELECT value * 500 k, value % 7 j FROM range(10);
        CREATE TABLE nulls AS SELECT nullif(value % 5000, 1) k FROM range(20000)";
    engines.execute(tables).await;
    engines
}

fn probes_on_scans(plan: &Plan) -> usize {
    let probes = nodes(plan, "BloomProbeExec");
    probes.iter().filter(|probe| probe.children()[0].name() == "DataSourceExec").count()
}

#[tokio::test(flavor = "multi_thread")]
async fn probes_reach_the_scans() {
    let engines = engines(2).await;
    for (probe_side, scans) in [
        ("SELECT * FROM big WHERE v % 3 = 0", 1),
        ("SELECT k, sum(v) FROM big GROUP BY k", 1),
        ("SELECT k, sum(v) OVER (PARTITION BY k) FROM big", 1),
        ("SELECT CAST(k AS INT) k FROM big", 1),
        ("SELECT k FROM big UNION ALL SELECT k FROM nulls", 2),
        ("SELECT a.k FROM big a JOIN nulls b ON a.k = b.k", 2),
        ("SELECT b.k FROM small a RIGHT JOIN big b ON a.k = b.v", 1),
    ] {
        let plan = engines
            .agree(&format!("SELECT * FROM small JOIN ({probe_side}) p ON small.k = p.k"))
            .await;
        assert_eq!(probes_on_scans(&plan), scans, "{}", text(&plan));
        assert!(total(&plan, "rows_dropped") > 19_000 * scans, "{probe_side}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn probes_stop_where_dropping_would_change_other_rows() {
    let engines = engines(2).await;
    for probe_side in [
        "SELECT * FROM big ORDER BY v LIMIT 3000",
        "SELECT DISTINCT k FROM big ORDER BY k LIMIT 3000",
        "SELECT j, max(k) k FROM big GROUP BY j",
        "SELECT k, count(*) FROM big GROUP BY ROLLUP (k)",
        "SELECT k, rank() OVER (PARTITION BY j ORDER BY v) FROM big",
        "SELECT a.k FROM big a FULL JOIN small b ON a.v = b.k",
        "SELECT 5000 / k k FROM big WHERE k > 0",
        "SELECT CAST(k / 2.0 AS INT) k FROM big",
    ] {
        let plan = engines
            .agree(&format!("SELECT * FROM small JOIN ({probe_side}) p ON small.k = p.k"))
            .await;
        assert_eq!(probes_on_scans(&plan), 0, "{}", text(&plan));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn columns_of_a_key_part_ways_at_a_join() {
    let query = "SELECT count(*) FROM small s JOIN (SELECT a.k, b.k j FROM big a JOIN nulls b ON a.j = b.k) p
                 ON s.k = p.k AND s.k = p.j";
    let plan = engines(2).await.agree(query).await;
    assert_eq!(probes_on_scans(&plan), 2, "{}", text(&plan));
}

#[tokio::test(flavor = "multi_thread")]
async fn null_keys_pass_where_they_matter() {
    for partitions in [1, 2, 8] {
        let engines = engines(partitions).await;
        let build = "(SELECT nullif(k, 0) k FROM small) s";
        let query =
            format!("SELECT count(*) FROM {build} JOIN nulls ON s.k IS NOT DISTINCT FROM nulls.k");
        let plan = engines.gives(&query, &["40".into()]).await;
        assert!(total(&plan, "rows_dropped") > 19_000);

        // One null among the probe rows makes every `NOT IN` unknown.
        let query =
            "SELECT k FROM (SELECT k + 100000 k FROM small) s WHERE k NOT IN (SELECT k FROM nulls)";
        engines.gives(query, &[]).await;
        // A null is in no list, unless the list is empty.
        engines.gives(&format!("SELECT k FROM {build} WHERE k NOT IN (SELECT v + 100000 FROM big) AND k IS NULL"), &[]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_filter_that_drops_little_rests_and_is_tried_again() {
    let engines = engines(1).await;
    engines.execute("SET bloomline.read_ahead = false").await;
    engines.execute("CREATE TABLE sorted AS SELECT value k FROM range(200000)").await;
    let plan = engines
        .agree("SELECT count(*) FROM (SELECT DISTINCT k FROM big) s JOIN big ON s.k = big.k")
        .await;
    assert_eq!((total(&plan, "rows_in"), total(&plan, "rows_dropped")), (20_000, 0));
    assert!((1..4000).contains(&total(&plan, "rows_probed")));

    let plan = engines.agree("SELECT count(*) FROM big JOIN sorted ON big.v = sorted.k").await;
    assert!(total(&plan, "rows_dropped") > 160_000);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_more_selective_of_a_probe_and_a_predicate_goes_first() {
    let engines = engines(1).await;
    for (predicate, is_probe_first) in [("v % 2 = 0", true), ("v % 101 = 0", false)] {
        let build = "range(0, 5000, 7) s";
        let query = format!("SELECT v FROM {build} JOIN big ON s.value = big.k WHERE {predicate}");
        let plan = engines.agree(&query).await;
        let below = nodes(&plan, "BloomProbeExec").pop().unwrap();
        assert_eq!(total(&below, "rows_dropped") > 15_000, is_probe_first, "{predicate}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_group_is_left_with_some_of_its_rows() {
    // Group 7 sums to 1, but to 0 without its first row. That lies among rows which the filter
    // drops, and its others among rows which the filter keeps.
    let engines = engines(1).await;
    engines
        .execute(
            "CREATE TABLE ordered AS SELECT * FROM (
        SELECT CASE WHEN value < 256 THEN value + 1 WHEN value % 100 = 0 THEN 7 ELSE 0 END k,
               CASE WHEN value >= 256 AND value % 100 = 0 THEN 0 ELSE 1 END v FROM range(10000))",
        )
        .await;
    let query = "SELECT * FROM small JOIN (SELECT k, 1 / sum(v) FROM ordered GROUP BY k) p ON small.k = p.k";
    assert!(total(&engines.agree(query).await, "rows_dropped") > 256);
}

#[tokio::test(flavor = "multi_thread")]
async fn filters_are_sized_by_the_rows_seen_and_large_ones_are_not_built() {
    let engines = engines(2).await;
    let query = |rows| {
        format!(
            "SELECT count(*) FROM (SELECT * FROM big WHERE v + 0 < {rows}) a JOIN nulls b ON a.v = b.k"
        )
    };
    assert!((6000..6500).contains(&total(&engines.agree(&query(3000)).await, "filter_bytes")));
    assert_eq!(total(&engines.agree(&query(15_000)).await, "filter_bytes"), 0);

    engines.execute("SET bloomline.max_build_rows = 2000").await;
    assert_eq!(total(&engines.agree(&query(3000)).await, "filter_bytes"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_small_probe_side_filters_a_large_build_side() {
    let query = "SELECT v FROM big JOIN (SELECT k FROM nulls WHERE k % 500 = 0) p ON big.k = p.k";
    let engines = engines(1).await;
    engines.execute("SET bloomline.min_read_ahead_rows = 100").await;
    let plan = engines.agree(query).await;
    assert_eq!(total(&plan, "rows_read_ahead"), 40);
    assert!(total(&plan, "rows_dropped") > 19_000);

    // A probe side that turns out large is handed over whole.
    let plan = engines.agree(&query.replace("= 0", "> 0")).await;
    assert!((5000..6000).contains(&total(&plan, "rows_read_ahead")));

    let plan = engines.agree(&format!("SELECT count(*) FROM ({query} LIMIT 3)")).await;
    assert_eq!(total(&plan, "rows_read_ahead"), 0);
    engines.execute("SET bloomline.read_ahead = false").await;
    assert_eq!(total(&engines.agree(query).await, "rows_read_ahead"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_rule_is_installed_once_explains_itself_and_can_be_switched_off() {
    let engines = engines(2).await;
    bloomline_datafusion::install(&engines.bloom);
    let query = "SELECT v FROM small JOIN big ON small.k = big.k";
    assert_eq!(nodes(&engines.agree(query).await, "BloomBuildExec").len(), 1);

    engines.execute("SET datafusion.explain.analyze_level = summary").await;
    let explained =
        run(&engines.bloom, &format!("EXPLAIN ANALYZE {query}")).await.unwrap().0.concat();
    assert!(
        explained.contains("rows_in=20.00 K") && explained.contains("rows_dropped=19."),
        "{explained}"
    );

    engines.execute("SET bloomline.enabled = false").await;
    assert!(!text(&engines.agree(query).await).contains("Bloom"));
}
