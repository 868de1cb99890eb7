//! The planner, and what it refuses.

use bloomline::*;

fn plan(keys: u64, rate: f64) -> Result<Plan, Error> {
    Planner::new().keys(keys).false_positive_rate(rate).plan()
}

#[test]
fn memory_is_within_12_percent_of_the_classic_optimum() {
    for keys in [100_000, 123_457, 7_000_000, 1_000_000_000] {
        for step in 0..=400 {
            let rate = 10f64.powf(-1.0 - f64::from(step) / 50.0);
            let plan = plan(keys, rate).unwrap();
            let optimum = -rate.ln() / 2f64.ln().powi(2);
            assert!((plan.classic.bits_per_key / optimum - 1.0).abs() < 1e-9);
            assert!(plan.false_positive_rate <= rate, "{rate}: {plan:?}");
            assert!((1.0..=1.12).contains(&(plan.bits_per_key / optimum)), "{rate}: {plan:?}");
        }
    }
}

#[test]
fn usual_rates_get_the_fastest_shape() {
    for rate in [0.02, 0.01, 0.001] {
        assert_eq!(plan(1_000_000, rate).map(|plan| (plan.k, plan.lines_per_key)).unwrap(), (8, 1));
    }
    for bits in [9.0, 10.0, 16.0] {
        let plan = Planner::new().keys(1_000_000).bits_per_key(bits).plan().unwrap();
        assert_eq!(plan.k, 8);
        assert!((bits..bits * 1.008).contains(&plan.bits_per_key), "{plan:?}");
    }
    assert_eq!(plan(1_000_000, 0.1).unwrap().k, 3);
    assert_eq!(plan(1_000_000, 1e-6).unwrap().lines_per_key, 2);
}

#[test]
fn any_two_give_the_third() {
    for (keys, rate) in [(1000, 0.1), (50_000, 0.01), (3_000_000, 1e-5)] {
        let sized = plan(keys, rate).unwrap();
        let filter = BloomFilter::new(keys as usize, rate).unwrap();
        assert_eq!((filter.size_in_bytes() as u64, filter.k()), (sized.bytes, sized.k));
        assert_eq!((filter.planned_keys(), filter.promised_rate()), (keys, rate));
        assert!(sized.classic.false_positive_rate < sized.false_positive_rate);

        let rated = Planner::new().keys(keys).bytes(sized.bytes).plan().unwrap();
        assert_eq!(rated.false_positive_rate, sized.false_positive_rate);

        let room = Planner::new().bytes(sized.bytes).false_positive_rate(rate).plan().unwrap();
        assert!(room.keys >= keys && room.false_positive_rate <= rate && room.bytes == sized.bytes);
        let one_more =
            Planner::new().keys(room.keys + 1).bytes(room.bytes).k(room.k).plan().unwrap();
        assert!(one_more.false_positive_rate > rate);
    }
    assert!(Planner::new().keys(1).plan().is_err());
    assert!(Planner::new().keys(1).bytes(64).false_positive_rate(0.1).plan().is_err());
    assert!(Planner::new().bits_per_key(10.0).false_positive_rate(0.1).plan().is_err());
}

#[test]
fn a_memory_limit_is_kept_and_nearly_used() {
    for (keys, bytes) in [(1, 64), (1, 200), (10, 1000), (1000, 99_999), (1_000_000, 1_234_567)] {
        let size = BloomFilter::builder(keys).bytes(bytes).build().unwrap().size_in_bytes();
        assert!(size <= bytes && size + 512 + bytes / 128 > bytes, "{size} of {bytes}");
    }
}

#[test]
fn k_can_be_fixed_and_one_line_demanded() {
    let planner = Planner::new().keys(1_000_000).false_positive_rate(1e-6);
    let one_line = planner.one_line().plan().unwrap();
    // The Poisson block model gives 51.9.
    assert!(one_line.k == 8 && (51.5..52.5).contains(&one_line.bits_per_key), "{one_line:?}");
    for k in [1, 5, 20, 64] {
        let fixed = planner.k(k).plan().unwrap();
        assert!(fixed.k == k && fixed.false_positive_rate <= 1e-6);
    }
    for k in [0, 65, u32::MAX] {
        assert_eq!(planner.k(k).plan().unwrap_err().to_string(), "k must be from 1 to 64");
    }
    // A scalable filter's stages choose their own.
    assert!(
        planner.k(8).plan_scalable(10).is_err() && planner.one_line().plan_scalable(10).is_err()
    );
    assert!(planner.k(9).one_line().plan().is_err());
    assert_eq!(
        BloomFilter::builder(1000).false_positive_rate(1e-6).one_line().build().unwrap().k(),
        8
    );
}

#[test]
fn odd_rates_give_a_working_filter_or_name_the_cause() {
    for keys in [0, 1, 3] {
        for rate in [0.0, 1.0, -0.5, 2.0, f64::NAN, f64::INFINITY] {
            let error = BloomFilter::new(keys, rate).unwrap_err();
            assert!(error.to_string().contains("must be above 0 and below 1"), "{error}");
        }
        assert!(matches!(BloomFilter::new(keys, 1e-300), Err(Error::RateTooLow { .. })));
        for rate in [0.99, 1.0 - f64::EPSILON, 0.5, 1e-18] {
            let mut filter = BloomFilter::new(keys, rate).unwrap();
            assert!(filter.insert("key") && filter.contains("key"));
        }
    }
    for bits in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e300] {
        assert!(BloomFilter::builder(10).bits_per_key(bits).build().is_err(), "{bits}");
    }
    assert_eq!(BloomFilter::builder(10).bits_per_key(1e-300).build().unwrap().size_in_bytes(), 64);
    assert!(BloomFilter::builder(10).bytes(63).build().is_err());
}

#[test]
fn huge_requests_are_planned_or_refused() {
    let large = plan(10_000_000_000, 0.01).unwrap();
    assert!((10.0..10.3).contains(&large.bits_per_key), "{large:?}");
    let error = plan(500_000_000, 1e-12).unwrap_err();
    assert!(error.to_string().contains("too low for so many keys: from a 64-bit hash"), "{error}");
    assert!(
        matches!(plan(1 << 40, 0.01), Err(Error::TooLarge { limit, .. }) if limit == (256 << 30) - 64)
    );
    for rate in [1e-3, 0.01, 0.99] {
        assert!(plan(u64::MAX, rate).is_err() && plan(u64::MAX / 1000, rate).is_err());
    }
    #[cfg(target_pointer_width = "64")]
    assert!(matches!(BloomFilter::new(usize::MAX, 0.01), Err(Error::TooLarge { .. })));
    assert!(BloomFilter::builder(usize::MAX).bits_per_key(10.0).build().is_err());
}

/// Where the system does promise 250 GiB, it zeroes them lazily, and the filter works.
#[test]
fn memory_that_cannot_be_had_is_an_error() {
    let bytes = usize::try_from(250u64 << 30).unwrap_or(usize::MAX);
    match BloomFilter::builder(1).bytes(bytes).k(8).build() {
        Ok(mut filter) => assert!(filter.insert(&1)),
        Err(error) => assert!(error.to_string().starts_with("cannot allocate"), "{error}"),
    }
}

#[test]
fn the_writer_sizes_for_distinct_keys() {
    let builder = BloomFilter::builder(0).false_positive_rate(0.001).seed(1);
    let keys: Vec<u64> = (0..20_000).collect();
    let expected = builder.build_from(&keys).unwrap();
    for copies in [1, 2, 30] {
        let mut writer = builder.clone().writer().unwrap();
        (0..copies).for_each(|_| writer.insert_batch(&keys));
        assert_eq!(writer.finish().unwrap(), expected);
    }
    let nothing = builder.clone().writer().unwrap().finish().unwrap();
    assert!(nothing.size_in_bytes() == 64 && !nothing.contains(&0));
    assert!(builder.clone().k(65).writer().is_err() && builder.clone().bytes(10).writer().is_err());
    // The rate is possible for the distinct keys, and not for the rows.
    assert_eq!(
        BloomFilter::from_keys((0..3000).map(|row| row % 100), 1e-16).unwrap().planned_keys(),
        100
    );
    let mut repetitive = builder.clone().writer().unwrap();
    repetitive.extend((0..1_000_000).map(|row| row % 1000));
    let held: usize =
        format!("{repetitive:?}").replace(|c: char| !c.is_ascii_digit(), "").parse().unwrap();
    assert!(held <= 4096 && repetitive.finish().unwrap().planned_keys() == 1000, "{held}");
    assert!(builder.false_positive_rate(2.0).writer().is_err());
    assert_eq!(BloomFilter::from_keys(&keys, 0.001).unwrap().count(&keys), keys.len());
}

#[test]
fn no_amount_of_memory_is_planned_to_beat_collisions_of_digests() {
    let floor = 1e6 / 2f64.powi(64);
    let lavish = Planner::new().keys(1_000_000).bits_per_key(500.0).plan().unwrap();
    assert!((floor..1.01 * floor).contains(&lavish.false_positive_rate), "{lavish:?}");
    // Here the model's terms cancel to less than their rounding error, which must not flatter it.
    let sparse = Planner::new().keys(1).bytes(1 << 30).k(8).plan().unwrap();
    assert!(sparse.false_positive_rate >= 0.5f64.powi(64), "{sparse:?}");
}
