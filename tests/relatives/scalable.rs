use bloomline::*;

use super::*;

#[path = "../reference/scalable.rs"]
mod model;

fn builder(first_keys: usize, rate: f64) -> Builder<ScalableOptions> {
    ScalableBloomFilter::builder(first_keys).false_positive_rate(rate).seed(6)
}

#[test]
fn every_call_agrees_with_the_model() {
    for (first_keys, rate) in [(1, 0.01), (100, 0.4), (3_000, 1e-5)] {
        let mut rng = rng(first_keys as u64);
        let lengths = LENGTHS.into_iter().chain([9_000, 2_100, 64]);
        let batches: Vec<_> = lengths.map(|length| draw(&mut rng, length, 20_000)).collect();
        let mut singly = builder(first_keys, rate).build().unwrap();
        let new: Vec<bool> =
            batches.concat().iter().map(|key| singly.insert(key).unwrap()).collect();
        assert!(singly.stats().stages > 1);
        assert_eq!(singly.len(), new.iter().filter(|&&new| new).count() as u64);

        let body = &singly.to_bytes()[128..];
        let mut model = model::Scalable::sized_like(6, body);
        assert!(batches.concat().into_iter().map(|key| model.insert(key)).eq(new.iter().copied()));
        assert!(model.body() == body);

        for backend in Backend::available() {
            let mut filter = builder(first_keys, rate).backend(backend).build().unwrap();
            let (mut quiet, mut answers) = (filter.clone(), Vec::new());
            for keys in &batches {
                answers.extend(answers_of(keys.len(), |out| {
                    filter.test_and_insert_batch(keys, out).unwrap()
                }));
                quiet.insert_batch(keys).unwrap();
            }
            assert!(answers == new && filter == singly && quiet == singly, "{backend} at {rate}");
            for length in [0, 5, 64, 300] {
                assert_probes(&filter, &draw(&mut rng, length, 40_000), |key| model.contains(key));
            }
        }
    }
}

#[test]
fn the_rate_holds_at_every_size_of_a_thousandfold_growth() {
    const PROBES: u64 = 1 << 17;
    for rate in [0.5, 0.1, 0.01, 0.001] {
        let mut filter = builder(300, rate).build().unwrap();
        let mut inserted = 0u64;
        while inserted < 300_000 {
            // Up to the brim of each stage, where the rate peaks.
            let next = inserted + (filter.stats().capacity - filter.len()).max(1);
            filter.try_extend(inserted..next).unwrap();
            inserted = next;
            let stats = filter.stats();
            if stats.capacity == filter.len() {
                let measured = measured_rate(&filter, PROBES);
                assert!(measured < rate, "{measured} for {rate} with {inserted} keys");
                let reported = stats.false_positive_rate;
                assert_near(measured, reported, 0.1 + sampling_error(reported, PROBES));
            }
        }
        assert_eq!(filter.count(&Vec::from_iter(0..inserted)), inserted as usize);
    }
}

#[test]
fn plans_keep_the_rate_and_four_times_the_memory_up_to_billions_of_keys() {
    for (rate, most_keys) in [(0.01, 1 << 33), (0.001, 1 << 33), (1e-6, 1 << 31)] {
        let planner = Planner::new().false_positive_rate(rate);
        let mut keys = 20_000;
        while keys < most_keys {
            let (plan, plain) = (
                planner.keys(keys).plan_scalable(16_384).unwrap(),
                planner.keys(keys).plan().unwrap(),
            );
            assert!(plan.false_positive_rate < rate && plan.bytes <= 4 * plain.bytes, "{plan:?}");
            keys += keys / 8;
        }
    }
    let mut filter = builder(1_000, 0.01).build().unwrap();
    filter.extend(0..100_000);
    let plan = Planner::new().false_positive_rate(0.01).keys(filter.len()).plan_scalable(1_000);
    let plan = plan.unwrap();
    assert_eq!(plan.bytes, filter.size_in_bytes() as u64);
    assert_near(plan.false_positive_rate, filter.stats().false_positive_rate, 0.1);
    // At this rate each stage has one line.
    let stages = filter.stats().stages;
    assert_eq!((plan.k, plan.lines_per_key), (8 * stages, stages));
}

#[test]
fn repeats_use_no_capacity() {
    let mut filter = builder(100, 0.01).build().unwrap();
    filter.extend(0..5_000);
    let before = filter.clone();
    filter.extend((0..100_000).map(|key| key % 5_000));
    assert!((0..5_000).all(|key| !filter.insert(&key).unwrap()));
    assert_eq!(filter, before);
}

#[test]
fn the_memory_cap_refuses_new_keys_and_loses_none() {
    const CAP: usize = 30_000;
    let keys = Vec::from_iter(0..50_000u64);
    let mut filter = builder(100, 0.01).memory_cap(CAP).build().unwrap();
    let mut singly = filter.clone();
    let refused = keys.iter().position(|key| singly.insert(key).is_err()).unwrap();

    let new = answers_of(keys.len(), |out| {
        let error = filter.test_and_insert_batch(&keys, out).unwrap_err();
        assert!(matches!(error, Error::MemoryCapReached { cap: 30_000, .. }), "{error}");
    });
    assert!(filter == singly && !new[refused..].contains(&true));
    assert_eq!(new.iter().filter(|&&new| new).count() as u64, filter.len());
    assert!((CAP - 512..=CAP).contains(&filter.size_in_bytes()));
    assert_eq!(filter.count(&keys[..refused]), refused);
    assert!(filter.stats().false_positive_rate < 0.01);
    let plan = Planner::new().false_positive_rate(0.01).bytes(CAP as u64).plan_scalable(100);
    assert_eq!(plan.unwrap().keys, filter.len());

    filter.insert_batch(&keys[..refused]).unwrap();
    assert!(filter.try_extend(0u64..).is_err() && filter == singly);
    filter.set_memory_cap(None);
    filter.insert_batch(&keys).unwrap();
    assert_eq!(filter.count(&keys), keys.len());
}

#[test]
fn any_memory_cap_is_kept_and_nearly_used() {
    for cap in (64..3_000).step_by(61) {
        let mut filter = builder(10, 0.01).memory_cap(cap).build().unwrap();
        assert!(matches!(filter.try_extend(0u64..), Err(Error::MemoryCapReached { .. })));
        assert!((cap.saturating_sub(511)..=cap).contains(&filter.size_in_bytes()), "{cap}");
    }
    assert!(Planner::new().false_positive_rate(0.01).bytes(10).plan_scalable(10).is_err());
}

#[test]
fn a_rate_that_is_too_low_names_one_that_works() {
    let Err(Error::RateTooLow { floor, .. }) = builder(1_000, 1e-18).build() else { panic!() };
    assert!(
        builder(1_000, 1.1 * floor).build().is_ok() && builder(1_000, 0.9 * floor).build().is_err()
    );
}

#[test]
fn a_loaded_filter_grows_and_clears_as_the_original_does() {
    let mut original = builder(50, 0.01).memory_cap(1 << 20).build().unwrap();
    original.extend(0..1_000);
    let mut loaded = ScalableBloomFilter::from_bytes(&original.to_bytes()).unwrap();
    assert_eq!(loaded.memory_cap(), Some(1 << 20));
    for filter in [&mut original, &mut loaded] {
        filter.extend(1_000..9_000);
    }
    assert!(loaded.to_bytes() == original.to_bytes());
    loaded.clear();
    assert!(loaded.is_empty() && loaded == original.empty_like().unwrap());
}

#[test]
fn impossible_requests_name_their_cause() {
    for (builder, cause) in [
        (builder(10, f64::NAN), "above 0 and below 1"),
        (builder(10, 1e-300), "64-bit hash"),
        (builder(10, 0.01).bytes(4_096), "memory cap"),
        (builder(10, 0.01).memory_cap(10), "memory cap of 10 bytes"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(builder(0, 0.99).build().unwrap().try_extend(0..10_000).is_ok());
}
