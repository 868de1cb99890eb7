//! Joins TPC-H's `lineitem` to a filtered `part` and a filtered `orders` through a hash table, with
//! and without a Bloom filter in front of it.
//!
//!     cargo run --release --example join [SCALE]

use std::error::Error;
use std::time::{Duration, Instant};

use bloomline::{Backend, BloomFilter, Filter};
use hashbrown::HashMap;
use tpchgen::generators::{LineItemGenerator, OrderGenerator, PartGenerator};

/// Rows in a batch, as in a vectorised query engine.
const BATCH: usize = 4096;
/// 16 bits a key still take one cache line, and let through only a tenth of a percent.
const BITS_PER_KEY: f64 = 16.0;

/// The columns of a table that a join reads.
#[derive(Default)]
struct Table {
    keys: Vec<i64>,
    cents: Vec<i64>,
}

impl FromIterator<(i64, i64)> for Table {
    fn from_iter<I: IntoIterator<Item = (i64, i64)>>(rows: I) -> Self {
        let (keys, cents) = rows.into_iter().unzip();
        Self { keys, cents }
    }
}

/// `SELECT count(*), sum(build.cents + probe.cents)` over the join.
#[derive(Debug, Default, PartialEq)]
struct Totals {
    rows: usize,
    cents: i64,
}

/// The build side's keys are unique in both joins.
struct HashJoin {
    table: HashMap<i64, i64>,
    totals: Totals,
}

impl HashJoin {
    fn new(build: &Table) -> Self {
        let rows = build.keys.iter().copied().zip(build.cents.iter().copied());
        Self { table: rows.collect(), totals: Totals::default() }
    }

    #[inline(always)]
    fn probe(&mut self, key: &i64, cents: &i64) {
        if let Some(build_cents) = self.table.get(key) {
            self.totals.rows += 1;
            self.totals.cents += build_cents + cents;
        }
    }
}

fn plain_join(build: &Table, probe: &Table) -> Totals {
    let mut join = HashJoin::new(build);
    probe.keys.iter().zip(&probe.cents).for_each(|(key, cents)| join.probe(key, cents));
    join.totals
}

fn filtered_join(build: &Table, probe: &Table) -> Result<(Totals, BloomFilter), bloomline::Error> {
    let mut join = HashJoin::new(build);
    let filter = BloomFilter::builder(0).bits_per_key(BITS_PER_KEY).build_from(&build.keys)?;
    let mut rows = Vec::new();
    for (keys, cents) in probe.keys.chunks(BATCH).zip(probe.cents.chunks(BATCH)) {
        filter.select(keys, &mut rows);
        rows.iter().for_each(|&row| join.probe(&keys[row as usize], &cents[row as usize]));
    }
    Ok((join.totals, filter))
}

/// Runs the work, and lowers `best` to its time if that is shorter.
fn timed<T>(best: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *best = start.elapsed().min(*best);
    result
}

/// Runs both joins in turns, building included, and reports the best time of each.
fn compare(title: &str, build: &Table, probe: &Table) -> Result<(), Box<dyn Error>> {
    let (mut plain_time, mut filtered_time) = (Duration::MAX, Duration::MAX);
    let mut run_both = || {
        let expected = timed(&mut plain_time, || plain_join(build, probe));
        let (totals, filter) = timed(&mut filtered_time, || filtered_join(build, probe))?;
        if totals != expected {
            return Err(format!("the joins disagree: {totals:?} against {expected:?}").into());
        }
        Ok::<_, Box<dyn Error>>((totals, filter))
    };
    (0..14).try_for_each(|_| run_both().map(drop))?;
    let (totals, filter) = run_both()?;

    let (rows, passed) = (probe.keys.len(), filter.count(&probe.keys));
    let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
    let per_row = |time: Duration| time.as_secs_f64() * 1e9 / rows as f64;
    println!("\n{title}");
    println!(
        "  build side: {} rows, in a filter of {} bytes",
        build.keys.len(),
        filter.size_in_bytes()
    );
    println!(
        "  results agree: {} of {rows} rows match ({:.2}%)",
        totals.rows,
        percent(totals.rows, rows)
    );
    println!("  rows dropped: {} ({:.2}%)", rows - passed, percent(rows - passed, rows));
    println!(
        "  false-positive rate: {:.3}% measured, {:.3}% predicted",
        percent(passed - totals.rows, rows - totals.rows),
        100.0 * filter.promised_rate()
    );
    println!("  without the filter: {:.2} ns per row", per_row(plain_time));
    println!("  with the filter: {:.2} ns per row", per_row(filtered_time));
    println!("  speed-up: {:.2}x", plain_time.div_duration_f64(filtered_time));
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let scale = match std::env::args().nth(1) {
        Some(text) => text.parse().ok().filter(|scale| (0.01..=30.0).contains(scale)),
        None => Some(1.0),
    };
    let scale: f64 = scale.ok_or("the scale must be a number from 0.01 to 30")?;
    println!("backend: {}", Backend::fastest());
    println!("generating TPC-H tables at scale {scale}");

    let parts = PartGenerator::new(scale, 1, 1).into_iter().filter(|part| part.p_size <= 2);
    let parts = parts.map(|part| (part.p_partkey, part.p_retailprice.0)).collect();
    let orders = OrderGenerator::new(scale, 1, 1).into_iter();
    let orders = orders.filter(|order| matches!(order.o_orderdate.to_ymd(), (93, 7..=9, _)));
    let orders = orders.map(|order| (order.o_orderkey, order.o_totalprice.0)).collect();
    let (mut by_part, mut by_order) = (Table::default(), Table::default());
    for item in LineItemGenerator::new(scale, 1, 1) {
        for (table, key) in [(&mut by_part, item.l_partkey), (&mut by_order, item.l_orderkey)] {
            table.keys.push(key);
            table.cents.push(item.l_extendedprice.0);
        }
    }

    compare("lineitem joined to the parts of size 1 and 2", &parts, &by_part)?;
    compare("lineitem joined to the orders of one quarter", &orders, &by_order)
}
