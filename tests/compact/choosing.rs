//! The planner's list of kinds, and filters of unknown kind.

use bloomline::*;

use crate::common::*;

const RATE: f64 = 0.004;

/// A filter of this kind that holds the keys, as its builder makes it by default.
fn built(kind: Kind, keys: &[u64]) -> AnyFilter {
    macro_rules! builder {
        ($filter:ident) => {
            $filter::builder(keys.len()).false_positive_rate(RATE).seed(1)
        };
    }
    match kind {
        Kind::Bloom => builder!(BloomFilter).build_from(keys).unwrap().into(),
        Kind::Counting => builder!(CountingBloomFilter).build_from(keys).unwrap().into(),
        Kind::Scalable => builder!(ScalableBloomFilter).build_from(keys).unwrap().into(),
        Kind::Cuckoo => builder!(CuckooFilter).build_from(keys).unwrap().into(),
        Kind::Quotient => builder!(QuotientFilter).build_from(keys).unwrap().into(),
        Kind::Xor => builder!(XorFilter).build_from(keys).unwrap().into(),
        Kind::Fuse => builder!(FuseFilter).build_from(keys).unwrap().into(),
        Kind::Ribbon => builder!(RibbonFilter).build_from(keys).unwrap().into(),
        Kind::Window => {
            let mut filter = builder!(WindowBloomFilter).build().unwrap();
            filter.insert_batch(keys);
            filter.into()
        }
        _ => unreachable!("the planner does not offer {kind}"),
    }
}

fn choices(keys: u64, needs: Needs) -> Result<Vec<Choice>, Error> {
    Planner::new().keys(keys).false_positive_rate(RATE).choices(needs)
}

fn all_choices(keys: u64) -> Vec<Choice> {
    [Needs::new().static_keys(), Needs::new().expiry()]
        .map(|needs| choices(keys, needs).unwrap())
        .concat()
}

#[test]
fn needs_narrow_the_kinds() {
    use Kind::*;
    let kinds = |needs| {
        let mut kinds: Vec<Kind> =
            choices(1_000_000, needs).unwrap().iter().map(|choice| choice.kind).collect();
        kinds.sort_by_key(|&kind| kind as u8);
        kinds
    };
    let none = Needs::new();
    assert_eq!(kinds(none), [Bloom, Counting, Scalable, Cuckoo, Quotient]);
    assert_eq!(
        kinds(none.static_keys()),
        [Bloom, Counting, Scalable, Cuckoo, Quotient, Xor, Fuse, Ribbon]
    );
    assert_eq!(kinds(none.removal()), [Counting, Cuckoo, Quotient]);
    assert_eq!(kinds(none.grow_to(1 << 30)), [Scalable, Quotient]);
    assert_eq!(kinds(none.grow_to(1 << 33)), [Scalable]);
    assert_eq!(kinds(none.grow_to(1 << 30).removal()), [Quotient]);
    assert_eq!(kinds(none.expiry()), [Window]);
}

#[test]
fn impossible_jobs_are_errors() {
    for needs in [Needs::new().static_keys().removal(), Needs::new().expiry().grow_to(99)] {
        assert!(matches!(choices(10, needs), Err(Error::InvalidArgument(_))));
    }
    assert!(choices(u64::MAX, Needs::new().static_keys()).is_err());
    assert!(choices(10, Needs::new().grow_to(u64::MAX)).is_err());
    let planner = Planner::new().keys(10);
    assert!(matches!(planner.choices(Needs::new()), Err(Error::InvalidArgument(_))));
    assert!(matches!(
        planner.false_positive_rate(2.0).choices(Needs::new()),
        Err(Error::InvalidRate(_))
    ));
}

#[test]
fn the_listed_memory_is_what_builders_take() {
    for count in [1, 1_000, 50_000] {
        for choice in all_choices(count as u64) {
            let filter = built(choice.kind, &random_keys(1, count));
            assert_eq!(filter.size_in_bytes() as u64, choice.bytes, "{choice:?}");
            assert!(choice.false_positive_rate <= RATE && choice.grown_bytes == choice.bytes);
        }
    }
    let keys = random_keys(1, 60_000);
    let mut quotient = QuotientFilter::builder(1_000)
        .false_positive_rate(RATE)
        .grow_to(keys.len())
        .build()
        .unwrap();
    let mut scalable =
        ScalableBloomFilter::builder(1_000).false_positive_rate(RATE).seed(1).build().unwrap();
    let first = [quotient.size_in_bytes(), scalable.size_in_bytes()];
    quotient.insert_batch(&keys).unwrap();
    scalable.insert_batch(&keys).unwrap();
    let last = [quotient.size_in_bytes(), scalable.size_in_bytes()];
    for choice in choices(1_000, Needs::new().grow_to(keys.len() as u64)).unwrap() {
        let index = usize::from(choice.kind == Kind::Scalable);
        assert_eq!((choice.bytes, choice.grown_bytes), (first[index] as u64, last[index] as u64));
    }
}

#[test]
fn compact_filters_keep_to_their_bits_per_key() {
    let limits = [
        (Kind::Cuckoo, 11.7),
        (Kind::Quotient, 12.2),
        (Kind::Xor, 10.0),
        (Kind::Fuse, 9.6),
        (Kind::Ribbon, 8.8),
    ];
    for keys in std::iter::successors(Some(200_000), |keys| Some(keys + keys / 23))
        .take_while(|&keys| keys < 3_500_000_000)
    {
        let choices = choices(keys, Needs::new().static_keys()).unwrap();
        assert!(choices.is_sorted_by_key(|choice| choice.bytes));
        for (kind, limit) in limits {
            let choice = choices.iter().find(|choice| choice.kind == kind).unwrap();
            assert!(choice.bits_per_key <= limit, "{keys} keys: {choice:?}");
        }
    }
}

#[test]
fn a_file_of_unknown_kind_opens_in_every_way() {
    let keys = random_keys(1, 2_000);
    let folder = tempfile::tempdir().unwrap();
    for kind in all_choices(1_000).iter().map(|choice| choice.kind) {
        let filter = built(kind, &keys[..1_000]);
        let (stored, path) = (filter.to_bytes(), folder.path().join(kind.name()));
        assert_eq!((filter.kind(), Kind::of(&stored).unwrap()), (kind, kind));
        assert_refuses_damage::<AnyFilter>(&stored);
        filter.save(&path).unwrap();
        assert_eq!(AnyFilter::load(&path).unwrap(), filter);
        assert_eq!(AnyFilter::read_from(&stored[..]).unwrap(), filter);

        let expected: Vec<bool> = keys.iter().map(|key| filter.contains(key)).collect();
        assert!(expected[..1_000].iter().all(|&found| found));
        let view = AnyFilter::view(&stored).unwrap().with_backend(Backend::Scalar).unwrap();
        assert_answers(&view, &keys, &expected);
        assert_eq!(view.to_owned_filter().unwrap(), filter);
        #[cfg(feature = "mmap")]
        // SAFETY: nothing else knows of the file.
        assert_answers(&unsafe { AnyFilter::map(&path) }.unwrap(), &keys, &expected);
    }
}

#[test]
#[cfg(all(feature = "mmap", unix, target_pointer_width = "64"))]
fn a_live_file_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live");
    BloomFilter::builder(100).open_or_create(&path).unwrap();
    assert!(AnyFilter::load(&path).unwrap_err().to_string().contains("shared filter"));
}
