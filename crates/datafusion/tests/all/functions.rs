//! `bloom_agg` and `bloom_contains`.

use std::sync::Arc;

use bloomline::{BloomFilter, Filter, KeyType, Load, Stored};
use datafusion::arrow::array::{Array, AsArray, BinaryViewArray};
use datafusion::common::ScalarValue;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionContext;

use crate::common::*;

async fn context(partitions: usize) -> SessionContext {
    let engines = Engines::new(config(partitions));
    engines
        .execute("CREATE TABLE t AS SELECT nullif(value, 5) k, value % 3 g FROM range(3000)")
        .await;
    engines.bloom
}

async fn filters(context: &SessionContext, query: &str) -> Vec<BloomFilter> {
    let batches = context.sql(query).await.unwrap().collect().await.unwrap();
    let values =
        batches.iter().flat_map(|batch| batch.columns()).flat_map(|it| it.as_binary_view());
    values.map(|bytes| BloomFilter::from_bytes(bytes.unwrap()).unwrap()).collect()
}

async fn answer(context: &SessionContext, query: &str) -> String {
    run(context, query).await.map_or_else(|error| error.to_string(), |(rows, _)| rows.join(" "))
}

fn expected() -> BloomFilter {
    let builder = BloomFilter::builder(3000).false_positive_rate(0.01).seed(7);
    let keys: Vec<u64> = (0..3000).filter(|&key| key != 5).collect();
    builder.key_type(KeyType::Integer).build_from(&keys).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_result_is_the_librarys_own_filter() {
    for partitions in [1, 2, 8] {
        let context = context(partitions).await;
        for column in ["k", "DISTINCT k", "CAST(k AS SMALLINT)"] {
            let built =
                filters(&context, &format!("SELECT bloom_agg({column}, 3000, 0.01, 7) FROM t"))
                    .await;
            assert_eq!(built[0].to_bytes(), expected().to_bytes());
        }
        let empty = filters(&context, "SELECT bloom_agg(k, 0, 0.01, -1) FROM t WHERE k < 0").await;
        assert_eq!((empty[0].count(&[0, 1, 2]), empty[0].seed()), (0, u64::MAX));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_query_draws_one_seed_and_writes_it_into_the_plan() {
    let context = context(8).await;
    let query = "SELECT bloom_agg(k, 3000, 0.01), bloom_agg(g, 3000, 0.01) FROM t GROUP BY g";
    let (first, second) = (filters(&context, query).await, filters(&context, query).await);
    assert!(first.len() == 6 && first.iter().all(|filter| filter.seed() == first[0].seed()));
    assert_ne!(first[0].seed(), second[0].seed());

    for node in nodes(&plan(&context, query).await.unwrap(), "AggregateExec") {
        assert_eq!(
            node.downcast_ref::<AggregateExec>().unwrap().aggr_expr()[0].expressions().len(),
            4
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn states_from_other_engines_merge_in_any_order() {
    let state_of = async |part: u32, seed: u32| {
        let context = context(2).await;
        let query = format!("SELECT bloom_agg(k, 3000, 0.01, {seed}) FROM t WHERE g = {part}");
        let partial = nodes(&plan(&context, &query).await.unwrap(), "AggregateExec").pop().unwrap();
        let batches = collect(partial, context.task_ctx()).await.unwrap();
        let states = batches.iter().flat_map(|batch| batch.column(0).as_binary_view());
        states.map(|state| state.map(<[u8]>::to_vec)).collect::<Vec<_>>()
    };
    let last = plan(&context(2).await, "SELECT bloom_agg(k, 3000, 0.01, 7) FROM t").await.unwrap();
    let last = nodes(&last, "AggregateExec").remove(0);
    let merge = |states: &[Option<Vec<u8>>]| {
        let mut sum =
            last.downcast_ref::<AggregateExec>().unwrap().aggr_expr()[0].create_accumulator()?;
        sum.merge_batch(&[
            Arc::new(BinaryViewArray::from_iter(states.iter().cloned())) as Arc<dyn Array>
        ])?;
        sum.evaluate()
    };

    let mut states =
        [state_of(0, 7).await, state_of(1, 7).await, state_of(2, 7).await, state_of(9, 7).await]
            .concat();
    for _ in 0..states.len() {
        states.rotate_left(1);
        assert_eq!(merge(&states).unwrap(), ScalarValue::BinaryView(Some(expected().to_bytes())));
    }
    assert!(merge(&state_of(0, 8).await).unwrap_err().to_string().contains("seed"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_filter_comes_from_a_subquery_a_join_a_window_or_a_parameter() {
    let context = context(2).await;
    let evens = "SELECT bloom_agg(k, 3000, 1e-9) f FROM t WHERE k % 2 = 0";
    let by_group = "SELECT g, bloom_agg(k, 1000, 1e-9) f FROM t GROUP BY g";
    for (query, count) in [
        (format!("t WHERE bloom_contains(({evens}), k)"), "1500"),
        (format!("t WHERE NOT bloom_contains(({evens}), k)"), "1499"),
        (
            format!(
                "(SELECT bloom_contains(({evens}), k) b FROM t ORDER BY k LIMIT 9999) WHERE b IS NULL"
            ),
            "1",
        ),
        (format!("t, ({evens}) WHERE bloom_contains(f, k)"), "1500"),
        (format!("t, ({evens}) WHERE bloom_contains(f, 2)"), "3000"),
        (format!("t, ({by_group}) b WHERE bloom_contains(f, k)"), "2999"),
        (
            format!("t LEFT JOIN ({by_group}) b ON t.g = b.g + 1 WHERE bloom_contains(f, k - 1)"),
            "1999",
        ),
        (
            "(SELECT k, bloom_agg(k, 3000, 0.01) OVER () f FROM t) WHERE bloom_contains(f, k)"
                .into(),
            "2999",
        ),
        ("t WHERE bloom_contains(NULL, k) IS NULL".into(), "3000"),
    ] {
        assert_eq!(
            answer(&context, &format!("SELECT count(*) FROM {query}")).await,
            count,
            "{query}"
        );
    }

    let query = context.sql("SELECT k FROM t WHERE bloom_contains($1, k)").await.unwrap();
    let query = query.with_param_values(vec![ScalarValue::Binary(Some(expected().to_bytes()))]);
    assert_eq!(query.unwrap().count().await.unwrap(), 2999);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_constant_filter_is_loaded_again_for_each_execution() {
    use datafusion::physical_plan::execution_plan::reset_plan_states;

    let context = context(1).await;
    let one_random_key =
        "SELECT bloom_agg(k, 1, 1e-9) FROM (SELECT k FROM t ORDER BY random() LIMIT 1)";
    let query = format!("SELECT k FROM t WHERE bloom_contains(({one_random_key}), k)");
    let plan = plan(&context, &query).await.unwrap();
    assert_eq!(nodes(&plan, "BloomReloadExec").len(), 1);
    let mut results = Vec::new();
    for _ in 0..5 {
        let copy = reset_plan_states(Arc::clone(&plan)).unwrap();
        results.push(sorted_rows(&collect(copy, context.task_ctx()).await.unwrap()));
    }
    assert!(results.iter().any(|rows| *rows != results[0]), "{results:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn equal_values_hit_and_other_types_are_refused() {
    let context = context(1).await;
    for (held, probed, result) in [
        ("7", "CAST(7 AS DECIMAL(9, 2))", "true"),
        ("CAST(1.2 AS DECIMAL(5, 1))", "CAST(1.2 AS DECIMAL(20, 8))", "true"),
        ("-0.0", "CAST(0 AS REAL)", "true"),
        ("'a'", "arrow_cast('a', 'Dictionary(Int8, LargeUtf8)')", "true"),
        ("DATE '2020-02-29'", "arrow_cast(DATE '2020-02-29', 'Date64')", "true"),
        ("7", "8", "false"),
        ("7", "NULL", "NULL"),
        ("7", "'7'", "holds integer keys, which cannot be compared with text keys"),
        ("7", "7.0", "holds integer keys, which cannot be compared with float keys"),
        ("DATE '2020-02-29'", "TIMESTAMP '2020-02-29'", "holds date keys"),
        (
            "TIMESTAMP '2020-02-29'",
            "arrow_cast(0, 'Timestamp(Second, Some(\"UTC\"))')",
            "with instant keys",
        ),
    ] {
        let query = format!("SELECT bloom_contains(bloom_agg({held}, 1, 1e-6), {probed})");
        let answer = answer(&context, &query).await;
        assert!(answer.contains(result), "{query}: {answer}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn bad_arguments_are_named() {
    let context = context(2).await;
    for (call, cause) in [
        ("bloom_agg(k, 10)", "takes a column"),
        ("bloom_agg(k, g, 0.01)", "number of keys must be a constant"),
        ("bloom_agg(k, -1, 0.01)", "0 or more"),
        ("bloom_agg(k, 0.01, 1000)", "rate must be above 0 and below 1"),
        ("bloom_agg(k, 10, 'x')", "must be numbers"),
        ("bloom_agg(k, 10, 0.01, 0.5)", "seed must be an integer"),
        ("bloom_agg(k, 10, 0.01, g)", "seed must be a constant"),
        ("bloom_agg(k, 10000000000, 0.01)", "the limit is 2 GiB"),
        ("bloom_agg(struct(k), 10, 0.01)", "Struct"),
        ("bloom_contains(k, k)", "must be a filter's bytes, not Int64"),
        ("bloom_contains(X'0102', k)", "bloom_contains: "),
    ] {
        let answer = answer(&context, &format!("SELECT {call} FROM t")).await;
        assert!(answer.contains(cause), "{call}: {answer}");
    }

    let mut damaged = expected().to_bytes();
    *damaged.last_mut().unwrap() ^= 1;
    let query = context.sql("SELECT bloom_contains($1, k) FROM t").await.unwrap();
    let query = query.with_param_values(vec![ScalarValue::Binary(Some(damaged))]).unwrap();
    assert!(query.collect().await.unwrap_err().to_string().contains("checksum"));
}
