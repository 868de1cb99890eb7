//! Arrow arrays against slices of the same keys, timed in turns.
//!
//! `cargo bench -p bloomline-arrow --bench arrays`

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use arrow_array::types::Int32Type;
use arrow_array::*;
use bloomline::{BloomFilter, Filter};
use bloomline_arrow::{ArrowKeys, InsertArrow, ProbeArrow};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 1 << 20;
const ROUNDS: usize = 15;

type Call<'a> = Box<dyn FnMut() + 'a>;

/// Prints the best time of each call, which handles [`ROWS`] keys.
fn compare(name: &str, mut calls: [Call<'_>; 2]) {
    let mut best = [f64::MAX; 2];
    for _ in 0..ROUNDS {
        for (call, best) in calls.iter_mut().zip(&mut best) {
            let start = Instant::now();
            call();
            *best = best.min(start.elapsed().as_secs_f64() * 1e9 / ROWS as f64);
        }
    }
    let [slice, arrow] = best;
    println!("| {name} | {slice:.2} | {arrow:.2} | {:.2} |", arrow / slice);
}

fn probe<K: bloomline::Key>(
    name: &str,
    filter: &BloomFilter,
    keys: &[K],
    array: &dyn Array,
    rows: usize,
) {
    let batches: Vec<_> = (0..ROWS).step_by(rows).map(|start| array.slice(start, rows)).collect();
    let mut bitmap = vec![0; rows / 64];
    let slices =
        || keys.chunks(rows).for_each(|keys| filter.contains_batch(keys, black_box(&mut bitmap)));
    let arrays = || {
        for batch in &batches {
            black_box(filter.contains_arrow(&ArrowKeys::new(batch).unwrap()).unwrap());
        }
    };
    compare(&format!("probe {name}, {rows} rows a batch"), [Box::new(slices), Box::new(arrays)]);
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut random = SmallRng::seed_from_u64(1);
    let numbers: Vec<i64> = (0..ROWS).map(|_| random.random()).collect();
    let int64 = Int64Array::from(numbers);
    let numbers = &int64.values()[..];
    let builder = BloomFilter::builder(100_000).false_positive_rate(0.01).seed(1);
    let filter = builder.build_from(&numbers[..100_000])?;

    println!("| call | slice, ns a key | Arrow, ns a key | ratio |\n| --- | ---: | ---: | ---: |");
    for rows in [1024, 8192, ROWS] {
        probe("Int64", &filter, numbers, &int64, rows);
    }
    let with_nulls: Int64Array =
        numbers.iter().map(|&key| (key % 10 != 0).then_some(key)).collect();
    probe("Int64 with nulls", &filter, numbers, &with_nulls, 8192);
    let cents = Decimal128Array::from_iter_values(numbers.iter().map(|&key| key.into()));
    probe(
        "Decimal128 against i64",
        &filter,
        numbers,
        &cents.with_precision_and_scale(21, 2)?,
        8192,
    );

    let texts: Vec<_> =
        numbers.iter().map(|key| format!("{:016x}@example.com", key & 1023)).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    probe("Utf8", &filter, &texts, &StringArray::from(texts.clone()), 8192);
    probe("Utf8View", &filter, &texts, &StringViewArray::from(texts.clone()), 8192);
    let dictionary: DictionaryArray<Int32Type> = texts.iter().copied().collect();
    probe("a dictionary of 1,024 strings", &filter, &texts, &dictionary, 8192);

    let batches: Vec<_> = (0..ROWS).step_by(8192).map(|start| int64.slice(start, 8192)).collect();
    let (mut rows, mut other_rows) = (Vec::new(), Vec::new());
    let slices = || numbers.chunks(8192).for_each(|keys| filter.select(keys, black_box(&mut rows)));
    let arrays = || {
        for batch in &batches {
            filter
                .select_arrow(&ArrowKeys::new(batch).unwrap(), black_box(&mut other_rows))
                .unwrap();
        }
    };
    compare("select Int64, 8192 rows a batch", [Box::new(slices), Box::new(arrays)]);

    let (mut one, mut other) = (builder.build()?, builder.build()?);
    let slices = || numbers.chunks(8192).for_each(|keys| one.insert_batch(keys));
    let arrays = || {
        for batch in &batches {
            other.insert_arrow(&ArrowKeys::new(batch).unwrap()).unwrap();
        }
    };
    compare("insert Int64, 8192 rows a batch", [Box::new(slices), Box::new(arrays)]);
    Ok(())
}
