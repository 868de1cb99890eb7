//! Range keys and byte prefixes.

use std::ops::Bound::{Excluded, Unbounded};
use std::ops::RangeInclusive;

use bloomline::*;
use rand::RngExt;

use crate::common::*;

const MIB: u64 = 1 << 20;

/// So low a rate that every yes is a true one.
fn exact(buckets: usize, width: u64) -> RangeFilter {
    RangeFilter::builder(buckets, width).false_positive_rate(1e-12).seed(1).build().unwrap()
}

#[test]
#[expect(clippy::reversed_empty_ranges)]
fn ranges_end_where_they_say() {
    let mut filter = exact(100, MIB);
    assert!(!filter.overlaps(..));
    filter.insert_range(0..2_097_152);
    filter.insert_range(50 * MIB..50 * MIB);
    filter.insert_range(90 * MIB..=90 * MIB);
    assert!(filter.overlaps(2_097_151..2_097_152) && !filter.overlaps(2_097_152..2_097_153));
    assert!(filter.overlaps(..) && filter.overlaps(90 * MIB + 5..) && !filter.overlaps(91 * MIB..));
    assert!(!filter.overlaps(2 * MIB..90 * MIB) && filter.overlaps(2 * MIB..=90 * MIB));
    assert!(!filter.overlaps(5..5) && !filter.overlaps(9..3) && !filter.overlaps(..0));
    assert!(!filter.overlaps((Excluded(u64::MAX), Unbounded)));
    assert!(filter.contains(&MIB) && !filter.contains(&(50 * MIB)) && filter.bucket_width() == MIB);

    let mut same = filter.clone();
    assert!(!same.insert(&5) && same == filter);
    assert!(same.insert(&(50 * MIB)) && same != filter && same.overlaps(50 * MIB + 7..60 * MIB));
    assert_answers(&filter, &[0, 2 * MIB - 1, 2 * MIB, 90 * MIB], &[true, true, false, true]);
    assert!(RangeFilter::new(10, 0, 0.01).is_err() && RangeFilter::builder(0, 0).writer().is_err());
    let size_at = |rate| RangeFilter::new(10_000, 1, rate).unwrap().size_in_bytes();
    assert!([0.01, 0.1, 0.5, 0.99].map(size_at).is_sorted_by(|a, b| a > b));
}

#[test]
fn random_ranges_match_a_list_of_ranges() {
    for (seed, width) in [(1, 1), (2, 1000), (3, MIB)] {
        let (mut rng, mut filter, mut stored) = (rng(seed), exact(20_000, width), Vec::new());
        let mut random_range = |longest_bits: u32| {
            let start = rng.random::<u64>() >> rng.random_range(0..50);
            start
                ..=start.saturating_add(
                    rng.random::<u64>() >> (64 - rng.random_range(1..=longest_bits)),
                )
        };
        for prefix in (0..90u64).map(|index| index % 30) {
            let range = random_range(64);
            filter.insert_range_under(&prefix, range.clone());
            stored.push((prefix, range));
        }
        let buckets = |range: &RangeInclusive<u64>| (range.start() / width, range.end() / width);
        for (prefix, range) in &stored {
            let edges = [*range.start(), *range.end()].into_iter();
            let near =
                edges.flat_map(|at| [at.saturating_sub(width), at, at.saturating_add(width)]);
            for probe in near.map(|at| at..=at).chain((0..20).map(|_| random_range(11))) {
                let (first, last) = buckets(&probe);
                let expected = stored.iter().any(|(other, range)| {
                    other == prefix && buckets(range).0 <= last && first <= buckets(range).1
                });
                assert_eq!(filter.overlaps_under(prefix, probe.clone()), expected, "{probe:?}");
            }
            assert!(
                filter.overlaps_under(prefix, ..) && filter.overlaps_under(prefix, *range.end()..)
            );
        }
    }
}

#[test]
fn a_huge_range_does_not_fill_the_filter() {
    let mut filter = RangeFilter::builder(1000, 1).seed(1).build().unwrap();
    filter.insert_range_under("huge", 1..u64::MAX);
    assert!(filter.stats().estimated_keys < 700.0, "{:?}", filter.stats());
    let points = random_keys(1, 20_000);
    assert!(points.iter().all(|&at| filter.overlaps_under("huge", at..=at)));
    let hits = points.iter().filter(|&&at| filter.overlaps_under("other", at..=at)).count();
    assert_rate_at_most(hits, points.len(), 0.01, "another prefix");
    filter.insert_range(..);
    assert_answers(&filter, &points[..2000], &[true; 2000]);
}

#[test]
fn the_rate_grows_with_the_buckets_probed() {
    for rate in [0.1, 0.001] {
        let mut filter =
            RangeFilter::builder(50_000, 10).false_positive_rate(rate).seed(1).build().unwrap();
        filter.insert_range_under("huge", 1..u64::MAX);
        filter.insert_batch(&(0..49_350).map(|index| index * 100_000).collect::<Vec<u64>>());
        for buckets in [1, 4, 100] {
            let start = |index: u64| index * 100_000 + 5_000;
            let hits =
                (0..49_000).filter(|&i| filter.overlaps(start(i)..start(i) + 10 * buckets)).count();
            assert_rate_at_most(hits, 49_000, buckets as f64 * rate, (rate, buckets));
        }
    }
}

#[test]
fn the_rate_holds_with_every_level_in_use() {
    let mut filter =
        RangeFilter::builder(50_000, 1).false_positive_rate(0.1).seed(1).build().unwrap();
    filter.extend(0..49_900);
    (3..32).for_each(|level| filter.insert_range(1 << (2 * level)..2 << (2 * level)));
    let hits = (1..=40_000).filter(|prefix| filter.overlaps_under(prefix, 7..=7)).count();
    assert_rate_at_most(hits, 40_000, 0.1, "every level");
}

#[test]
fn ranges_that_overlap_keep_the_rate() {
    let (mut filter, mut rng) =
        (RangeFilter::builder(100 * 1024, 1).seed(1).build().unwrap(), rng(1));
    for prefix in 0..100 {
        for length in (0..=10).flat_map(|bits| [1 << bits; 40]) {
            let start = rng.random_range(0..=1024 - length);
            filter.insert_range_under(&prefix, start..start + length);
        }
    }
    let hits = (100..100_100).filter(|prefix| filter.overlaps_under(prefix, 500..501)).count();
    assert_rate_at_most(hits, 100_000, 0.01, "overlapping");
}

#[test]
fn range_filters_merge_clear_and_come_from_a_writer() {
    let (mut left, mut right) = (exact(100, 10), exact(100, 10));
    left.insert(&5);
    right.insert_range(1_000..1_000_000);
    left.union(&right).unwrap();
    assert!(left.overlaps(0..1) && left.overlaps(500_000..500_001) && !left.overlaps(10..1_000));
    let error = left.union(&exact(100, 11)).unwrap_err();
    assert_eq!(error.to_string(), "the bucket width differs: 10 against 11");
    left.clear();
    assert_eq!(left, right.empty_like().unwrap());

    let mut writer =
        RangeFilter::builder(0, 10).false_positive_rate(1e-9).seed(1).writer().unwrap();
    writer.extend((0..1000u64).chain([5000]));
    let written = writer.finish().unwrap();
    assert_eq!(written.planned_keys(), 101);
    assert!(
        written.overlaps(999..2000) && !written.overlaps(1000..5000) && written.overlaps(5009..)
    );
}

#[test]
fn byte_prefixes_answer_seeks() {
    let lengths = PrefixLengths::new(&[7, 3]).unwrap();
    let mut filter = BloomFilter::builder(100).false_positive_rate(1e-9).seed(1).build().unwrap();
    let keys = ["user:17:name", "user:20", "job", "ab"];
    filter.extend(keys.iter().flat_map(|key| lengths.prefixes_of(key)));
    let may_start = |prefix: &str| lengths.seek(prefix).is_none_or(|key| filter.contains(&key));
    for key in keys {
        assert!((0..=key.len()).all(|length| may_start(&key[..length])), "{key}");
    }
    assert!(
        !may_start("user:18")
            && !may_start("user:18:name")
            && !may_start("jog")
            && !may_start("abc")
    );
    // A prefix is not the whole key of the same bytes.
    assert!(!filter.contains("use"));
    assert!(PrefixLengths::new(&[]).is_err() && PrefixLengths::new(&[0]).is_err());
    assert!(PrefixLengths::new(&[129]).is_err() && PrefixLengths::new(&[128]).is_ok());
}
