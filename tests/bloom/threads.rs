//! The atomic filter, and building with several threads.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};

use bloomline::*;

use crate::calls::filter_and_model;
use crate::common::*;

#[test]
fn the_atomic_filter_matches_the_model() {
    for backend in Backend::available() {
        for (length, k) in [(0, 8), (5, 8), (23, 3), (64, 8), (131, 13), (1500, 8), (1500, 24)] {
            let (plain, mut model) = filter_and_model(backend, k, 256 + length, 1);
            let mut keys = random_keys(1, length);
            keys.extend_from_within(..length / 3);
            let new: Vec<bool> = keys.iter().map(|&key| model.insert(key)).collect();

            let [single, tested, batched, mut extended] =
                [(); 4].map(|()| AtomicBloomFilter::from(plain.clone()));
            assert!(keys.iter().map(|key| single.insert(key)).eq(new.iter().copied()));
            let mut bitmap = vec![0; keys.len().div_ceil(64)];
            tested.test_and_insert_batch(&keys, &mut bitmap);
            assert_eq!(bitmap, bitmap_of(&new));
            batched.insert_batch(&keys);
            extended.extend(&keys);
            assert_eq!((batched.k(), batched.size_in_bytes()), (k, plain.size_in_bytes()));

            keys.extend(random_keys(2, length));
            let expected: Vec<bool> = keys.iter().map(|&key| model.contains(key)).collect();
            assert_answers(&batched, &keys, &expected);
            assert_eq!(batched.stats(), batched.snapshot().unwrap().stats());
            for filter in [single, tested, batched, extended] {
                assert!(BloomFilter::from(filter).as_bytes() == model.bytes());
            }
        }
    }
}

#[test]
fn converting_does_not_copy_and_clear_forgets() {
    let plain = BloomFilter::from_keys(0..100, 0.01).unwrap();
    let address = plain.as_bytes().as_ptr();
    let atomic = AtomicBloomFilter::from(plain);
    assert!(atomic.contains(&7));
    atomic.clear();
    let plain = BloomFilter::from(atomic);
    assert_eq!((plain.as_bytes().as_ptr(), plain.stats().fill), (address, 0.0));
}

#[test]
fn racing_inserts_lose_no_bit() {
    let keys = random_keys(1, 160_000);
    let builder = BloomFilter::builder(keys.len()).seed(1);
    let atomic = AtomicBloomFilter::from(builder.build().unwrap());
    std::thread::scope(|scope| {
        for share in keys.chunks(20_000) {
            scope.spawn(|| {
                for burst in share.chunks(100) {
                    atomic.insert_batch(&burst[1..]);
                    atomic.insert(&burst[0]);
                    assert_eq!(atomic.count(burst), burst.len());
                }
            });
        }
    });
    assert_eq!(BloomFilter::from(atomic), builder.build_from(&keys).unwrap());
}

#[test]
fn threads_merge_their_own_filters_into_one() {
    let keys = random_keys(1, 40_000);
    let builder = BloomFilter::builder(keys.len()).seed(1);
    let atomic = AtomicBloomFilter::from(builder.build().unwrap());
    std::thread::scope(|scope| {
        for share in keys.chunks(10_000) {
            scope.spawn(|| {
                let mut own = atomic.empty_like().unwrap();
                own.insert_batch(&share[1_000..]);
                atomic.insert_batch(&share[..1_000]);
                atomic.union(&own).unwrap();
            });
        }
    });
    let other_seed = builder.clone().seed(2).build_from(&["stranger"]).unwrap();
    assert!(matches!(atomic.union(&other_seed), Err(Error::SeedMismatch)));
    assert!(atomic.union(&builder.clone().k(4).build_from(&["stranger"]).unwrap()).is_err());
    assert_eq!(BloomFilter::from(atomic), builder.build_from(&keys).unwrap());
}

#[test]
fn of_eight_threads_with_one_key_at_least_one_hears_new() {
    let filter =
        AtomicBloomFilter::from(BloomFilter::builder(1_000_000).k(4).seed(1).build().unwrap());
    let (heard, start) = ([const { AtomicUsize::new(0) }; 300], Barrier::new(8));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for (key, heard) in heard.iter().enumerate() {
                    start.wait();
                    heard.fetch_add(filter.insert(&key).into(), Ordering::Relaxed);
                    assert!(filter.contains(&key));
                }
            });
        }
    });
    assert!(heard.into_iter().all(|heard| heard.into_inner() >= 1));
}

/// Sorting starts beyond the third-level cache, which on most CPUs is smaller than this filter.
#[test]
fn a_sorted_column_build_gives_the_same_bits() {
    let builder = BloomFilter::builder(1).bytes(72 << 20).k(12).seed(1);
    let mut keys: Vec<u32> = (0..6_000_000).collect();
    // A run of one key overflows its bin.
    keys[1_000_000..1_100_000].fill(7);
    let mut expected = builder.build().unwrap();
    expected.insert_batch(&keys);
    assert!(builder.build_from(&keys).unwrap() == expected);
}

#[test]
#[cfg(feature = "rayon")]
fn parallel_calls_give_the_same_bits_and_answers() {
    let mut keys = random_keys(1, 1_300_001);
    keys[500_000..600_000].fill(7);
    let probes = KeysBy::new(&keys, |key| key ^ (key >> 63));
    for (threads, bytes, k) in [(1, 1 << 20, 8), (2, 1 << 20, 8), (3, 640, 3), (4, 72 << 20, 16)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut serial = BloomFilter::builder(1).bytes(bytes).k(k).seed(1).build().unwrap();
        serial.insert("earlier");
        let mut parallel = serial.clone();
        serial.insert_batch(&keys);
        pool.install(|| parallel.par_insert_column(&keys));
        assert!(parallel == serial, "{threads} threads");

        let [mut expected, mut found] = [0, u64::MAX].map(|word| vec![word; keys.len() / 64 + 2]);
        serial.contains_batch(&probes, &mut expected);
        pool.install(|| serial.par_contains_batch(&probes, &mut found));
        assert!(found == expected, "{threads} threads");
    }
}
