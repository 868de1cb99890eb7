//! Union, intersection and folding.

use bloomline::*;

use crate::common::*;

#[test]
fn union_and_intersection_are_bitwise() {
    let keys = random_keys(1, 3000);
    for backend in Backend::available() {
        let builder = BloomFilter::builder(3000).false_positive_rate(1e-4).seed(1).backend(backend);
        let [left, right, all] =
            [&keys[..2000], &keys[1000..], &keys].map(|k| builder.build_from(k).unwrap());

        let mut union = left.clone();
        union.union(&BloomFilter::view(&right.to_bytes()).unwrap()).unwrap();
        assert_eq!(union, all);

        let mut both = left.clone();
        both.intersect(&right).unwrap();
        let expected: Vec<u8> =
            left.as_bytes().iter().zip(right.as_bytes()).map(|(a, b)| a & b).collect();
        assert!(both.as_bytes() == expected);
        assert_eq!(both.count(&keys[1000..2000]), 1000);
    }
}

#[test]
fn a_mismatch_is_named_and_changes_nothing() {
    let builder = || BloomFilter::builder(100).bytes(640).k(8).seed(1).key_type(KeyType::Integer);
    let mut filter = builder().build_from(&[1, 2, 3]).unwrap();
    let before = filter.clone();
    for (other, message) in [
        (builder().seed(2), "the seed differs"),
        (builder().k(7), "the k differs: 8 against 7"),
        (builder().bytes(1280), "the block count differs: 10 against 20"),
        (builder().key_type(KeyType::Text), "the key type differs: integer against text"),
    ] {
        let other = other.build_from(&[4]).unwrap();
        assert_eq!(filter.union(&other).unwrap_err().to_string(), message);
        assert_eq!(filter.intersect(&other).unwrap_err().to_string(), message);
        assert_eq!(filter, before);
    }
}

#[test]
fn folding_keeps_keys_and_rate_and_wastes_little() {
    let strangers = random_keys(2, 400_000);
    for (planned, rate) in [(1_000_000, 0.01), (777_777, 0.1), (500_000, 1e-4), (9_000, 0.01)] {
        for count in [0, 10, 700, planned / 11, planned / 4] {
            let keys = random_keys(1, count);
            let builder = BloomFilter::builder(planned).false_positive_rate(rate).seed(3);
            let mut filter = builder.build_from(&keys).unwrap();
            filter.fold_to_rate(rate).unwrap();
            assert_eq!(filter.count(&keys), count);
            assert_rate_at_most(filter.count(&strangers), strangers.len(), rate, (planned, count));
            filter.extend(random_keys(3, (filter.planned_keys() as usize).saturating_sub(count)));
            // The keys that fill it up land unevenly in so few blocks.
            let rate_when_full = rate * (1.0 + 40.0 / (filter.size_in_bytes() as f64).sqrt());
            assert_rate_at_most(
                filter.count(&strangers),
                strangers.len(),
                rate_when_full,
                (planned, count),
            );
            let ideal = Planner::new().keys(count as u64).false_positive_rate(rate).plan().unwrap();
            assert!(
                filter.size_in_bytes() as u64 <= 5 * ideal.bytes / 2 + 128,
                "{filter:?} for {ideal:?}"
            );
            assert!(filter.promised_rate() == rate && filter.planned_keys() < planned as u64);
        }
    }
}

#[test]
fn an_even_fold_is_the_filter_that_would_have_been_built() {
    let keys = random_keys(1, 20_000);
    for k in [4, 8, 16] {
        let builder = BloomFilter::builder(1).k(k).seed(1);
        let mut folded = builder.clone().bytes(3 << 20).build_from(&keys).unwrap();
        folded.fold_to_rate(0.01).unwrap();
        assert_eq!(folded.size_in_bytes(), 48 << 10);
        assert_eq!(folded, builder.bytes(48 << 10).build_from(&keys).unwrap());
    }
}

#[test]
fn a_full_filter_does_not_fold() {
    let mut filter = BloomFilter::from_keys(0..10_000, 0.01).unwrap();
    let before = filter.to_bytes();
    filter.fold_to_rate(0.001).unwrap();
    assert!(filter.fold_to_rate(1.0).is_err());
    assert!(filter.to_bytes() == before);
}
