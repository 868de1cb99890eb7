//! What holds for all five: rates, sizes and storing.

use bloomline::*;

use crate::common::*;

for_each_filter!([cuckoo: CuckooFilter, quotient: QuotientFilter, xor: XorFilter, fuse: FuseFilter, ribbon: RibbonFilter] {
    fn built(keys: &[u64], rate: f64, seed: u64) -> F {
        F::builder(0).false_positive_rate(rate).seed(seed).build_from(keys).unwrap()
    }

    #[test]
    fn the_rate_is_met_and_predicted() {
        let (members, strangers) = (random_keys(1, 20_000), random_keys(2, 1_000_000));
        for rate in [0.6, 0.1, 0.01, 0.004, 1e-4, 1e-6, 1e-12] {
            let filter = built(&members, rate, 3);
            assert_eq!(filter.count(&members), members.len());
            let (hits, predicted) = (filter.count(&strangers), filter.stats().false_positive_rate);
            assert!(predicted <= rate && filter.promised_rate() == rate);
            let expected = predicted * strangers.len() as f64;
            let allowed = 5.0 * expected.sqrt() + 0.01 * expected + 3.0;
            assert!((hits as f64 - expected).abs() < allowed, "{rate}: {hits} against {expected}");
        }
    }

    #[test]
    fn small_filters_meet_the_rate_on_average() {
        let strangers = random_keys(0, 4_000);
        for count in [1, 2, 3, 7, 20, 100, 500] {
            let hits = (1..=100).map(|seed| built(&random_keys(seed, count), 0.016, seed).count(&strangers));
            assert_rate_at_most(hits.sum(), 100 * strangers.len(), 0.016, count);
        }
    }

    #[test]
    fn patterned_keys_have_the_rate_of_random_ones() {
        let patterns: [fn(u64) -> u64; 5] =
            [|i| i, |i| i << 32, u64::swap_bytes, |i| i << 44 | 0xabc, |i| i << 32 | i];
        for (seed, pattern) in (0..15).zip(patterns.into_iter().cycle()) {
            let keys: Vec<u64> = (0..220_000).map(pattern).collect();
            let (members, strangers) = keys.split_at(20_000);
            let filter = built(members, 0.004, seed);
            assert_eq!(filter.count(members), members.len());
            assert_rate_at_most(filter.count(strangers), strangers.len(), 0.004, seed);
        }
    }

    #[test]
    fn odd_requests_give_a_filter_or_an_error() {
        for keys in [&[][..], &[1], &[1, 2, 3]] {
            let with = |rate| F::builder(0).false_positive_rate(rate).build_from(keys);
            for rate in [0.0, f64::NAN, -1.0, 1.0] {
                assert!(matches!(with(rate), Err(Error::InvalidRate(_))));
            }
            assert!(matches!(with(1e-300), Err(Error::RateTooLow { .. })));
            assert_eq!(with(0.99).unwrap().count(keys), keys.len());
            for bits in [0, 65, u32::MAX] {
                let built = F::builder(0).fingerprint_bits(bits).build_from(keys);
                assert!(matches!(built, Err(Error::InvalidArgument(_))));
            }
        }
    }

    #[test]
    fn statistics_and_equality_tell_filters_apart() {
        let with = |keys: &[u64], bits| F::builder(0).fingerprint_bits(bits).seed(1).build_from(keys).unwrap();
        let keys = random_keys(1, 1_001);
        let filter = with(&keys[1..], 11);
        assert_eq!((filter.stats().fingerprint_bits, filter.stats().keys), (11.0, 1_000));
        assert!(!filter.is_empty() && filter != with(&keys[..1_000], 11) && filter != with(&keys[1..], 12));
        assert!(with(&keys, 48).promised_rate() > 1_001.0 / 2f64.powi(64));
    }

    #[test]
    fn a_header_cannot_claim_more_keys_than_a_table_can_hold() {
        let mut stored = built(&random_keys(1, 100), 0.01, 1).to_bytes();
        set_header_word(&mut stored, 7, 1 << 63);
        reseal(&mut stored);
        assert!(matches!(F::from_bytes(&stored), Err(Error::Damaged(_))));
    }

    #[test]
    fn no_keys_give_no_hits() {
        let filter = F::from_keys([0u64; 0], 0.01).unwrap();
        assert!(filter.is_empty());
        assert_eq!(filter.count(&random_keys(1, 10_000)), 0);
    }

    #[test]
    fn memory_decides_the_width() {
        let keys = random_keys(1, 70_000);
        let bits_of = |filter: &F| 8.0 * filter.size_in_bytes() as f64 / keys.len() as f64;
        for filter in [F::builder(0).bits_per_key(16.0), F::builder(0).bytes(140_000)] {
            let filter = filter.seed(1).build_from(&keys).unwrap();
            assert!((14.7..=16.0).contains(&bits_of(&filter)), "{}", bits_of(&filter));
            assert_eq!(filter.promised_rate(), filter.stats().false_positive_rate);
        }
        assert!(matches!(F::builder(0).bytes(1_000).build_from(&keys), Err(Error::InvalidArgument(_))));
    }

    #[test]
    fn a_writer_holds_each_key_once() {
        let keys = random_keys(1, 3_000);
        let mut writer = F::builder(9_999_999).seed(5).writer().unwrap();
        (0..20).for_each(|_| writer.insert_batch(&keys));
        let filter = writer.finish().unwrap();
        assert_eq!((filter.len(), filter.count(&keys)), (3_000, 3_000));
        assert_eq!(filter.size_in_bytes(), built(&keys, 0.01, 5).size_in_bytes());
    }

    #[test]
    fn every_batch_length_answers_as_single_calls_do() {
        let keys = random_keys(1, 17_000);
        let filter = built(&keys.iter().copied().step_by(3).collect::<Vec<_>>(), 0.02, 1);
        let expected: Vec<bool> = keys.iter().map(|key| filter.contains(key)).collect();
        for backend in Backend::available() {
            let filter = filter.clone().with_backend(backend).unwrap();
            edge_lengths().for_each(|length| assert_answers(&filter, &keys[..length], &expected[..length]));
        }
    }

    #[test]
    fn it_is_probed_in_borrowed_and_mapped_bytes() {
        let keys = random_keys(1, 1_000);
        let filter = built(&keys[..500], 0.001, 1);
        let expected: Vec<bool> = keys.iter().map(|key| filter.contains(key)).collect();
        for offset in 0..64 {
            let bytes = [&vec![0; offset][..], &filter.to_bytes()].concat();
            let view = F::view(&bytes[offset..]).unwrap();
            assert_answers(&view, &keys, &expected);
            assert_eq!(view.to_owned_filter().unwrap(), filter);
        }
        #[cfg(feature = "mmap")]
        {
            let folder = tempfile::tempdir().unwrap();
            filter.save(folder.path().join("filter")).unwrap();
            // SAFETY: nothing else knows of the file.
            let mapped = unsafe { F::map(folder.path().join("filter")) }.unwrap();
            assert_answers(&mapped, &keys, &expected);
        }
    }

    #[test]
    fn its_golden_file_loads_and_is_rebuilt() {
        let keys: Vec<String> = (0..400).map(|index| format!("key {index}")).collect();
        let builder = F::builder(0).false_positive_rate(0.003).seed(2026).key_type(KeyType::Text);
        let rebuilt = builder.build_from(&keys).unwrap().to_bytes();
        let stored = golden(&format!("{}.bloom", Kind::of(&rebuilt).unwrap()), &rebuilt);
        let filter = F::from_bytes(&stored).unwrap();
        assert_eq!((filter.len(), filter.count(&keys)), (400, 400));
    }

    #[test]
    fn damage_is_refused_or_harmless() {
        let keys = random_keys(1, 600);
        let stored = built(&keys[..300], 0.001, 1).to_bytes();
        assert_refuses_damage::<F>(&stored);
        with_resealed_damage::<F>(&stored, |filter| {
            let singly = keys.iter().filter(|key| filter.contains(key)).count();
            assert_eq!(filter.count(&keys), singly);
            assert!((0.0..=1.0).contains(&filter.stats().false_positive_rate));
        });
    }
});
