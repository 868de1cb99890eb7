use std::collections::HashMap;

use bloomline::TinyCountingFilter;

use super::*;

#[test]
fn it_holds_what_a_multiset_does_while_hashes_come_and_go() {
    let (mut filter, mut rng) = (TinyCountingFilter::with_seed(1), rng(1));
    let (mut stack, mut counts) = (Vec::new(), HashMap::<u32, usize>::new());
    for _ in 0..20_000 {
        if stack.len() < 600 && rng.random_bool(0.55) {
            let hash = rng.random_range(0..900u32).wrapping_mul(0x2545_f491);
            assert_eq!(filter.contains(hash), !filter.insert(hash));
            *counts.entry(hash).or_default() += 1;
            stack.push(hash);
        } else if let Some(hash) = stack.pop() {
            assert!(filter.remove(hash));
            let left = counts.entry(hash).and_modify(|count| *count -= 1).or_default();
            assert!(*left == 0 || filter.contains(hash));
        }
    }
    let before = filter.clone();
    for stranger in (0..5_000).filter(|&hash| !before.contains(hash)) {
        assert!(!filter.remove(stranger));
    }
    assert_eq!(filter, before);
    assert!(stack.into_iter().all(|hash| filter.remove(hash)));
    assert_eq!(filter, TinyCountingFilter::with_seed(1));
}

#[test]
fn a_saturated_hash_and_its_neighbours_remain() {
    let mut filter = TinyCountingFilter::with_seed(2);
    let neighbours = random_keys(1, 5_000).into_iter().map(|key| key as u32);
    neighbours.clone().chain([0; 300]).for_each(|hash| _ = filter.insert(hash));
    assert!(
        (0..300).all(|_| filter.remove(0)) && neighbours.clone().all(|hash| filter.contains(hash))
    );

    // Some of them share one of the saturated counters, and must take back only their other one.
    assert!(neighbours.into_iter().all(|hash| filter.remove(hash)));
    let mut alone = TinyCountingFilter::with_seed(2);
    (0..300).for_each(|_| _ = alone.insert(0));
    assert_eq!(filter, alone);
    filter.clear();
    assert_eq!(filter, TinyCountingFilter::with_seed(2));
}

#[test]
fn hashes_that_share_their_top_or_low_bits_keep_the_rate() {
    const SEEDS: u64 = 50;
    const PROBES: usize = 10_000;
    for varying in [u32::MAX, 0x00ff_ffff, 0xffff_ff00] {
        let mut hits = 0;
        for seed in 0..SEEDS {
            let mut filter = TinyCountingFilter::with_seed(seed);
            let mut hashes =
                random_keys(seed, 100 + PROBES).into_iter().map(|key| key as u32 & varying);
            hashes.by_ref().take(100).for_each(|hash| _ = filter.insert(hash));
            hits += hashes.filter(|&hash| filter.contains(hash)).count();
        }
        assert_rate_at_most(hits, SEEDS as usize * PROBES, (100.0f64 / 2_048.0).powi(2), varying);
    }
}
