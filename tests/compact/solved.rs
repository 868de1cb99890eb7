//! The static filters.

use bloomline::*;
use rand::seq::SliceRandom;

use crate::common::*;
use crate::reference::peeled::{fuse_contains, xor_contains};
use crate::reference::ribbon::Ribbon;

/// Holds a filter to its model on every backend, over all members and as many strangers.
fn assert_like_model<F: Filter + Stored + Clone>(
    filter: &F,
    members: &[u64],
    model: impl Fn(u64) -> bool,
) {
    let keys = [members, &random_keys(99, 300)].concat();
    let expected: Vec<bool> = keys.iter().map(|&key| model(key)).collect();
    assert!(expected[..members.len()].iter().all(|&found| found));
    for backend in Backend::available() {
        assert_answers(&filter.clone().with_backend(backend).unwrap(), &keys, &expected);
    }
}

#[test]
fn xor_and_fuse_filters_of_every_width_match_their_models() {
    for (bits, count) in (1..=48).map(|bits| (bits, 13 * bits as usize)).chain([(3, 280_000)]) {
        let keys = random_keys(bits.into(), count);
        let xor = XorFilter::builder(0).fingerprint_bits(bits).seed(1).build_from(&keys).unwrap();
        let fuse = FuseFilter::builder(0).fingerprint_bits(bits).seed(1).build_from(&keys).unwrap();
        assert_eq!((xor.count(&keys), fuse.count(&keys)), (count, count));
        let (stored, some) = ([xor.to_bytes(), fuse.to_bytes()], &keys[..count.min(2_000)]);
        assert_like_model(&xor, some, |key| xor_contains(&stored[0], key));
        assert_like_model(&fuse, some, |key| fuse_contains(&stored[1], key));
    }
}

#[test]
fn ribbon_filters_of_every_width_match_their_model() {
    let builder = || RibbonFilter::builder(0).seed(1);
    let whole = (1..=64).map(|bits| (builder().fingerprint_bits(bits), 7 * bits as usize));
    let mixed = [(0.3, 2_000), (0.003, 2_000), (0.01, 30_000)];
    for (builder, count) in
        whole.chain(mixed.map(|(rate, count)| (builder().false_positive_rate(rate), count)))
    {
        let keys = random_keys(count as u64, count);
        let built = |backend| builder.clone().backend(backend).build_from(&keys).unwrap();
        let filter = built(Backend::fastest());
        let model = Ribbon::solve(&filter.to_bytes(), &keys);
        let table = model.table();
        Backend::available().for_each(|backend| assert!(built(backend).as_bytes() == table));
        assert_like_model(&filter, &keys[..count.min(2_000)], |key| model.contains(key));
    }
}

/// The sizes at which the paper's formulas rarely build.
#[test]
fn fuse_filters_build_promptly_around_11_500_keys() {
    let keys = random_keys(1, 11_600);
    let mut retries = 0;
    for (count, seed) in (11_400..=11_600).flat_map(|count| (0..3).map(move |seed| (count, seed))) {
        let builder = FuseFilter::builder(0).seed((3 * count + seed) as u64);
        let filter = builder.build_from(&keys[..count]).unwrap();
        assert_eq!(filter.count(&keys[..count]), count);
        retries += crate::reference::stored::StoredBits(&filter.to_bytes()).shape()[4];
    }
    assert!(retries < 200, "{retries} retries in 603 builds");
}

for_each_filter!([xor: XorFilter, fuse: FuseFilter, ribbon: RibbonFilter] {
    #[test]
    fn every_small_count_builds() {
        let keys = random_keys(1, 600);
        for (count, seed) in (0..=600).chain((0..400).map(|index| index % 4)).zip(0..) {
            let filter = F::builder(0).seed(seed).build_from(&keys[..count]).unwrap();
            assert_eq!((filter.len(), filter.count(&keys[..count])), (count as u64, count));
        }
    }

    #[test]
    fn narrow_integers_and_strings_build_as_their_digests_do() {
        let (builder, numbers) = (F::builder(0).seed(1), -2_000..2_000i32);
        let (narrow, wide): (Vec<i32>, Vec<i64>) = numbers.map(|key| (key, i64::from(key))).unzip();
        assert_eq!(builder.build_from(&narrow).unwrap(), builder.build_from(&wide).unwrap());
        let texts: Vec<String> = narrow.iter().map(i32::to_string).collect();
        let digests: Vec<u64> = texts.iter().map(|text| text.digest(&KeyHasher::new(1))).collect();
        assert_eq!(builder.build_from(&texts).unwrap(), builder.build_from(&digests).unwrap());
    }

    #[test]
    fn copies_of_one_key_build_the_filter_of_that_key() {
        let builder = F::builder(0).seed(1).bytes(4_096);
        for copies in [2, 3, 255, 256, 257, 1_000, 400_000] {
            assert_eq!(builder.build_from(&vec![7u64; copies]).unwrap(), builder.build_from(&[7u64]).unwrap());
            let unlimited = F::builder(0).build_from(&vec![7u64; copies]).unwrap();
            assert!(unlimited.len() == 1 && unlimited.contains(&7));
        }
    }

    #[test]
    fn the_bytes_depend_only_on_the_keys_and_the_seed() {
        for (count, seed) in [(40, 1), (5_000, 2), (300_000, 3)] {
            let (mut keys, builder) = (random_keys(seed, count), F::builder(0).seed(seed));
            let stored = builder.build_from(&keys).unwrap().to_bytes();
            keys.shuffle(&mut rng(seed));
            let on_scalar = builder.clone().backend(Backend::Scalar);
            assert!(on_scalar.build_from(&keys).unwrap().to_bytes() == stored);
            keys.push(keys[0]);
            assert!(builder.build_from(&keys).unwrap().to_bytes() == stored);
            let mut writer = builder.writer().unwrap();
            writer.extend(keys.iter().rev());
            assert!(writer.finish().unwrap().to_bytes() == stored);
        }
    }
});

#[test]
fn limits_apply_to_the_distinct_keys_and_a_writer_knows_them_at_once() {
    let strict = FuseFilter::builder(0).false_positive_rate(1e-14).seed(1);
    assert_eq!(strict.build_from(&vec![7; 1_000_000]).unwrap().len(), 1);
    assert!(XorFilter::builder(0).seed(1).fingerprint_bits(99).writer().is_err());
    assert!(XorFilter::builder(0).seed(1).false_positive_rate(1e-300).writer().is_err());
}
