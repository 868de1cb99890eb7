//! Measured rates against the rate asked for, and against the model.

use bloomline::*;

use crate::common::*;

/// The key with a given number. Members and strangers come from the same family.
type Family = fn(u64) -> u64;

fn scrambled(number: u64) -> u64 {
    crate::reference::hash::secret(1, number)
}

const FAMILIES: [(&str, Family); 12] = [
    ("random", scrambled),
    ("sequential", |i| i),
    ("strided", |i| i * 4096),
    ("shifted by 32", |i| i << 32),
    ("in the top bits", |i| i.reverse_bits()),
    ("byte-swapped", |i| i.swap_bytes()),
    ("equal halves", |i| i << 32 | i),
    ("timestamps", |i| 1_700_000_000_000_000_000 + i * 1_000_000_000),
    ("floats", |i| (i as f64).to_bits()),
    ("hashes with constant top bits", |i| scrambled(i) >> 12 | 0xabc << 52),
    ("hashes with constant low bits", |i| scrambled(i) << 12),
    ("32-bit hashes", |i| (i as u32).wrapping_mul(0x9e37_79b1).into()),
];

fn for_each_batch(family: Family, numbers: std::ops::Range<u64>, mut visit: impl FnMut(&[u64])) {
    let mut batch = vec![0; 1 << 14];
    for start in numbers.clone().step_by(batch.len()) {
        let batch = &mut batch[..(numbers.end - start).min(1 << 14) as usize];
        for (key, number) in batch.iter_mut().zip(start..) {
            *key = family(number);
        }
        visit(batch);
    }
}

fn hits(filter: &BloomFilter, family: Family, numbers: std::ops::Range<u64>) -> usize {
    let mut hits = 0;
    for_each_batch(family, numbers, |batch| hits += filter.count(batch));
    hits
}

/// The false positives among `probes` strangers, after checking that every member is found.
fn false_positives(builder: Builder<BloomOptions>, family: Family, probes: usize) -> usize {
    let mut filter = builder.build().unwrap();
    let keys = filter.planned_keys();
    for_each_batch(family, 0..keys, |batch| filter.insert_batch(batch));
    assert_eq!(hits(&filter, family, 0..keys) as u64, keys, "a false negative");
    hits(&filter, family, keys..keys + probes as u64)
}

#[test]
fn structured_keys_meet_every_rate() {
    for (name, family) in FAMILIES {
        for (seed, rate) in [0.1, 0.03, 0.01, 1e-3, 1e-4].into_iter().enumerate() {
            let probes = (1000.0 / rate) as usize;
            let builder = BloomFilter::builder(300_000).false_positive_rate(rate).seed(seed as u64);
            assert_rate_at_most(
                false_positives(builder, family, probes),
                probes,
                rate,
                (name, rate),
            );
        }
    }
}

#[test]
fn structured_keys_meet_one_in_a_million_with_seed_0() {
    const PROBES: usize = 40_000_000;
    let mut total = 0;
    for (name, family) in FAMILIES {
        let builder = BloomFilter::builder(200_000).false_positive_rate(1e-6).seed(0);
        let hits = false_positives(builder, family, PROBES);
        assert_rate_at_most(hits, PROBES, 1e-6, name);
        total += hits;
    }
    assert_rate_at_most(total, PROBES * FAMILIES.len(), 1e-6, "all together");
}

/// A weak hash can be right on average, and still ruin one filter in fifty.
#[test]
fn no_seed_is_bad_for_structured_keys() {
    for (name, family) in FAMILIES {
        for seed in 0..100 {
            let builder = BloomFilter::builder(16_384).seed(seed);
            assert_rate_at_most(
                false_positives(builder, family, 32_768),
                32_768,
                0.0105,
                (name, seed),
            );
        }
    }
}

#[test]
fn strings_and_tuples_meet_the_rate() {
    fn check<K: Key>(name: &str, key: impl Fn(u32) -> K) {
        let mut filter =
            BloomFilter::builder(100_000).false_positive_rate(0.001).seed(0).build().unwrap();
        filter.extend((0..100_000).map(&key));
        let hits = (100_000..600_000).filter(|&number| filter.contains(&key(number))).count();
        assert_rate_at_most(hits, 500_000, 0.001, name);
    }
    check("short", |i| i.to_string());
    check("padded", |i| format!("{i:012}"));
    check("in the middle", |i| format!("https://example.org/users/{i}/profile.html"));
    check("big-endian", |i| u64::from(i).to_be_bytes());
    check("pairs", |i| (i / 1000, i % 1000));
    check("128-bit", |i| u128::from(i) << 96);
}

#[test]
fn tiny_filters_meet_the_rate_on_average() {
    const SEEDS: usize = 400;
    for keys in [1, 2, 3, 5, 10, 30, 50, 51, 100, 106, 250, 500] {
        for rate in [0.1, 0.01, 1e-3, 1e-4] {
            let probes = ((4.0 / rate) as usize).max(200);
            let rates = (0..SEEDS as u64).map(|seed| {
                let builder = BloomFilter::builder(keys).false_positive_rate(rate).seed(seed);
                false_positives(builder, |i| i, probes) as f64 / probes as f64
            });
            // Tiny filters differ from seed to seed, so the spread is measured too.
            let (sum, squares) =
                rates.fold((0.0, 0.0), |(sum, squares), r| (sum + r, squares + r * r));
            let mean = sum / SEEDS as f64;
            let error = ((squares / SEEDS as f64 - mean * mean) / SEEDS as f64).sqrt();
            assert!(mean <= rate + 4.0 * error, "{keys} keys at {rate}: {mean} ± {error}");
        }
    }
}

#[test]
fn a_hundred_million_keys_meet_the_rate() {
    let builder = BloomFilter::builder(100_000_000).seed(0);
    assert_rate_at_most(false_positives(builder, |i| i, 5_000_000), 5_000_000, 0.01, "sequential");
}

#[test]
fn the_model_predicts_the_rate_of_every_k() {
    const PROBES: usize = 2_000_000;
    for k in (1..=17).chain([24, 30]) {
        let bits = 1.0 + 0.7 * f64::from(k);
        let plan = Planner::new().keys(500_000).bits_per_key(bits).k(k).plan().unwrap();
        let builder = BloomFilter::builder(500_000).bits_per_key(bits).k(k).seed(k.into());
        let measured = false_positives(builder, scrambled, PROBES) as f64 / PROBES as f64;
        let ratio = measured / plan.false_positive_rate;
        // Four standard deviations of the count, and 1% for how one filter differs from another.
        let tolerance = 0.01 + 4.0 / (plan.false_positive_rate * PROBES as f64).sqrt();
        assert!((ratio - 1.0).abs() < tolerance, "k = {k}: measured {measured}, planned {plan:?}");
    }
}

#[test]
fn statistics_track_keys_and_rate_up_to_twice_the_load() {
    for (planned, rate) in [(10_000, 0.1), (10_000, 0.01), (1_000_000, 0.01), (100_000, 1e-4)] {
        for keys in [planned / 2, planned, 2 * planned].into_iter().filter(|&keys| keys >= 10_000) {
            let mut filter =
                BloomFilter::builder(planned).false_positive_rate(rate).seed(2).build().unwrap();
            filter.extend((0..keys).chain(0..keys));
            let stats = filter.stats();
            assert!((stats.estimated_keys / keys as f64 - 1.0).abs() < 0.02, "{keys}: {stats:?}");
            assert_eq!((stats.bytes, stats.k), (filter.size_in_bytes() as u64, filter.k()));
            // Enough probes for 2,500 false positives, where that is affordable.
            let probes = (2500.0 / stats.false_positive_rate) as u64;
            if probes < 50_000_000 {
                let measured = hits(&filter, scrambled, 0..probes) as f64 / probes as f64;
                assert!(
                    (stats.false_positive_rate / measured - 1.0).abs() < 0.1,
                    "{measured}: {stats:?}"
                );
            }
        }
    }
    let mut tiny = BloomFilter::new(1, 0.01).unwrap();
    assert_eq!((tiny.stats().estimated_keys, tiny.stats().false_positive_rate), (0.0, 0.0));
    tiny.extend(0..100_000);
    assert_eq!(
        (tiny.stats().estimated_keys, tiny.stats().false_positive_rate),
        (f64::INFINITY, 1.0)
    );
}
