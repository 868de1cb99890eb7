//! Every kind meets its rate on structured keys, and with few keys.

use bloomline::*;

use crate::common::*;

const RATE: f64 = 0.01;

/// Builds a filter of some members under a seed, and counts its hits among some keys.
type Hits = fn(&[u64], u64, &[u64]) -> usize;

const KINDS: [(&str, Hits); 5] = [
    ("counting", |members, seed, keys| {
        let builder = CountingBloomFilter::builder(0).false_positive_rate(RATE).seed(seed);
        builder.build_from(members).unwrap().count(keys)
    }),
    ("window", |members, seed, keys| {
        let builder = WindowBloomFilter::builder(members.len()).false_positive_rate(RATE);
        let mut filter = builder.seed(seed).build().unwrap();
        filter.insert_batch(members);
        filter.count(keys)
    }),
    ("scalable", |members, seed, keys| {
        let builder = ScalableBloomFilter::builder(members.len() / 10).false_positive_rate(RATE);
        let mut filter = builder.seed(seed).build().unwrap();
        filter.insert_batch(members).unwrap();
        filter.count(keys)
    }),
    ("index", |members, seed, keys| {
        let mut index = BloomIndex::builder().false_positive_rate(RATE).seed(seed).build().unwrap();
        index.add(members).unwrap();
        index.count(keys)
    }),
    ("range", |members, seed, keys| {
        let builder = RangeFilter::builder(members.len() + 2, 1).false_positive_rate(RATE);
        let mut filter = builder.seed(seed).build().unwrap();
        // The two ends keep it from ruling strangers out by its extent.
        filter.extend(members.iter().chain(&[0, u64::MAX]));
        filter.count(keys)
    }),
];

#[test]
fn structured_keys_meet_the_rate() {
    let families: [fn(u64) -> u64; 4] = [|i| i, |i| i << 32, u64::swap_bytes, u64::reverse_bits];
    for (number, family) in families.into_iter().enumerate() {
        let keys = Vec::from_iter((0..74_576).map(family));
        let (members, strangers) = keys.split_at(24_576);
        for (kind, hits) in KINDS {
            assert_eq!(hits(members, 0, members), members.len(), "{kind}");
            assert_rate_at_most(hits(members, 0, strangers), strangers.len(), RATE, (kind, number));
        }
    }
}

#[test]
fn few_keys_meet_the_rate_on_average() {
    for count in [1, 2, 16, 50, 192, 500] {
        let keys = random_keys(count as u64, count + 500);
        let (members, strangers) = keys.split_at(count);
        for (kind, hits) in KINDS {
            let total = (0..40).map(|seed| hits(members, seed, strangers)).sum();
            assert_rate_at_most(total, 40 * strangers.len(), RATE, (kind, count));
        }
    }
}
