//! Sizes, rates and folding.

use bloomline::*;

use crate::common::{assert_rate_at_most, random_keys};

#[test]
fn a_hundred_values_at_one_percent_get_more_than_128_bytes() {
    assert_eq!(ParquetFilter::new(100, 0.01).unwrap().size_in_bytes(), 256);
    assert_eq!(ParquetFilter::builder(100).any_size().build().unwrap().size_in_bytes(), 160);
}

#[test]
fn the_tightest_size_meets_the_rate_and_wastes_little() {
    let strangers = random_keys(0, 4_000_000);
    for rate in [0.3, 0.01, 1e-3, 1e-4, 1e-5] {
        let builder = ParquetFilter::builder(0).false_positive_rate(rate).any_size();
        let filter = builder.build_from(&(0..2_000_000i64).collect::<Vec<_>>()).unwrap();
        let (hits, now) = (filter.count(&strangers), filter.stats().false_positive_rate);
        // The filter's own rate varies a little around the model's mean.
        assert!((0.93 * rate..1.07 * rate).contains(&now), "{now} for {rate}");
        assert_rate_at_most(hits, strangers.len(), now, rate);
        let BloomStats { estimated_keys, bytes, .. } = filter.stats();
        assert!((1.98e6..2.02e6).contains(&estimated_keys), "{estimated_keys} at {rate}");
        assert_eq!(bytes, filter.size_in_bytes() as u64);
    }
}

#[test]
fn small_filters_meet_the_rate_on_average() {
    let strangers = random_keys(0, 2000);
    for count in [1, 10, 24, 100, 500] {
        let builder = ParquetFilter::builder(0).any_size();
        let hits = |seed| builder.build_from(&random_keys(seed, count)).unwrap().count(&strangers);
        // Few filters share these probes, so allow for their spread too.
        assert_rate_at_most((1..=400).map(hits).sum(), 400 * strangers.len(), 0.0104, count);
    }
}

#[test]
fn default_sizes_are_those_that_every_reader_takes() {
    let size = |builder: Builder<ParquetOptions>| builder.build().unwrap().size_in_bytes();
    assert_eq!(size(ParquetFilter::builder(0)), 32);
    assert_eq!(size(ParquetFilter::builder(1000).bits_per_key(9.0)), 2048);
    assert_eq!(size(ParquetFilter::builder(0).bytes(1000)), 512);
    assert_eq!(size(ParquetFilter::builder(0).bytes(1000).any_size()), 992);
    assert_eq!(size(ParquetFilter::builder(0).bytes(usize::MAX)), 128 << 20);
    let too_many = ParquetFilter::builder(110_000_000);
    assert!(matches!(too_many.build(), Err(Error::TooLarge { limit: 0x800_0000, .. })));
    assert!(size(too_many.any_size()) > 128 << 20);
}

#[test]
fn impossible_requests_are_errors() {
    for rate in [0.0, 1.0, -1.0, f64::NAN] {
        assert!(matches!(ParquetFilter::new(3, rate), Err(Error::InvalidRate(_))));
    }
    assert!(matches!(ParquetFilter::new(3, 1e-300), Err(Error::TooLarge { .. })));
    assert!(matches!(ParquetFilter::new(usize::MAX, 0.01), Err(Error::TooLarge { .. })));
    assert!(ParquetFilter::builder(usize::MAX).bits_per_key(1e300).build().is_err());
    assert!(ParquetFilter::builder(1).bytes(31).build().is_err());
    assert_eq!(ParquetFilter::new(0, 0.99).unwrap().size_in_bytes(), 32);
}

#[test]
fn folding_gives_the_smallest_filter_that_meets_the_rate() {
    let values = random_keys(5, 5000);
    let sized =
        |bytes| ParquetFilter::builder(0).bytes(bytes).any_size().build_from(&values).unwrap();
    let mut filter = sized(1 << 20);
    filter.fold_to_rate(0.01).unwrap();
    assert_eq!(filter, sized(8192));
    assert!(
        filter.stats().false_positive_rate <= 0.01
            && sized(4096).stats().false_positive_rate > 0.01
    );

    let mut filter = sized(32 * 1001 * 4);
    filter.fold_to_rate(0.5).unwrap();
    assert_eq!(filter, sized(32 * 1001), "an odd count cannot be halved");
}
