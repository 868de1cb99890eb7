//! The counting, window and scalable filters, and the bit-sliced index.

#[path = "../reference/bloom.rs"]
mod bloom;
#[path = "../common/mod.rs"]
mod common;
#[path = "../reference/hash.rs"]
mod hash;

mod counting;
mod index;
mod rates;
mod scalable;
mod stored;
mod tiny;
mod window;

use bloomline::Filter;
use common::*;
use rand::RngExt;
use rand::rngs::SmallRng;

/// Batch lengths on both sides of a group, a word and a slab.
const LENGTHS: [usize; 12] = [0, 1, 7, 8, 9, 63, 64, 65, 130, 200, 1_025, 2_500];

/// Keys below `universe`, so that they repeat within a batch and between batches.
fn draw(rng: &mut SmallRng, count: usize, universe: u64) -> Vec<u64> {
    (0..count).map(|_| rng.random_range(0..universe)).collect()
}

/// The answers that a batch call writes over a dirty bitmap. It must clear the spare bits.
fn answers_of(count: usize, call: impl FnOnce(&mut [u64])) -> Vec<bool> {
    let mut bitmap = vec![u64::MAX; count / 64 + 2];
    call(&mut bitmap);
    let mut answers: Vec<bool> =
        (0..64 * bitmap.len()).map(|bit| bitmap[bit / 64] >> (bit % 64) & 1 == 1).collect();
    assert!(!answers.drain(count..).any(|spare| spare), "a spare bit is set");
    answers
}

/// Checks every probe call against a model's answers.
#[track_caller]
fn assert_probes(filter: &impl Filter, keys: &[u64], model: impl Fn(u64) -> bool) {
    let expected: Vec<bool> = keys.iter().map(|&key| model(key)).collect();
    assert_answers(filter, keys, &expected);
}

/// The share of `count` keys from 2^62 up that test present.
fn measured_rate(filter: &impl Filter, count: u64) -> f64 {
    filter.count(&Vec::from_iter(1 << 62..(1 << 62) + count)) as f64 / count as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not near {expected}");
}

/// Four standard deviations of a rate that is measured with `count` keys, as a share of the rate.
fn sampling_error(rate: f64, count: u64) -> f64 {
    4.0 / (rate * count as f64).sqrt()
}

#[test]
fn odd_sizes_and_rates_give_a_working_filter_or_an_error() {
    use bloomline::*;

    for keys in [0, 1, 3, 500_000_000, usize::MAX] {
        for rate in [0.0, f64::NAN, 1e-300, 1e-12, 0.99, 1.0] {
            let possible = keys <= 3 && [1e-12, 0.99].contains(&rate);
            if keys == 500_000_000 && rate == 0.99 {
                continue;
            }
            let found = [
                RangeFilter::new(keys, 1, rate)
                    .map(|mut filter| filter.insert(&7) && filter.contains(&7)),
                CountingBloomFilter::new(keys, rate)
                    .map(|mut filter| filter.insert(&7) && filter.contains(&7)),
                WindowBloomFilter::new(keys, rate)
                    .map(|mut filter| filter.insert(&7) && filter.contains(&7)),
                ScalableBloomFilter::builder(keys)
                    .false_positive_rate(rate)
                    .build_from(&[7])
                    .map(|filter| filter.contains(&7)),
            ];
            assert_eq!(
                found.map(Result::ok),
                [possible.then_some(true); 4],
                "{keys} keys at {rate}"
            );
        }
    }
}

#[test]
fn a_union_names_what_differs() {
    use bloomline::*;

    let window =
        |keys, seed| WindowBloomFilter::builder(keys).manual_rotation().seed(seed).build().unwrap();
    assert!(matches!(window(100, 1).union(&window(100, 2)), Err(Error::SeedMismatch)));
    assert!(matches!(window(100, 1).union(&window(900, 1)), Err(Error::ShapeMismatch { .. })));
    let range = |keys, seed| RangeFilter::builder(keys, 1).seed(seed).build().unwrap();
    assert!(matches!(range(100, 1).union(&range(100, 2)), Err(Error::SeedMismatch)));
    assert!(matches!(range(100, 1).union(&range(900, 1)), Err(Error::ShapeMismatch { .. })));
}

#[test]
fn a_stage_cannot_claim_more_keys_than_its_bytes_could_hold() {
    use bloomline::*;

    let mut stored = ScalableBloomFilter::builder(10).seed(1).build().unwrap().to_bytes();
    // The header has 16 words, and the capacity is the third of the stage's.
    set_header_word(&mut stored, 18, 4_000_000_000);
    reseal(&mut stored);
    assert!(matches!(ScalableBloomFilter::from_bytes(&stored), Err(Error::Damaged(_))));
}
