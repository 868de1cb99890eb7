//! Every call, on every backend, against the reference.

use bloomline::*;
use rand::RngExt;

use crate::common::*;
use crate::reference::bloom::{Model, bits_of};
use crate::reference::hash::bytes_digest;

pub fn filter_and_model(backend: Backend, k: u32, bytes: usize, seed: u64) -> (BloomFilter, Model) {
    let builder = BloomFilter::builder(100).bytes(bytes).k(k).seed(seed).backend(backend);
    let filter = builder.build().unwrap();
    let model = Model::new(seed, k, filter.size_in_bytes());
    (filter, model)
}

/// Inserts the first part of `keys` through each call, then probes all of them through each.
fn check<K: Key>(
    empty: BloomFilter,
    mut model: Model,
    keys: &[K],
    digests: &[u64],
    inserted: usize,
) {
    let case = format!("{inserted} keys into {empty:?}");
    let members = &keys[..inserted];
    let new: Vec<bool> = digests[..inserted].iter().map(|&digest| model.insert(digest)).collect();
    let mut filters = [(); 5].map(|()| empty.clone());

    let singly: Vec<bool> = members.iter().map(|key| filters[0].insert(key)).collect();
    assert!(singly == new, "insert: {case}");
    let mut bitmap = vec![u64::MAX; inserted.div_ceil(64)];
    filters[1].test_and_insert_batch(members, &mut bitmap);
    assert!(bitmap == bitmap_of(&new), "test_and_insert_batch: {case}");
    filters[2].insert_batch(members);
    filters[3].extend(members);
    filters[4].insert_column(members);
    let bytes = model.bytes();
    for (call, filter) in filters.iter().enumerate() {
        assert!(filter.as_bytes() == bytes, "bits of call {call}: {case}");
    }

    // As many probes as inserts, about half of them members.
    let probes = keys.len() - inserted * 3 / 2..keys.len() - inserted / 2;
    let expected: Vec<bool> = digests[probes.clone()].iter().map(|&d| model.contains(d)).collect();
    assert_answers(&filters[0], &keys[probes], &expected);
}

/// Twice `length` keys, of which some repeat, often within one group.
fn keys_with_repeats(length: usize) -> Vec<u64> {
    let (mut keys, mut rng) = (random_keys(length as u64, 2 * length), rng(1));
    for row in 1..keys.len() {
        if rng.random_bool(0.2) {
            keys[row] = keys[row - rng.random_range(1..=row.min(12))];
        }
    }
    keys
}

#[test]
fn every_length_matches_the_model() {
    for (backend, length) in Backend::available().flat_map(|b| edge_lengths().map(move |n| (b, n)))
    {
        let keys = keys_with_repeats(length);
        for k in [8, [3, 13, 16][length % 3]] {
            let (filter, model) = filter_and_model(backend, k, 128 + length, length as u64);
            check(filter, model, &keys, &keys, length);
        }
    }
}

#[test]
fn every_k_matches_the_model() {
    let keys = keys_with_repeats(300);
    for (backend, k) in Backend::available().flat_map(|b| (1..=64).map(move |k| (b, k))) {
        let (filter, model) = filter_and_model(backend, k, 64 * k as usize, 0);
        check(filter, model, &keys, &keys, 300);
    }
}

#[test]
fn other_key_types_match_the_model() {
    for (backend, length) in
        Backend::available().flat_map(|b| [5, 23, 64, 77, 1100].map(|n| (b, n)))
    {
        let keys = keys_with_repeats(length);
        let new = || filter_and_model(backend, 8, 64 + length, 9);

        let narrow: Vec<u32> = keys.iter().map(|&key| key as u32).collect();
        let digests: Vec<u64> = narrow.iter().map(|&key| key.into()).collect();
        check(new().0, new().1, &narrow, &digests, length);

        let signed: Vec<i32> = keys.iter().map(|&key| key as i32).collect();
        let digests: Vec<u64> = signed.iter().map(|&key| i64::from(key) as u64).collect();
        check(new().0, new().1, &signed, &digests, length);

        let texts: Vec<String> =
            keys.iter().map(|key| key.to_string().repeat(*key as usize % 6)).collect();
        let digests: Vec<u64> = texts.iter().map(|text| bytes_digest(9, text.as_bytes())).collect();
        check(new().0, new().1, &texts, &digests, length);
    }
}

/// Beyond the second-level cache the pipeline prefetches, and nearly all probes miss.
#[test]
fn large_filters_match_the_model() {
    for (backend, k) in Backend::available().flat_map(|backend| [(backend, 8), (backend, 20)]) {
        let mut filter =
            BloomFilter::builder(1).bytes(6 << 20).k(k).seed(3).backend(backend).build().unwrap();
        let mut members = random_keys(1, 3000);
        filter.insert_batch(&members[..37]);
        filter.insert_batch(&members[37..]);
        assert_has_exactly_the_bits(&filter, &members);
        for share in [2, 50] {
            let mut keys = random_keys(2, 20_003);
            let expected: Vec<bool> = (0..keys.len()).map(|row| row % share == 0).collect();
            keys.iter_mut()
                .step_by(share)
                .zip(members.iter().cycle())
                .for_each(|(key, m)| *key = *m);
            assert_answers(&filter, &keys, &expected);
            assert_answers(&filter, &keys[..45], &expected[..45]);
            members.reverse();
        }
    }
}

#[track_caller]
fn assert_has_exactly_the_bits(filter: &BloomFilter, members: &[u64]) {
    let blocks = filter.size_in_bytes() as u64 / 64;
    let bits_of = |&key| bits_of(filter.seed(), filter.k().into(), blocks, key);
    let bits: std::collections::BTreeSet<u64> = members.iter().flat_map(bits_of).collect();
    assert!(bits.iter().all(|bit| filter.as_bytes()[(bit / 8) as usize] >> (bit % 8) & 1 == 1));
    assert_eq!((filter.stats().fill * 512.0 * blocks as f64).round(), bits.len() as f64);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_filter_past_2_to_the_32_bits_is_used_throughout() {
    let mut filter = BloomFilter::builder(1).bytes(600 << 20).k(8).seed(4).build().unwrap();
    let keys = random_keys(1, 1000);
    filter.insert_batch(&keys);
    assert_has_exactly_the_bits(&filter, &keys);
    assert!(
        filter.as_bytes()[599 << 20..]
            .iter()
            .chain(&filter.as_bytes()[512 << 20..])
            .any(|&byte| byte != 0)
    );
    for backend in Backend::available() {
        filter = filter.with_backend(backend).unwrap();
        assert_answers(&filter, &keys, &[true; 1000]);
    }
}

#[test]
fn a_short_bitmap_panics_and_inserts_nothing() {
    let mut filter = BloomFilter::new(100, 0.01).unwrap();
    let keys = random_keys(1, 65);
    let message = |call: &mut dyn FnMut()| {
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).unwrap_err();
        *panic.downcast::<String>().unwrap()
    };
    let expected = "the bitmap is too short: 65 keys need 2 words, and it has 1";
    assert_eq!(message(&mut || filter.contains_batch(&keys, &mut [0])), expected);
    assert_eq!(message(&mut || filter.test_and_insert_batch(&keys, &mut [0])), expected);
    assert_eq!(filter.stats().fill, 0.0);
}

#[test]
#[should_panic(expected = "out of bounds")]
fn refining_a_row_that_is_not_there_panics() {
    let mut rows: Vec<u32> = (1..=200).collect();
    BloomFilter::new(100, 0.01).unwrap().refine(&[0u64; 200], &mut rows);
}

#[test]
fn clear_clone_equality_and_debug() {
    let mut filter: BloomFilter = (0..1000).collect();
    let copy = filter.clone();
    assert_eq!(copy, filter);
    assert_eq!(copy.clone().with_backend(Backend::Scalar).unwrap(), filter);
    assert!(copy.as_bytes().as_ptr().addr().is_multiple_of(64));

    filter.clear();
    assert_ne!(copy, filter);
    assert_eq!(filter, copy.empty_like().unwrap());
    assert!(copy.contains(&999) && !filter.contains(&999));
    // Equal but for their seeds, which are random.
    assert_ne!(BloomFilter::new(10, 0.01).unwrap(), BloomFilter::new(10, 0.01).unwrap());

    let debug =
        format!("{copy:?} {:?} {:?}", copy.hasher(), BloomFilter::builder(1).seed(copy.seed()));
    assert!(debug.contains("k: 8") && !debug.contains(&copy.seed().to_string()), "{debug}");
}

#[test]
fn backends_are_listed_forced_and_refused() {
    assert_eq!(BloomFilter::new(1, 0.1).unwrap().backend(), Backend::fastest());
    for &backend in Backend::ALL {
        assert_eq!(backend.to_string().to_uppercase().parse::<Backend>().unwrap(), backend);
        match BloomFilter::builder(1).backend(backend).build() {
            Ok(filter) => assert_eq!(filter.backend(), backend),
            Err(error) => assert_eq!(
                error.to_string(),
                format!("the {backend} backend is not available on this CPU")
            ),
        }
        let is_listed = Backend::available().any(|listed| listed == backend);
        assert_eq!(BloomFilter::builder(1).backend(backend).build().is_ok(), is_listed);
    }
    assert!("sse9".parse::<Backend>().is_err());
    // Runs on emulated CPUs say what they expect.
    if let Ok(expected) = std::env::var("BLOOMLINE_EXPECTED_BACKEND") {
        assert_eq!(Backend::fastest().name(), expected);
    }
}
