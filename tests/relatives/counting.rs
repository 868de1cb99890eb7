use bloomline::*;

use super::*;

#[path = "../reference/counting.rs"]
mod model;

fn modelled(k: u32, width: u32, backend: Backend) -> (CountingBloomFilter, model::Counting) {
    let builder = CountingBloomFilter::builder(500).bytes(6_000).k(k).counter_bits(width);
    let filter = builder.seed(k.into()).backend(backend).build().unwrap();
    let model = model::Counting::new(k.into(), k, filter.size_in_bytes(), width);
    (filter, model)
}

#[test]
fn every_call_agrees_with_the_model() {
    for backend in Backend::available() {
        for (k, width) in [(8, 4), (8, 8), (1, 4), (5, 8), (13, 4), (16, 8), (27, 4)] {
            let (mut filter, mut model) = modelled(k, width, backend);
            let mut rng = rng(k.into());
            for (round, length) in LENGTHS.into_iter().enumerate() {
                // A few hot keys saturate their counters, and many removals find nothing.
                let keys = draw(&mut rng, length, if length == 2_500 { 8 } else { 900 });
                let new: Vec<bool> = keys.iter().map(|&key| model.insert(key)).collect();
                match (round as u32 + k) % 3 {
                    0 => filter.insert_batch(&keys),
                    1 => assert!(keys.iter().map(|key| filter.insert(key)).eq(new)),
                    _ => assert_eq!(
                        answers_of(length, |out| filter.test_and_insert_batch(&keys, out)),
                        new
                    ),
                }
                assert!(filter.as_bytes() == model.bytes(), "{backend}, k = {k}, {length} inserts");

                let keys = draw(&mut rng, length, 900);
                assert_probes(&filter, &keys, |key| model.least(key) > 0);
                for &key in keys.iter().take(20) {
                    let least = Some(model.least(key)).filter(|&least| least < model.saturated());
                    assert_eq!(filter.copies_at_most(&key), least.map(u64::from));
                }
                let gone: Vec<bool> = keys.iter().map(|&key| model.remove(key)).collect();
                match (round as u32 + k / 3) % 3 {
                    0 => assert_eq!(
                        filter.remove_batch(&keys),
                        gone.iter().filter(|&&gone| gone).count()
                    ),
                    1 => assert!(keys.iter().map(|key| filter.remove(key)).eq(gone)),
                    _ => assert_eq!(
                        answers_of(length, |out| filter.test_and_remove_batch(&keys, out)),
                        gone
                    ),
                }
                assert!(
                    filter.as_bytes() == model.bytes(),
                    "{backend}, k = {k}, {length} removals"
                );
            }
            let saturated =
                model.counters.iter().filter(|&&count| count == model.saturated()).count();
            assert!(saturated > 0);
            assert_eq!(filter.stats().saturated_counters, saturated as u64);
        }
    }
}

#[test]
fn a_saturated_key_and_its_neighbours_remain() {
    for width in [4, 8] {
        let builder = CountingBloomFilter::builder(10).bytes(64).counter_bits(width);
        let mut filter = builder.seed(1).build().unwrap();
        let neighbours = Vec::from_iter(0..10u64);
        filter.insert_batch(&neighbours);
        filter.insert_batch(&["hot"; 300]);
        assert_eq!(filter.remove_batch(&["hot"; 299]), 299);
        assert!(filter.contains("hot"));
        assert_eq!(filter.count(&neighbours), 10);
        assert_eq!(filter.copies_at_most("hot"), None);
        assert_eq!(filter.stats().saturated_counters, filter.k().into());

        filter.clear();
        assert_eq!(filter, filter.empty_like().unwrap());
    }
}

#[test]
fn removing_every_key_leaves_an_empty_filter() {
    for rate in [0.1, 0.004, 1e-4, 1e-7] {
        let mut filter =
            CountingBloomFilter::builder(20_000).false_positive_rate(rate).seed(2).build().unwrap();
        let words: Vec<String> = (0..20_000).map(|number| format!("word {number}")).collect();
        filter.extend(&words);
        assert_eq!(filter.remove_batch(&words[..10_000]), 10_000);
        assert_eq!(filter.count(&words[10_000..]), 10_000);
        assert_eq!(filter.remove_batch(&words[10_000..]), 10_000);
        assert_eq!(filter, filter.empty_like().unwrap());
    }
}

#[test]
fn a_batch_removes_a_key_only_as_often_as_it_was_inserted() {
    for rate in [0.004, 1e-4, 1e-7] {
        let mut filter =
            CountingBloomFilter::builder(100).false_positive_rate(rate).seed(3).build().unwrap();
        filter.extend(0..50);
        let before = filter.clone();
        filter.insert_batch(&[77u64; 3]);
        assert_eq!(filter.remove_batch(&[77u64; 100]), 3);
        assert!(!filter.remove(&77));
        assert_eq!(filter, before);
    }
}

#[test]
fn a_union_is_what_inserting_both_gives() {
    for width in [4, 8] {
        let mut rng = rng(4);
        let (mut both, _) = modelled(8, width, Backend::fastest());
        let mut halves = [both.clone(), both.clone()];
        // Enough that some sums overflow, and others do not.
        for half in &mut halves {
            let keys = draw(&mut rng, 9 << width << 4, 300);
            half.insert_batch(&keys);
            both.insert_batch(&keys);
        }
        let [mut ours, theirs] = halves;
        let before = ours.stats().saturated_counters;
        ours.union(&theirs).unwrap();
        assert!(ours == both && both.stats().saturated_counters > before);
    }
}

#[test]
fn only_like_filters_merge() {
    let builder = || CountingBloomFilter::builder(100).bytes(1_024).k(8).seed(1);
    let mut filter = builder().build().unwrap();
    for (other, cause) in [
        (builder().seed(2), "seed"),
        (builder().counter_bits(8), "counter width"),
        (builder().k(7), "k differs"),
        (builder().bytes(2_048), "block count"),
    ] {
        let error = filter.union(&other.build().unwrap()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(builder().counter_bits(16).build().unwrap_err().to_string().contains("4 or 8"));
}

#[test]
fn the_rate_and_statistics_follow_the_plan() {
    const KEYS: usize = 100_000;
    const PROBES: u64 = 1 << 21;
    for (rate, width) in [(0.1, 4), (0.004, 4), (0.001, 4), (0.01, 8), (0.001, 8)] {
        let plan = Planner::new()
            .keys(KEYS as u64)
            .false_positive_rate(rate)
            .plan_counting(width)
            .unwrap();
        let builder = CountingBloomFilter::builder(0).false_positive_rate(rate).counter_bits(width);
        // Hashes of 32 bits that share their low ones.
        let keys: Vec<u32> = (0..KEYS as u32).map(|key| key << 12).collect();
        let filter = builder.seed(5).build_from(&keys).unwrap();
        let (stats, measured) = (filter.stats(), measured_rate(&filter, PROBES));
        assert!(plan.false_positive_rate <= rate && plan.bytes == stats.bytes);
        assert_near(measured, stats.false_positive_rate, sampling_error(rate, PROBES));
        assert_near(stats.false_positive_rate, plan.false_positive_rate, 0.1);
        assert_near(stats.estimated_keys, KEYS as f64, 0.01);
    }
}

#[test]
fn a_rate_of_four_in_a_thousand_takes_one_line_and_under_58_bits() {
    for keys in [10_000, 1_000_000, 1_000_000_000] {
        let plan = Planner::new().keys(keys).false_positive_rate(0.004).plan_counting(4).unwrap();
        assert!(plan.bits_per_key < 58.0 && plan.lines_per_key == 1, "{plan:?}");
    }
}

#[test]
fn small_filters_keep_the_rate_on_average() {
    const RATE: f64 = 0.01;
    let (strangers, mut hits) = (random_keys(0, 2_000), 0);
    for keys in 1..=500 {
        let builder = CountingBloomFilter::builder(0).false_positive_rate(RATE).seed(keys);
        hits += builder.build_from(&Vec::from_iter(0..keys)).unwrap().count(&strangers);
    }
    assert_rate_at_most(hits, 500 * strangers.len(), RATE, "1 to 500 keys");
}

/// Beyond the cache, removal prefetches a key's block in every section.
#[test]
fn a_large_filter_removes_batches_as_single_calls_do() {
    let keys = random_keys(1, 3_000);
    let builder = CountingBloomFilter::builder(1).bytes(6 << 20).k(24).seed(1);
    let mut batched = builder.build_from(&keys[..2_000]).unwrap();
    let mut singly = batched.clone();
    assert_eq!(batched.remove_batch(&keys[1_000..]), 1_000);
    keys[1_000..].iter().for_each(|key| _ = singly.remove(key));
    assert!(batched == singly && batched == builder.build_from(&keys[..1_000]).unwrap());
}
