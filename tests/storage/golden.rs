//! Committed files, which must open for ever and be rebuilt byte for byte on every platform.

use bloomline::*;

use crate::common::*;

#[test]
fn bloom_filters() {
    let texts: Vec<String> =
        (0..100).map(|index| "golden ".repeat(index % 12) + &index.to_string()).collect();
    for (name, rate) in
        [("bloom-k3.bloom", 0.1), ("bloom-k8.bloom", 0.01), ("bloom-k24.bloom", 1e-8)]
    {
        let builder =
            BloomFilter::builder(100).false_positive_rate(rate).seed(1).key_type(KeyType::Text);
        let stored = golden(name, &builder.build_from(&texts).unwrap().to_bytes());
        let filter = BloomFilter::from_bytes(&stored).unwrap();
        assert_answers(&filter, &texts, &[true; 100]);
        assert_eq!((filter.seed(), filter.planned_keys(), filter.promised_rate()), (1, 100, rate));
        assert_eq!(
            (filter.key_type(), Kind::of(&stored).unwrap()),
            (Some(KeyType::Text), Kind::Bloom)
        );
    }
}

#[test]
fn range_filter() {
    let mut filter =
        RangeFilter::builder(300, 1000).false_positive_rate(1e-6).seed(1).build().unwrap();
    filter.insert_range(5_000..7_000);
    filter.insert_range_under("object", 123_456..1 << 40);
    let stored = golden("range.bloom", &filter.to_bytes());
    let view = RangeFilter::view(&stored).unwrap();
    assert!(view.overlaps(6_999..8_000) && !view.overlaps(7_000..8_000));
    assert!(
        view.overlaps_under("object", 1 << 39..=1 << 39)
            && !view.overlaps_under("object", 0..123_000)
    );
    assert_refuses_damage::<RangeFilter>(&stored);
    with_resealed_damage(&stored, |mut filter: RangeFilter| {
        filter.insert_range(1..1 << 50);
        assert!(filter.overlaps(0..=3_000) && filter.count(&[77; 70]) == 70);
    });
}

#[test]
#[cfg(all(feature = "mmap", unix, target_pointer_width = "64"))]
fn live_file() {
    let folder = tempfile::tempdir().unwrap();
    let (made, copy) = (folder.path().join("made"), folder.path().join("copy"));
    let keys: Vec<u64> = (0..100).collect();
    BloomFilter::builder(100).seed(1).open_or_create(&made).unwrap().insert_batch(&keys);
    std::fs::write(&copy, golden("shared.bloom", &std::fs::read(&made).unwrap())).unwrap();
    assert_answers(&SharedBloomFilter::open(&copy).unwrap(), &keys, &[true; 100]);
}

/// Reads a file with nothing but `docs/format.md`.
#[test]
fn the_header_is_as_specified() {
    let filter = crate::sample(1000);
    let stored = filter.to_bytes();
    let word = |index: usize| u64::from_le_bytes(stored[8 * index..][..8].try_into().unwrap());
    let checksum = twox_hash::XxHash3_64::oneshot;
    assert_eq!(&stored[..16], b"\x89BLOOM\r\n\x01\0\x01\0\x01\0\x02\0");
    assert_eq!([word(2), word(3), word(4), word(5)], [7, 1000, 0.01f64.to_bits(), 1280]);
    assert_eq!([word(6), word(15)], [checksum(&stored[128..]), checksum(&stored[..120])]);
    assert_eq!((7..15).map(word).collect::<Vec<_>>(), [8, 20, 0, 0, 0, 0, 0, 0]);
    assert_eq!(&stored[128..], filter.as_bytes());
}
