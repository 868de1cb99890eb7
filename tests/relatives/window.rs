use bloomline::*;

use super::*;

#[path = "../reference/window.rs"]
mod model;

#[test]
fn every_call_agrees_with_the_model() {
    for backend in Backend::available() {
        for (k, generations, window) in
            [(8, 4, 300), (3, 2, 77), (8, 8, 7), (16, 8, 500), (21, 4, 1_000)]
        {
            let builder =
                WindowBloomFilter::builder(window).bytes(1_600).k(k).generations(generations);
            let mut filter = builder.seed(9).backend(backend).build().unwrap();
            let period = window.div_ceil(generations as usize - 1) as u64;
            let mut model = model::Window::new(9, k, filter.size_in_bytes(), generations, period);
            let mut rng = rng(k.into());
            for (round, length) in LENGTHS.into_iter().enumerate() {
                let keys = draw(&mut rng, length, 2 * window as u64);
                let new: Vec<bool> = keys.iter().map(|&key| model.insert(key)).collect();
                match (round as u32 + generations / 2 + k) % 3 {
                    0 => filter.insert_batch(&keys),
                    1 => assert!(keys.iter().map(|key| filter.insert(key)).eq(new)),
                    _ => assert_eq!(
                        answers_of(length, |out| filter.test_and_insert_batch(&keys, out)),
                        new
                    ),
                }
                if round % 5 == 4 {
                    filter.rotate();
                    model.rotate();
                }
                assert!(filter.as_bytes() == model.bytes(), "{backend}, k = {k}, {length} keys");
                let keys = draw(&mut rng, length.min(200), 2 * window as u64);
                assert_probes(&filter, &keys, |key| model.age(key).is_some());
                assert!(keys.iter().all(|&key| filter.age(&key) == model.age(key)));
            }
        }
    }
}

#[test]
fn a_key_outlives_its_window_and_not_its_bound() {
    for (asked, generations) in [(0, 4), (1, 2), (10, 4), (30, 2), (50, 8)] {
        let builder = WindowBloomFilter::builder(asked).generations(generations);
        let mut filter = builder.false_positive_rate(1e-9).seed(1).build().unwrap();
        let (window, bound) = (filter.window().unwrap(), filter.forgets_within().unwrap());
        assert!(window >= asked as u64 && window < asked as u64 + u64::from(generations));
        assert_eq!(bound * u64::from(generations - 1), window * u64::from(generations));
        for newest in bound..5 * bound {
            assert!(filter.insert(&newest));
            assert!(
                (newest.saturating_sub(window).max(bound)..=newest)
                    .all(|key| filter.contains(&key))
            );
            assert!(!filter.contains(&(newest - bound)));
        }
    }
}

#[test]
fn inserting_again_renews_a_key_and_probing_does_not() {
    let mut filter =
        WindowBloomFilter::builder(30).false_positive_rate(1e-9).seed(2).build().unwrap();
    filter.insert_batch(&["renewed", "probed"]);
    for round in 0..10 {
        filter.extend(28 * round..28 * (round + 1));
        assert!(!filter.insert("renewed"));
        assert_eq!(filter.contains("probed"), round == 0);
    }
}

#[test]
fn a_manual_filter_rotates_only_when_told() {
    let mut filter = WindowBloomFilter::builder(100).manual_rotation().seed(3).build().unwrap();
    assert_eq!((filter.window(), filter.forgets_within()), (None, None));
    let burst = Vec::from_iter(0..20_000u64);
    filter.insert_batch(&burst);
    for age in 0..4 {
        assert_eq!((filter.count(&burst), filter.age(&7)), (burst.len(), Some(age)));
        filter.rotate();
    }
    assert_eq!(filter, filter.empty_like().unwrap());
}

#[test]
fn the_rate_holds_after_a_thousand_rotations() {
    const WINDOW: u64 = 2_100;
    const PROBES: u64 = 1 << 14;
    for (rate, generations) in [(0.01, 4), (0.1, 2), (0.002, 8)] {
        let plan =
            Planner::new().keys(WINDOW).false_positive_rate(rate).plan_window(generations).unwrap();
        let builder = WindowBloomFilter::builder(WINDOW as usize).generations(generations);
        let mut filter = builder.false_positive_rate(rate).seed(4).build().unwrap();
        assert!(plan.false_positive_rate <= rate && plan.bytes == filter.size_in_bytes() as u64);

        // Measured when every generation is full, over the hundred rotations after the thousandth.
        let (period, mut measured, mut reported) = (WINDOW / u64::from(generations - 1), 0.0, 0.0);
        for rotation in 0..1_100 {
            filter.insert_batch(&Vec::from_iter(rotation * period..(rotation + 1) * period));
            if rotation >= 1_000 {
                let stats = filter.stats();
                assert_near(stats.estimated_keys, filter.forgets_within().unwrap() as f64, 0.1);
                measured += measured_rate(&filter, PROBES) / 100.0;
                reported += stats.false_positive_rate / 100.0;
            }
        }
        // Generations share the lines of a key, and each rotation replaces only one of them.
        assert!(measured < 1.1 * rate, "{measured} for {rate}");
        assert_near(measured, plan.false_positive_rate, 0.15);
        assert_near(measured, reported, 0.15);
    }
}

#[test]
fn a_union_keeps_each_key_for_the_rest_of_its_window() {
    let mut ours =
        WindowBloomFilter::builder(30).false_positive_rate(1e-9).seed(5).build().unwrap();
    let mut theirs = ours.empty_like().unwrap();
    ours.extend(0..19);
    theirs.insert("theirs");
    ours.union(&theirs).unwrap();
    assert_eq!((ours.age(&0), ours.age("theirs")), (Some(1), Some(0)));
    ours.extend(100..139);
    assert!(ours.contains("theirs"));

    let manual = WindowBloomFilter::builder(30).manual_rotation().seed(5).build().unwrap();
    assert!(ours.union(&manual).unwrap_err().to_string().contains("rotation period"));
    ours.clear();
    assert_eq!(ours, ours.empty_like().unwrap());
}

#[test]
fn plans_agree_whichever_two_numbers_are_given() {
    let planner = Planner::new().false_positive_rate(0.01);
    let plan = planner.keys(1_000_000).plan_window(4).unwrap();
    assert!(plan.lines_per_key == 1 && plan.bits_per_key < 22.0, "{plan:?}");
    assert_near(planner.bytes(plan.bytes).plan_window(4).unwrap().keys as f64, 1e6, 0.01);
    let by_memory = Planner::new().keys(1_000_000).bits_per_key(plan.bits_per_key);
    assert_eq!(by_memory.plan_window(4).unwrap().bytes / 1_000, plan.bytes / 1_000);
    assert!(planner.keys(10).plan_window(3).unwrap_err().to_string().contains("2, 4 or 8"));
}
