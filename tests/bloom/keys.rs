//! Which values are the same key, and which are not.

use std::borrow::Cow;
use std::collections::HashSet;

use bloomline::*;

use crate::common::*;
use crate::reference::hash::{bytes_digest, pair_digest};

fn digest<K: Key + ?Sized>(key: &K) -> u64 {
    key.digest(&KeyHasher::new(5))
}

#[test]
fn integers_are_equal_by_value() {
    let hundred = [
        digest(&100u8),
        digest(&100i8),
        digest(&100u16),
        digest(&100i16),
        digest(&100u32),
        digest(&100i32),
        digest(&100u64),
        digest(&100i64),
        digest(&100usize),
        digest(&100isize),
        digest(&100u128),
        digest(&100i128),
    ];
    assert_eq!(hundred, [100; 12]);
    let negative =
        [digest(&-3i8), digest(&-3i16), digest(&-3i32), digest(&-3isize), digest(&-3i128)];
    assert_eq!(negative, [digest(&-3i64); 5]);
    assert_ne!(digest(&u32::MAX), digest(&-1i32));
    assert_eq!(digest(&i128::from(u64::MAX - 1)), digest(&(u64::MAX - 1)));
    assert_eq!(digest(&(7i128 << 70 | 9)), digest(&(7u128 << 70 | 9)));
    assert_eq!(digest(&(7u128 << 70 | 9)), pair_digest(5, 9, 7 << 6));
    assert_eq!(digest(&(-1i128 << 64)), pair_digest(5, 0, u64::MAX));
}

#[test]
fn slices_read_in_place_agree_with_single_keys() {
    let mut filter = BloomFilter::builder(100).false_positive_rate(1e-9).seed(1).build().unwrap();
    filter.extend(-50..0);
    let expected: Vec<bool> = (-50..50).map(|key| key < 0).collect();
    assert_answers(&filter, &(-50..50).collect::<Vec<isize>>(), &expected);
    assert_answers(&filter, &(-50..50).collect::<Vec<i64>>(), &expected);
    assert_answers(&filter, &(-50..50).collect::<Vec<i8>>(), &expected);
    assert_answers(&filter, &(0..100).collect::<Vec<usize>>(), &[false; 100]);
}

#[test]
fn zeros_are_one_key_and_so_are_nans() {
    let mut filter = BloomFilter::builder(10).false_positive_rate(1e-9).seed(1).build().unwrap();
    filter.insert_batch(&[-0.0, f64::from_bits(0xfff0_0000_0000_0001), 1.5]);
    let keys = [0.0, f64::NAN, -f64::NAN, 1.5, -1.5, f64::INFINITY, f64::from_bits(1)].repeat(20);
    let expected = [true, true, true, true, false, false, false].repeat(20);
    assert_answers(&filter, &keys, &expected);
    assert_answers(&filter, &[0.0f32, f32::NAN, 1.5, 1.25], &[true, true, true, false]);
}

#[test]
fn text_and_bytes_are_alike_at_every_length() {
    let same = [
        digest("bloom"),
        digest(&String::from("bloom")),
        digest(b"bloom"),
        digest(&b"bloom"[..]),
        digest(&b"bloom".to_vec()),
        digest(&Cow::from("bloom")),
        digest(&Box::<str>::from("bloom")),
        digest(&&"bloom"),
    ];
    assert_eq!(same, [bytes_digest(5, b"bloom"); 8]);
    let bytes: Vec<u8> = random_keys(1, 300).into_iter().map(|key| key as u8).collect();
    for length in 0..300 {
        assert_eq!(digest(&bytes[..length]), bytes_digest(5, &bytes[..length]), "{length} bytes");
    }
}

#[test]
fn every_bit_and_the_length_of_a_string_count() {
    for (seed, background) in [(0, 0x00), (0, 0xff), (5, b'a')] {
        let (hasher, mut seen) = (KeyHasher::new(seed), HashSet::new());
        for length in 0..=80 {
            let mut bytes = vec![background; length];
            assert!(seen.insert(hasher.bytes(&bytes)), "{length} bytes");
            for bit in 0..8 * length {
                bytes[bit / 8] ^= 1 << (bit % 8);
                assert!(seen.insert(hasher.bytes(&bytes)), "bit {bit} of {length} bytes");
                bytes[bit / 8] = background;
            }
        }
    }
}

#[test]
fn tuples_keep_order_and_boundaries() {
    assert_eq!(
        digest(&(1u8, "a", 2.0)),
        pair_digest(5, pair_digest(5, 1, digest("a")), digest(&2.0))
    );
    assert_ne!(digest(&(1, 2)), digest(&(2, 1)));
    assert_ne!(digest(&("ab", "c")), digest(&("a", "bc")));
    let grid: HashSet<u64> = (0..300 * 300).map(|cell| digest(&(cell / 300, cell % 300))).collect();
    assert_eq!(grid.len(), 300 * 300);
}

#[test]
fn any_hash_type_and_any_hash_function_work() {
    #[derive(Hash)]
    struct Row(u16, String, Option<u32>, Vec<u64>);
    let row =
        |i: u16| Row(i, format!("row {}", i % 7), i.is_multiple_of(2).then_some(1), vec![i.into()]);
    let rows: Vec<Row> = (0..200).map(row).collect();
    let builder = BloomFilter::builder(100).false_positive_rate(1e-9).seed(1);

    let by_hash = builder.build_from(&KeysBy::new(&rows[..100], ByHash)).unwrap();
    assert_eq!(by_hash.count(&KeysBy::new(&rows, ByHash)), 100);
    assert!(by_hash.contains(&ByHash(row(99))));

    let own_hash = |row: &Row| u32::from(row.0).wrapping_mul(2_654_435_761);
    let by_own = builder.build_from(&KeysBy::new(&rows[..100], own_hash)).unwrap();
    assert_eq!(by_own.count(&KeysBy::new(&rows, own_hash)), 100);
    assert!(by_own.contains(&own_hash(&rows[5])));
}

#[test]
fn a_hashed_key_answers_as_the_key_and_knows_its_seed() {
    let texts: Vec<String> = (0..500).map(|i| format!("https://example.org/{i}")).collect();
    let hashed: Vec<HashedKey> = texts.iter().map(|text| KeyHasher::new(7).hash(text)).collect();
    for rate in [0.3, 0.01, 1e-5] {
        let builder = BloomFilter::builder(0).false_positive_rate(rate).seed(7);
        let filter = builder.build_from(&texts[..200]).unwrap();
        assert_eq!(filter, builder.build_from(&hashed[..200]).unwrap());
        let expected: Vec<bool> = texts.iter().map(|text| filter.contains(text)).collect();
        assert_answers(&filter, &hashed, &expected);
        assert!(
            hashed
                .iter()
                .zip(expected)
                .all(|(&key, hit)| filter.contains_hashed(key).unwrap() == hit)
        );
    }
    let stranger = BloomFilter::builder(10).seed(8).build().unwrap();
    assert!(matches!(stranger.contains_hashed(hashed[0]), Err(Error::SeedMismatch)));
    assert!(std::panic::catch_unwind(|| stranger.count(&hashed)).is_err());
}

#[test]
fn a_batch_that_miscounts_its_digests_panics() {
    struct Short;
    impl Keys for Short {
        fn key_count(&self) -> usize {
            100
        }
        fn digest_at(&self, _: usize, _: &KeyHasher) -> u64 {
            0
        }
        fn digests_in(
            &self,
            _: std::ops::Range<usize>,
            _: &KeyHasher,
        ) -> impl Iterator<Item = u64> {
            0..3
        }
    }
    assert!(std::panic::catch_unwind(|| BloomFilter::new(10, 0.1).unwrap().count(&Short)).is_err());
}

/// They may get wrong answers or a panic. The sanitizers check that they get nothing worse.
#[test]
fn keys_that_lie_or_panic_leave_the_filter_whole() {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    struct Lying(usize, Vec<u64>);
    impl Keys for Lying {
        fn key_count(&self) -> usize {
            self.0
        }
        fn digest_at(&self, row: usize, _: &KeyHasher) -> u64 {
            self.1[row]
        }
        fn as_digests(&self) -> Option<Digests<'_>> {
            self.1.len().is_multiple_of(2).then_some(Digests::U64(&self.1))
        }
    }
    struct Boasting(std::ops::Range<u64>);
    impl Iterator for Boasting {
        type Item = u64;
        fn next(&mut self) -> Option<u64> {
            self.0.next().inspect(|&key| assert!(key != 1_500))
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (5_000, Some(5_000))
        }
    }

    let members = random_keys(1, 1_000);
    for backend in Backend::available() {
        let builder = BloomFilter::builder(10_000).seed(1).backend(backend);
        let mut filter = builder.build_from(&members).unwrap();
        for (claimed, held) in
            [(3, 60), (60, 3), (60, 4), (100, 2_000), (2_000, 100), (2_000, 1_501)]
        {
            let keys = Lying(claimed, random_keys(2, held));
            let calls: [fn(&mut BloomFilter, &Lying); 5] = [
                |filter, keys| filter.insert_batch(keys),
                |filter, keys| filter.insert_column(keys),
                |filter, keys| filter.contains_batch(keys, &mut vec![0; keys.0.div_ceil(64)]),
                |filter, keys| filter.select(keys, &mut Vec::new()),
                |filter, keys| filter.refine(keys, &mut (0..keys.0 as u32).collect()),
            ];
            for call in calls {
                let _ = catch_unwind(AssertUnwindSafe(|| call(&mut filter, &keys)));
            }
        }
        filter.extend(Boasting(0..10));
        assert!(catch_unwind(AssertUnwindSafe(|| filter.extend(Boasting(0..2_000)))).is_err());
        assert_eq!(filter.count(&members), members.len());
    }
}
