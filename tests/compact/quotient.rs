//! What only the quotient filter does: counting and growing.

use bloomline::*;

use crate::common::*;
use crate::dynamic::{Copies, Modelled};
use crate::reference::quotient::Quotient;

impl Modelled for QuotientFilter {
    fn namer(&self) -> Box<dyn Fn(u64) -> u128> {
        let model = Quotient::like(&self.to_bytes());
        Box::new(move |key| model.fingerprint(key))
    }

    fn assert_holds(&self, model: &Copies) {
        assert!(Quotient::like(&self.to_bytes()).table(model) == self.as_bytes());
    }
}

fn assert_holds_keys(filter: &QuotientFilter, keys: &[u64]) {
    let (name, mut model) = (filter.namer(), Copies::new());
    keys.iter().for_each(|&key| *model.entry(name(key)).or_default() += 1);
    filter.assert_holds(&model);
    assert_eq!((filter.len(), filter.count(keys)), (keys.len() as u64, keys.len()));
}

#[test]
fn a_key_that_comes_again_and_again_takes_a_few_slots() {
    for bits in [2, 8, 30] {
        let neighbours = random_keys(1, 150);
        let builder = QuotientFilter::builder(200).fingerprint_bits(bits).seed(1);
        let mut filter = builder.build_from(&neighbours).unwrap();
        let before = filter.copies_at_most(&7);
        filter.insert_batch(&vec![7; 50_000]).unwrap();
        assert_eq!(filter.copies_at_most(&7), before + 50_000);
        assert_eq!(filter.remove_batch(&vec![7; 49_999]), 49_999);
        assert_holds_keys(&filter, &[&neighbours[..], &[7]].concat());
    }
}

#[test]
fn the_planned_keys_fit_however_they_repeat() {
    for copies in [2, 7, 8, 9, 100] {
        let keys = random_keys(1, 20_000 / copies).repeat(copies);
        assert_holds_keys(&QuotientFilter::builder(0).seed(1).build_from(&keys).unwrap(), &keys);
    }
    // Eight copies take the most slots, and the last runs must then have room to spill.
    let keys = random_keys(1, 2_500).repeat(8);
    for seed in 0..150 {
        assert_eq!(QuotientFilter::builder(0).seed(seed).build_from(&keys).unwrap().len(), 20_000);
    }
}

#[test]
fn a_memory_budget_leaves_wide_fingerprints_however_far_it_may_grow() {
    let builder = QuotientFilter::builder(100).grow_to(10_000_000).bits_per_key(16.0).seed(1);
    assert!(builder.build().unwrap().promised_rate() < 1e-3);
}

#[test]
fn a_sorted_build_leaves_the_bytes_that_inserts_do() {
    for bits in [2, 7, 8, 9, 13, 48] {
        let keys = [random_keys(1, 9_000), random_keys(1, 50), vec![7; 20]].concat();
        let builder = QuotientFilter::builder(keys.len()).fingerprint_bits(bits).seed(1);
        let (built, mut inserted) = (builder.build_from(&keys).unwrap(), builder.build().unwrap());
        inserted.insert_batch(&keys).unwrap();
        assert_eq!(built, inserted);
        assert_holds_keys(&built, &keys);
    }
}

#[test]
fn it_grows_a_thousandfold_and_keeps_its_rate() {
    let (keys, strangers) = (random_keys(1, 150_000), random_keys(2, 500_000));
    let builder = QuotientFilter::builder(100).false_positive_rate(0.004).seed(1);
    let mut filter = builder.grow_to(100_000).build().unwrap();
    assert!(filter.size_in_bytes() < 1_500);
    let mut new = vec![0; 1_600];
    filter.test_and_insert_batch(&keys[..100_000], &mut new).unwrap();
    assert!(new.iter().map(|word| word.count_ones()).sum::<u32>() > 99_700);
    assert_holds_keys(&filter, &keys[..100_000]);
    assert_rate_at_most(filter.count(&strangers), strangers.len(), 0.004, "grown");

    assert!(matches!(filter.grow(), Err(Error::Full { .. })));
    let Err(Error::Full { accepted, .. }) = filter.insert_batch(&keys[100_000..]) else { panic!() };
    assert_holds_keys(&filter, &keys[..100_000 + accepted]);
}

#[test]
fn growing_keeps_counters_down_to_the_narrowest_remainder() {
    let keys = [random_keys(1, 60), vec![7; 5_000], vec![8; 8]].concat();
    let builder = QuotientFilter::builder(100).fingerprint_bits(2).seed(1);
    let mut filter = builder.grow_to(10_000).build().unwrap();
    filter.insert_batch(&keys).unwrap();
    while filter.grow().is_ok() {
        filter = QuotientFilter::from_bytes(&filter.to_bytes()).unwrap();
        assert_holds_keys(&filter, &keys);
    }
    assert_eq!(filter.stats().fingerprint_bits, 2.0);
}

#[test]
fn filters_that_grew_apart_merge_in_either_direction() {
    let keys = random_keys(1, 9_000);
    let mut small = QuotientFilter::builder(500).grow_to(20_000).seed(1).build().unwrap();
    let mut large = small.empty_like().unwrap();
    small.insert_batch(&keys[..400]).unwrap();
    large.insert_batch(&keys[300..]).unwrap();
    let both = [&keys[..400], &keys[300..]].concat();
    for (mut left, right) in [(small.clone(), &large), (large.clone(), &small)] {
        left.union(right).unwrap();
        assert_holds_keys(&left, &both);
    }
}

#[test]
fn a_damaged_table_grows_or_is_called_damaged() {
    let builder = QuotientFilter::builder(300).grow_to(2_000).seed(1);
    let stored = builder.build_from(&random_keys(1, 300)).unwrap().to_bytes();
    let mut found = 0;
    with_resealed_damage::<QuotientFilter>(&stored, |mut filter| {
        found += usize::from(matches!(filter.grow(), Err(Error::Damaged(_))));
    });
    assert!(found > 0);
}
