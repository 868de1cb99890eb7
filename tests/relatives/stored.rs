use bloomline::*;

use super::*;

/// Integers, and strings of each length that the hash treats differently.
fn keys() -> (Vec<u64>, Vec<String>) {
    ((0..150).map(|key| key * key).collect(), (0..75).map(|length| "ab".repeat(length)).collect())
}

/// Checks one stored kind. `$fill` builds it from all of [`keys`], and `$exercise` changes it.
macro_rules! stored_kind {
    ($name:ident, $type:ident, $kind:ident, $fill:ident, $exercise:ident) => {
        mod $name {
            use super::*;

            fn build() -> $type {
                let (integers, strings) = keys();
                $fill(&integers, &strings)
            }

            fn assert_same(opened: &impl Filter, original: &$type) {
                let (integers, strings) = keys();
                assert_eq!(opened.count(&integers) + opened.count(&strings), 225);
                assert_probes(opened, &random_keys(1, 500), |key| original.contains(&key));
            }

            #[test]
            fn the_golden_file_loads_and_is_rebuilt() {
                let stored = golden(concat!(stringify!($name), ".bloom"), &build().to_bytes());
                assert_eq!(Kind::of(&stored).unwrap(), Kind::$kind);
                let loaded = $type::from_bytes(&stored).unwrap();
                assert_same(&loaded, &build());
                assert_eq!((loaded.stats(), loaded.to_bytes()), (build().stats(), stored));
            }

            #[test]
            fn it_is_viewed_at_any_offset() {
                let filter = build();
                for offset in 0..64 {
                    let bytes = [vec![0; offset], filter.to_bytes()].concat();
                    let view = $type::view(&bytes[offset..]).unwrap();
                    assert_same(&view, &filter);
                    assert_eq!(view.to_owned_filter().unwrap(), filter);
                }
            }

            #[test]
            #[cfg(feature = "mmap")]
            fn it_is_saved_loaded_and_mapped() {
                let (filter, folder) = (build(), tempfile::tempdir().unwrap());
                let path = folder.path().join("filter");
                filter.save(&path).unwrap();
                assert_eq!($type::load(&path).unwrap(), filter);
                // SAFETY: nothing else knows of the file.
                assert_same(&unsafe { $type::map(&path) }.unwrap(), &filter);
                assert!(matches!(BloomFilter::load(&path), Err(Error::WrongKind { .. })));
            }

            #[test]
            fn other_keys_or_another_seed_make_it_unequal() {
                let (filter, (integers, strings)) = (build(), keys());
                let others = Vec::from_iter(integers.iter().map(|key| key + 2));
                assert_ne!(filter, $fill(&others, &strings));

                let mut stored = filter.to_bytes();
                set_header_word(&mut stored, 2, 99);
                reseal(&mut stored);
                assert_ne!(filter, $type::from_bytes(&stored).unwrap());
            }

            #[test]
            fn damage_is_refused_or_harmless() {
                let (stored, keys) = (build().to_bytes(), random_keys(2, 300));
                assert_refuses_damage::<$type>(&stored);
                with_resealed_damage(&stored, |mut filter: $type| {
                    assert!(filter.count(&keys) <= keys.len());
                    assert_eq!(filter.stats().bytes, filter.size_in_bytes() as u64);
                    $exercise(&mut filter, &keys);
                    filter.clear();
                    assert_eq!(filter.count(&keys), 0);
                });
            }
        }
    };
}

fn fill_counting(integers: &[u64], strings: &[String]) -> CountingBloomFilter {
    let mut filter =
        CountingBloomFilter::builder(225).false_positive_rate(0.001).seed(1).build().unwrap();
    filter.insert_batch(integers);
    filter.extend(strings.iter().chain([&strings[0]; 20]));
    filter
}

fn exercise_counting(filter: &mut CountingBloomFilter, keys: &[u64]) {
    filter.remove_batch(keys);
    filter.insert_batch(keys);
    filter.union(&filter.clone()).unwrap();
    assert_eq!(filter.remove_batch(keys), keys.len());
}

fn fill_window(integers: &[u64], strings: &[String]) -> WindowBloomFilter {
    let mut filter = WindowBloomFilter::builder(240).seed(2).build().unwrap();
    filter.extend(1_000_000..1_000_300);
    filter.insert_batch(integers);
    filter.insert_batch(strings);
    filter
}

fn exercise_window(filter: &mut WindowBloomFilter, keys: &[u64]) {
    filter.insert_batch(keys);
    assert!(filter.window() <= filter.forgets_within());
    assert_eq!(filter.age(keys.last().unwrap()), Some(0));
}

fn fill_scalable(integers: &[u64], strings: &[String]) -> ScalableBloomFilter {
    let mut filter = ScalableBloomFilter::builder(20).memory_cap(1 << 16).seed(3).build().unwrap();
    filter.insert_batch(integers).unwrap();
    filter.insert_batch(strings).unwrap();
    filter
}

fn exercise_scalable(filter: &mut ScalableBloomFilter, keys: &[u64]) {
    if filter.insert_batch(keys).is_ok() {
        assert_eq!(filter.count(keys), keys.len());
    }
}

fn fill_index(integers: &[u64], strings: &[String]) -> BloomIndex {
    let mut index = BloomIndex::builder().false_positive_rate(0.001).seed(4).build().unwrap();
    for member in integers.chunks(7) {
        index.add(member).unwrap();
    }
    index.add(strings).unwrap();
    index.add(&strings[..20]).unwrap();
    index
}

fn exercise_index(index: &mut BloomIndex, keys: &[u64]) {
    let mut ids = Vec::new();
    for member in keys.chunks(16) {
        let id = index.add(member).unwrap();
        index.find_all(member, &mut ids);
        assert!(ids.contains(&id));
    }
}

#[test]
fn statistics_give_the_share_of_set_bits() {
    let ones = |bytes: &[u8]| bytes.iter().map(|byte| f64::from(byte.count_ones())).sum::<f64>();
    let (integers, strings) = keys();
    let window = fill_window(&integers, &strings);
    let bits = 8.0 * window.size_in_bytes() as f64;
    assert_near(window.stats().fill, ones(window.as_bytes()) / bits, 1e-9);

    // The stored body also has a line for each stage, with a few bits of numbers.
    let scalable = fill_scalable(&integers, &strings);
    let bits = 8.0 * scalable.size_in_bytes() as f64;
    assert_near(scalable.stats().fill, ones(&scalable.to_bytes()[128..]) / bits, 0.03);
    assert!(!scalable.is_empty());
}

#[test]
fn an_index_promises_the_sum_of_its_members_rates() {
    let (integers, strings) = keys();
    let index = fill_index(&integers, &strings);
    assert_eq!((index.member_rate(), index.promised_rate()), (0.001, 24.0 * 0.001));
    assert!(index.contains(&integers[9]) && !index.contains("a stranger"));
    assert!(!index.is_empty() && index.empty_like().unwrap().is_empty());
}

#[test]
fn an_index_that_names_a_member_twice_is_refused() {
    let mut index = BloomIndex::builder().seed(1).build().unwrap();
    (0..3).for_each(|key| _ = index.add(&[key]).unwrap());
    let mut stored = index.to_bytes();
    // The ids follow the header and the tile's first line.
    assert_eq!(stored[192..204], [0, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0]);
    stored[200] = 1;
    reseal(&mut stored);
    assert!(matches!(BloomIndex::from_bytes(&stored), Err(Error::Damaged(_))));
}

stored_kind!(counting, CountingBloomFilter, Counting, fill_counting, exercise_counting);
stored_kind!(window, WindowBloomFilter, Window, fill_window, exercise_window);
stored_kind!(scalable, ScalableBloomFilter, Scalable, fill_scalable, exercise_scalable);
stored_kind!(index, BloomIndex, Index, fill_index, exercise_index);
