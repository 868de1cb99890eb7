//! Seeded random joins give the same results with and without the rule.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::datasource::MemTable;
use datafusion::physical_plan::joins::HashJoinExec;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::common::*;

const TABLES: [(&str, usize); 6] =
    [("none", 0), ("few", 6), ("few2", 25), ("mid", 150), ("big", 900), ("big2", 1500)];

/// Columns `k` and `j` are integers of some width, `s` is text, `f` a float and `d` a decimal.
fn table(rows: usize, partitions: usize, random: &mut SmallRng) -> MemTable {
    let null_share = *[0.0, 0.0, 0.03].choose(random).unwrap();
    let mut column = |limit: i64, types: &[DataType]| {
        let mut value = || (!random.random_bool(null_share)).then(|| random.random_range(0..limit));
        let values: Int64Array = (0..rows).map(|_| value()).collect();
        cast(&values, types.choose(random).unwrap()).unwrap()
    };
    let dictionary = Dictionary(Box::new(Int32), Box::new(Utf8));
    let mut columns = vec![
        ("k", column(400, &[Int16, Int32, Int64, UInt32, UInt64])),
        ("j", column(100, &[Int8, Int64, UInt8])),
        ("s", column(300, &[Utf8, LargeUtf8, Utf8View, dictionary])),
        ("d", column(300, &[Decimal128(10, 0), Decimal128(12, 2), Int32])),
    ];
    let floats = (0..rows).map(|row| match row {
        0..3 => *[0.0, -0.0, f64::NAN].choose(random).unwrap(),
        _ => f64::from(random.random_range(0..300)) / 2.0,
    });
    let floats: ArrayRef = Arc::new(Float64Array::from_iter_values(floats));
    columns.push(("f", cast(&floats, [Float32, Float64].choose(random).unwrap()).unwrap()));

    let all = RecordBatch::try_from_iter(columns).unwrap();
    let mut dealt = vec![Vec::new(); partitions];
    for start in (0..rows).step_by(100) {
        dealt[random.random_range(0..partitions)].push(all.slice(start, 100.min(rows - start)));
    }
    MemTable::try_new(all.schema(), dealt).unwrap()
}

/// Writes queries whose columns are always `k, j, s, d, f`, so that they nest.
struct Writer(SmallRng);

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.0).unwrap()
    }

    fn relation(&mut self, depth: u32) -> String {
        let inner = match depth > 0 && self.0.random_bool(0.5) {
            true => format!("({})", self.join(depth - 1)),
            false => self
                .pick(&["none", "few", "few", "few2", "few2", "mid", "mid", "big", "big", "big2"])
                .to_owned(),
        };
        let shape = match self.0.random_range(0..16) {
            0 | 1 => "SELECT * FROM @ WHERE j < 12",
            2 => "SELECT k, count(*) j, min(s) s, sum(d) d, max(f) f FROM @ GROUP BY k",
            3 => "SELECT k, j, min(s) s, sum(d) d, max(f) f FROM @ GROUP BY ROLLUP (k, j)",
            4 => "SELECT k, count(*) OVER (PARTITION BY k) j, s, d, f FROM @",
            5 => "SELECT k, rank() OVER (PARTITION BY s ORDER BY k) j, s, d, f FROM @",
            6 => "SELECT * FROM @ ORDER BY j, k, s, d, f LIMIT 40",
            7 => "SELECT * FROM @ UNION ALL SELECT * FROM mid",
            8 => "SELECT j k, k j, s, d, f FROM @",
            9 => "SELECT k + 1 k, TRY_CAST(k AS TINYINT) j, s, CAST(f AS REAL) d, f FROM @",
            _ => return inner,
        };
        format!("({})", shape.replace('@', &inner))
    }

    fn condition(&mut self) -> String {
        let equals = self.pick(&["=", "=", "=", "IS NOT DISTINCT FROM"]);
        let keys = self.pick(&["k", "k", "k", "s", "d", "f", "k j", "j s", "k s f"]);
        let offset = self.pick(&["", "", "", "", " + 1"]);
        let term =
            |key| format!("(l.{key} {equals} r.{key}{})", if key == "k" { offset } else { "" });
        let terms: Vec<_> = keys.split(' ').map(term).collect();
        terms.join(" AND ") + self.pick(&["", "", "", " AND l.j <= r.j"])
    }

    fn join(&mut self, depth: u32) -> String {
        let (left, right, on) = (self.relation(depth), self.relation(depth), self.condition());
        let filtered = |test: String| format!("SELECT l.* FROM {left} l WHERE {test}");
        let or_else = self.pick(&["", "", " OR l.j = 3"]);
        match self.0.random_range(0..10) {
            0..5 => {
                let kind = self.pick(&["INNER", "INNER", "INNER", "LEFT", "RIGHT", "FULL"]);
                let columns =
                    ["k", "j", "s", "d", "f"].map(|it| format!("{}.{it}", self.pick(&["l", "r"])));
                format!("SELECT {} FROM {left} l {kind} JOIN {right} r ON {on}", columns.join(", "))
            }
            5 | 6 => {
                let (side, kind) = (self.pick(&["LEFT", "RIGHT"]), self.pick(&["SEMI", "ANTI"]));
                format!("SELECT * FROM {left} l {side} {kind} JOIN {right} r ON {on}")
            }
            7 => filtered(format!("EXISTS (SELECT 1 FROM {right} r WHERE {on}) OR l.j = 3")),
            _ => {
                let (key, scope) =
                    (self.pick(&["k", "s"]), self.pick(&["", "", " WHERE r.j = l.j"]));
                filtered(format!("l.{key} NOT IN (SELECT r.{key} FROM {right} r{scope}){or_else}"))
            }
        }
    }
}

/// The seeds to run. Set `BLOOMLINE_JOIN_SEEDS` for a longer search.
fn seeds() -> u64 {
    std::env::var("BLOOMLINE_JOIN_SEEDS").map_or(12, |seeds| seeds.parse().unwrap())
}

async fn random_joins_agree(partitions: usize) {
    let (mut kinds, mut queries, mut refused, mut helped, mut read_ahead) =
        (BTreeSet::new(), 0, 0, 0, 0);
    for seed in 0..seeds() {
        let mut writer = Writer(SmallRng::seed_from_u64(100 * seed + partitions as u64));
        let config = config(partitions).with_batch_size(64);
        let config = if seed % 2 == 0 { partitioned(config) } else { config };
        let engines = Engines::new(if seed % 3 == 0 { in_written_order(config) } else { config });
        engines.execute("SET bloomline.min_read_ahead_rows = 30").await;
        for (name, rows) in TABLES {
            let table = table(rows, partitions, &mut writer.0);
            engines.stock.register_table(name, Arc::new(table)).unwrap();
        }
        for _ in 0..25 {
            let query = writer.join(1);
            queries += 1;
            let Ok((expected, _)) = run(&engines.stock, &query).await else {
                refused += 1;
                continue;
            };
            let plan = engines.gives(&query, &expected).await;
            helped += usize::from(total(&plan, "rows_dropped") > 0);
            read_ahead += usize::from(total(&plan, "rows_read_ahead") > 0);
            for node in nodes(&plan, "HashJoinExec") {
                let join = node.downcast_ref::<HashJoinExec>().unwrap();
                kinds.extend([join.join_type.to_string(), format!("{:?}", join.null_equality)]);
                kinds.extend(join.null_aware.then(|| "null-aware".to_owned()));
            }
        }
    }
    // Ten join types, two meanings of null, and `NOT IN`.
    assert_eq!(kinds.len(), 13, "{kinds:?}");
    assert!(refused <= queries / 10, "DataFusion refused {refused} of {queries}");
    assert!(
        helped >= queries / 4 && read_ahead >= queries / 30,
        "{helped}, {read_ahead} of {queries}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn one_partition() {
    random_joins_agree(1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_partitions() {
    random_joins_agree(2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn eight_partitions() {
    random_joins_agree(8).await;
}
