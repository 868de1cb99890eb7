//! What cuckoo and quotient filters share: inserting, removing and merging.

use std::collections::BTreeMap;

use bloomline::*;
use rand::RngExt;

use crate::common::*;

/// The copies of each fingerprint.
pub type Copies = BTreeMap<u128, u64>;

/// A filter and its model, which take the same random operations.
pub trait Modelled {
    /// The model's name for a key's fingerprint.
    fn namer(&self) -> Box<dyn Fn(u64) -> u128>;

    fn assert_holds(&self, model: &Copies);
}

for_each_filter!([cuckoo: CuckooFilter, quotient: QuotientFilter] {
    /// Fills and drains the filter twice, by single calls and batches, with keys that often repeat.
    fn run_against_model(mut filter: F, capacity: usize, seed: u64) -> F {
        let (name, mut model, mut rng) = (filter.namer(), Copies::new(), rng(seed));
        let pool = random_keys(seed, 2 * capacity);
        for round in 0..48 {
            let popular = pool[rng.random_range(0..3)];
            let mut key = || if rng.random_bool(0.04) { popular } else { pool[rng.random_range(0..pool.len())] };
            let keys: Vec<u64> = (0..capacity / 5 + round).map(|_| key()).collect();
            let (inserting, singly) = (round % 24 < 10, round % 3 == 0);
            let mut bitmap = vec![u64::MAX; keys.len().div_ceil(64)];
            let mut answers = Vec::new();
            let mut done = keys.len();
            match (inserting, singly) {
                (true, true) => {
                    answers.extend(keys.iter().map_while(|key| filter.insert(key).ok()));
                    done = answers.len();
                }
                (true, false) => match filter.test_and_insert_batch(&keys, &mut bitmap) {
                    Err(Error::Full { accepted, .. } | Error::TooManyCopies { accepted, .. }) => done = accepted,
                    other => other.unwrap(),
                },
                (false, true) => answers.extend(keys.iter().map(|key| filter.remove(key))),
                (false, false) => filter.test_and_remove_batch(&keys, &mut bitmap),
            }
            let mut expected = vec![false; keys.len()];
            for (&key, expected) in keys[..done].iter().zip(&mut expected) {
                let copies = model.entry(name(key)).or_default();
                *expected = (*copies == 0) == inserting;
                *copies = if inserting { *copies + 1 } else { copies.saturating_sub(1) };
            }
            model.retain(|_, copies| *copies > 0);
            if singly {
                assert_eq!(answers, expected[..done]);
            } else {
                assert_eq!(bitmap, bitmap_of(&expected));
            }
            assert_eq!(filter.len(), model.values().sum());
            if round % 4 == 1 {
                filter.assert_holds(&model);
                let copies: Vec<u64> = pool.iter().map(|&key| *model.get(&name(key)).unwrap_or(&0)).collect();
                assert!(pool.iter().map(|key| filter.copies_at_most(key)).eq(copies.iter().copied()));
                assert_answers(&filter, &pool, &copies.iter().map(|&copies| copies > 0).collect::<Vec<_>>());
            }
        }
        filter
    }

    #[test]
    fn random_operations_match_the_model_on_every_backend() {
        for bits in (2..=21).chain([27, 28, 29, 33, 47, 48]) {
            let capacity = [30, 200, 700][bits as usize % 3];
            let builder = F::builder(capacity).fingerprint_bits(bits).seed(bits.into());
            // Cuckoo filters start at 7 bits.
            if bits < 7 && builder.build().is_err() {
                continue;
            }
            let on = |backend| run_against_model(builder.clone().backend(backend).build().unwrap(), capacity, bits.into());
            let filters: Vec<F> = Backend::available().map(on).collect();
            assert!(filters.iter().all(|filter| *filter == filters[0]));
        }
    }

    #[test]
    fn the_planned_keys_always_fit() {
        let keys = random_keys(1, 100_000);
        for (count, seed) in (0..3_000).map(|index| index % 300).chain([1_000, 5_000, 30_000, 100_000]).zip(0..) {
            let mut filter = F::builder(count).false_positive_rate(0.1).seed(seed).build().unwrap();
            filter.insert_batch(&keys[..count]).unwrap();
            assert_eq!(filter.count(&keys[..count]), count);
        }
    }

    #[test]
    fn a_batch_leaves_the_bytes_that_single_calls_do() {
        let keys = random_keys(1, 20_000);
        let mut batched = F::builder(keys.len()).seed(1).build().unwrap();
        let (mut singly, mut extended) = (batched.empty_like().unwrap(), batched.clone());
        batched.insert_batch(&keys).unwrap();
        keys.iter().for_each(|key| _ = singly.insert(key).unwrap());
        extended.extend(&keys);
        assert!(batched == singly && batched == extended);

        assert_eq!(batched.remove_batch(&keys), keys.len());
        singly.clear();
        assert!(batched.is_empty() && batched == singly);
    }

    /// The pipeline then prefetches.
    #[test]
    fn beyond_the_cache_batches_do_as_single_calls_do() {
        let keys = random_keys(1, 6_000);
        let mut singly = F::builder(2_000_000).fingerprint_bits(14).seed(1).build().unwrap();
        let (mut batched, mut merged) = (singly.clone(), singly.clone());
        keys[..4_000].iter().for_each(|key| _ = singly.insert(key).unwrap());
        keys[..1_000].iter().for_each(|key| _ = singly.remove(key));
        batched.insert_batch(&keys[..4_000]).unwrap();
        assert_eq!(batched.remove_batch(&keys[..1_000]), 1_000);
        assert!(batched == singly);

        merged.union(&batched).unwrap();
        let held: Vec<bool> = (0..6_000).map(|row| (1_000..4_000).contains(&row)).collect();
        assert_answers(&merged, &keys, &held);
    }

    #[test]
    fn an_error_counts_the_keys_of_the_whole_call() {
        let keys = random_keys(1, 25_000);
        let mut tested = F::builder(20_000).seed(1).build().unwrap();
        tested.insert_batch(&[1, 2, 3]).unwrap();
        let mut extended = tested.clone();
        let outcomes = [tested.test_and_insert_batch(&keys, &mut [0; 400]), extended.try_extend(&keys)];
        for (outcome, filter) in outcomes.into_iter().zip([tested, extended]) {
            let Err(Error::Full { accepted, .. }) = outcome else { panic!("they fit") };
            assert_eq!((filter.len(), filter.count(&keys[..accepted])), (3 + accepted as u64, accepted));
        }
    }

    #[test]
    fn inserting_past_full_keeps_every_accepted_key() {
        let keys = random_keys(1, 25_000);
        let mut filter = F::builder(20_000).seed(1).build().unwrap();
        let Err(Error::Full { accepted, .. }) = filter.insert_batch(&keys) else { panic!("they fit") };
        assert!(accepted >= 20_000 && filter.stats().load > 0.95);
        let mut held = keys[..accepted].to_vec();
        for key in &keys[accepted..accepted + 500] {
            let before = filter.clone();
            match filter.insert(key) {
                Ok(_) => held.push(*key),
                Err(error) => assert!(matches!(error, Error::Full { accepted: 0, .. }) && filter == before),
            }
        }
        assert_eq!((filter.count(&held), filter.len()), (held.len(), held.len() as u64));
    }

    #[test]
    fn removing_one_of_two_keys_that_share_a_fingerprint_leaves_the_other() {
        let mut filter = F::builder(100).false_positive_rate(0.05).seed(1).build().unwrap();
        filter.insert(&0).unwrap();
        let twin = (1..).find(|key| filter.contains(key)).unwrap();
        assert!(!filter.insert(&twin).unwrap());
        assert!(filter.remove(&0) && filter.contains(&twin));
        assert!(filter.remove(&twin) && !filter.contains(&twin) && !filter.remove(&twin));
    }

    #[test]
    fn a_union_holds_the_copies_of_both() {
        let keys = random_keys(1, 6_000);
        let builder = F::builder(6_000).seed(1);
        let (mut left, right) = (builder.build_from(&keys[..3_000]).unwrap(), builder.build_from(&keys[2_000..5_000]).unwrap());
        left.union(&F::view(&right.to_bytes()).unwrap()).unwrap();
        let (name, mut model) = (left.namer(), Copies::new());
        for &key in keys[..3_000].iter().chain(&keys[2_000..5_000]) {
            *model.entry(name(key)).or_default() += 1;
        }
        left.assert_holds(&model);
        assert_eq!(left.len(), 6_000);

        let before = left.clone();
        assert!(matches!(left.union(&right), Err(Error::Full { .. })));
        assert!(matches!(left.union(&builder.clone().seed(2).build().unwrap()), Err(Error::SeedMismatch)));
        for other in [builder.fingerprint_bits(20), F::builder(5_000).seed(1)] {
            assert!(matches!(left.union(&other.build().unwrap()), Err(Error::ShapeMismatch { .. })));
        }
        assert_eq!(left, before);
    }

    #[test]
    fn too_many_keys_are_refused_before_allocating() {
        assert!(matches!(F::new(usize::MAX, 0.01), Err(Error::TooLarge { .. } | Error::RateTooLow { .. } | Error::OutOfMemory { .. })));
        assert!(matches!(F::new(500_000_000, 1e-12), Err(Error::RateTooLow { .. })));
    }

    #[test]
    fn a_damaged_table_can_be_changed_without_harm() {
        let keys = [random_keys(1, 400), vec![7; 8]].concat();
        let sound = F::builder(500).fingerprint_bits(7).seed(1).build_from(&keys[100..]).unwrap();
        with_resealed_damage::<F>(&sound.to_bytes(), |mut filter| {
            let _ = sound.clone().union(&filter);
            let _ = filter.clone().union(&sound);
            let _ = filter.insert_batch(&keys);
            assert!(keys.iter().all(|key| filter.copies_at_most(key) <= 1 << 62));
            assert_eq!(filter.count(&keys), keys.iter().filter(|key| filter.contains(key)).count());
            filter.remove_batch(&keys);
            keys.iter().for_each(|key| drop(filter.insert(key)));
        });
    }
});
