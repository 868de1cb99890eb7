//! Every call, on every backend, against the plain model.

use bloomline::*;

use crate::common::{bitmap_of, edge_lengths, random_keys};
use crate::reference::SplitBlock;

fn empty(bytes: usize, backend: Backend) -> ParquetFilter {
    ParquetFilter::builder(0).bytes(bytes).any_size().backend(backend).build().unwrap()
}

#[track_caller]
fn assert_answers<V: ParquetValue>(filter: &ParquetFilter, values: &[V], expected: &[bool]) {
    let case = format!("{} values on {}", values.len(), filter.backend());
    assert!(
        values.iter().map(|value| filter.contains(value)).eq(expected.iter().copied()),
        "{case}"
    );
    let mut words = vec![u64::MAX; values.len().div_ceil(64) + 1];
    filter.contains_batch(values, &mut words);
    assert_eq!(words, [bitmap_of(expected), vec![0]].concat(), "{case}");

    let (mut selected, mut refined) = (vec![9; 3], (0..values.len() as u32).collect::<Vec<_>>());
    let hits: Vec<_> = refined.iter().copied().filter(|&row| expected[row as usize]).collect();
    filter.select(values, &mut selected);
    filter.refine(values, &mut refined);
    assert!(selected == hits && refined == hits && filter.count(values) == hits.len(), "{case}");
}

/// Inserts every third value in three ways, and probes them all.
#[track_caller]
fn assert_matches_model<V: ParquetValue + Clone>(
    bytes: usize,
    values: &[V],
    plain: impl Fn(&V) -> Vec<u8>,
) {
    let members: Vec<V> = values.iter().step_by(3).cloned().collect();
    let mut model = SplitBlock::new(bytes);
    let mut insert = |value| {
        let was_new = !model.contains(&plain(value));
        model.insert(&plain(value));
        was_new
    };
    let were_new: Vec<_> = members.iter().map(&mut insert).collect();
    let expected: Vec<_> = values.iter().map(|value| model.contains(&plain(value))).collect();
    for backend in Backend::available() {
        let [mut batched, mut singly, mut extended] = [(); 3].map(|()| empty(bytes, backend));
        batched.insert_batch(&members);
        extended.extend(&members);
        assert!(members.iter().map(|value| singly.insert(value)).eq(were_new.iter().copied()));
        assert!(batched.as_bytes() == model.bytes, "{} values on {backend}", members.len());
        assert!(singly == batched && extended == batched);
        assert_answers(&batched, values, &expected);
    }
}

#[test]
fn batches_of_every_length_match_the_model() {
    for length in edge_lengths() {
        let values = random_keys(length as u64, length);
        let bytes = 32 * (1 + length / 100);
        assert_matches_model(bytes, &values, |value| value.to_le_bytes().into());
        let narrow: Vec<_> = values.iter().map(|&value| value as i32).collect();
        assert_matches_model(bytes, &narrow, |value| value.to_le_bytes().into());
    }
}

#[test]
fn a_filter_beyond_the_cache_matches_the_model() {
    for length in [40, 5000] {
        assert_matches_model(32 * 150_001, &random_keys(1, length), |v| v.to_le_bytes().into());
    }
}

#[test]
fn every_type_is_hashed_as_its_physical_type() {
    fn check<V: ParquetValue + Clone>(make: impl Fn(u64) -> V, plain: impl Fn(&V) -> Vec<u8>) {
        assert_matches_model(
            352,
            &random_keys(2, 700).into_iter().map(make).collect::<Vec<_>>(),
            plain,
        );
    }
    fn check_array<const N: usize>() {
        check(
            |key| std::array::from_fn::<_, N, _>(|i| key.rotate_left(7 * i as u32) as u8),
            |v| v.into(),
        );
    }
    let int32 = |value: i64| (value as i32).to_le_bytes().to_vec();
    check(|key| key as i8, |&value| int32(value.into()));
    check(|key| key as u8, |&value| int32(value.into()));
    check(|key| key as i16, |&value| int32(value.into()));
    check(|key| key as u16, |&value| int32(value.into()));
    check(|key| key as u32, |&value| int32(value.into()));
    check(|key| key as i64, |value| value.to_le_bytes().into());
    check(|key| key as i64 as f32, |value| value.to_le_bytes().into());
    check(|key| key as i64 as f64, |value| value.to_le_bytes().into());
    check(|key| key.to_string().repeat(key as usize % 5), |text| text.as_bytes().into());
    check(|key| key.to_le_bytes()[key as usize % 9..].to_vec(), Vec::clone);
    macro_rules! arrays {
        ($($width:literal)+) => { $(check_array::<$width>();)+ };
    }
    arrays!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 24 31 32 33);
}

#[test]
fn a_hash_answers_as_its_value_does() {
    assert_eq!(ParquetHash::of("hello"), ParquetHash(0x26c7_827d_889f_6da3));
    let values = random_keys(3, 3000);
    let filter = ParquetFilter::builder(0).build_from(&values[..1000]).unwrap();
    let expected: Vec<_> = values.iter().map(|value| filter.contains(value)).collect();
    assert_answers(&filter, &values.iter().map(ParquetHash::of).collect::<Vec<_>>(), &expected);
}

#[test]
fn either_zero_finds_both_and_a_nan_may_always_be_there() {
    macro_rules! check {
        ($float:ty, $backend:expr) => {{
            let least_nan = <$float>::from_bits(<$float>::INFINITY.to_bits() + 1);
            let others = [<$float>::INFINITY, <$float>::NEG_INFINITY, <$float>::from_bits(1), -1.0];
            let values = [&[0.0, -0.0, <$float>::NAN, -least_nan][..], &others].concat().repeat(20);
            for stored in [None, Some(0.0), Some(-0.0 as $float)] {
                let (mut filter, mut model) = (empty(1024, $backend), SplitBlock::new(1024));
                filter.extend(stored);
                stored.inspect(|zero| model.insert(&zero.to_le_bytes()));
                assert_eq!(filter.as_bytes(), model.bytes);
                let expected: Vec<_> =
                    values.iter().map(|&v| v.is_nan() || Some(v) == stored).collect();
                assert_answers(&filter, &values, &expected);
            }
        }};
    }
    for backend in Backend::available() {
        check!(f32, backend);
        check!(f64, backend);
    }
}

#[test]
fn a_union_is_the_filter_of_both_sets() {
    let values = random_keys(4, 600);
    let builder = ParquetFilter::builder(600);
    let mut filter = builder.build_from(&values[..300]).unwrap();
    let stored = builder.build_from(&values[300..]).unwrap().to_bytes();
    filter.union(&ParquetFilter::view(&stored).unwrap()).unwrap();
    assert_eq!(filter, builder.build_from(&values).unwrap());

    let error = filter.union(&empty(32, Backend::Scalar)).unwrap_err();
    assert!(matches!(error, Error::ShapeMismatch { theirs: 1, .. }));
    filter.clear();
    assert_eq!(filter, filter.empty_like().unwrap());
}
