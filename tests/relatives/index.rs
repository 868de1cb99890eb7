use bloomline::*;

use super::*;

#[path = "../reference/index.rs"]
mod model;

fn empty(rate: f64) -> BloomIndex {
    BloomIndex::builder().false_positive_rate(rate).seed(8).build().unwrap()
}

/// Checks every form of query for these keys against the model.
#[track_caller]
fn assert_finds<S: Storage>(index: &BloomIndex<S>, model: &model::Index, keys: &[u64]) {
    let ids_of = |query: &dyn Fn(&mut [u64])| -> Vec<u32> {
        (0..)
            .zip(answers_of(index.len(), query))
            .filter(|&(_, hit)| hit)
            .map(|(id, _)| id)
            .collect()
    };
    let (all, any) =
        (model.find(keys, |held| held == keys.len()), model.find(keys, |held| held > 0));
    let mut ids = vec![u32::MAX; 3];
    index.find_all(keys, &mut ids);
    assert_eq!((&ids, &ids_of(&|out| index.find_all_bitmap(keys, out))), (&all, &all));
    index.find_any(keys, &mut ids);
    assert_eq!((&ids, &ids_of(&|out| index.find_any_bitmap(keys, out))), (&any, &any));
    if let [key] = keys {
        index.find(key, &mut ids);
        assert_eq!((&ids, &ids_of(&|out| index.find_bitmap(key, out))), (&any, &any));
        assert_probes(index, keys, |_| !any.is_empty());
    }
}

#[test]
fn every_query_agrees_with_the_model_at_every_width() {
    let mut rng = rng(1);
    let mut indexes: Vec<_> =
        Backend::available().map(|backend| empty(0.03).with_backend(backend).unwrap()).collect();
    let mut model = model::Index::new(8, indexes[0].k(), 0.03);
    for id in 0..800u32 {
        // Most members are of the smallest class, so that its tile passes through every width.
        let count = if id % 4 == 3 { rng.random_range(0..400) } else { rng.random_range(0..=16) };
        let keys = draw(&mut rng, count, 300);
        model.add(&keys);
        let query = draw(&mut rng, id as usize / 7 % 4, 310);
        for index in &mut indexes {
            assert_eq!(index.add(&keys).unwrap(), id);
            if id < 10 || id % 21 == 0 {
                assert_finds(index, &model, &query);
            }
        }
    }
    let body = model.body();
    for index in indexes {
        let bytes = index.to_bytes();
        assert!(bytes[128..] == body);
        assert_finds(&BloomIndex::view(&bytes).unwrap(), &model, &[5]);
    }
}

#[test]
fn an_index_too_large_for_the_stack_finds_the_same() {
    let mut index = empty(0.25);
    let mut model = model::Index::new(8, index.k(), 0.25);
    for id in 0..66_000u64 {
        index.add(&[id % 1_000]).unwrap();
        model.add(&[id % 1_000]);
    }
    assert!(index.stats().tiles > 128);
    assert_finds(&index, &model, &[999]);
}

#[test]
fn members_of_very_different_sizes_keep_the_rate_and_pay_for_themselves() {
    const RATE: f64 = 0.01;
    const PROBES: u64 = 20_000;
    // The top of each class is where a member errs most.
    let sizes: Vec<u64> = [(16, 300), (96, 100), (1_024, 30), (49_152, 1)]
        .into_iter()
        .flat_map(|(keys, members)| vec![keys; members])
        .collect();
    let mut index = empty(RATE);
    for (id, &keys) in (0..).zip(&sizes) {
        index.add_keys((0..keys).map(|key| (id, key))).unwrap();
    }
    let (mut errors, mut ids) = (vec![0.0; sizes.len()], Vec::new());
    for stranger in 0..PROBES {
        index.find(&stranger, &mut ids);
        ids.iter().for_each(|&id| errors[id as usize] += 1.0 / PROBES as f64);
    }
    for class in [0..300, 300..400, 400..430, 430..431] {
        let mean = errors[class.clone()].iter().sum::<f64>() / class.len() as f64;
        let bound = RATE * (1.02 + sampling_error(RATE, PROBES * class.len() as u64));
        assert!(mean < bound, "{mean} for members {class:?}");
    }
    for (id, &keys) in (0..).zip(&sizes) {
        index.find_all(&Vec::from_iter((0..keys).step_by(50).map(|key| (id, key))), &mut ids);
        assert!(ids.contains(&id));
    }

    let (stats, keys) = (index.stats(), sizes.iter().sum::<u64>());
    let plan = Planner::new().false_positive_rate(RATE).plan_index(sizes).unwrap();
    assert_eq!((plan.bytes, plan.keys, plan.lines_per_key), (stats.bytes, keys, 4 * stats.k));
    assert!(plan.bits_per_key < 11.0 && plan.false_positive_rate <= RATE, "{plan:?}");
    assert_near(errors.iter().sum::<f64>() / index.len() as f64, stats.false_positive_rate, 0.05);
    assert_near(stats.false_positive_rate, plan.false_positive_rate, 0.1);
    assert_near(stats.estimated_keys, keys as f64, 0.01);
}

#[test]
fn the_plan_has_the_size_of_an_index_with_members_of_every_class() {
    let (sizes, mut index) = (Vec::from_iter((0..60).map(|step| step * step)), empty(0.01));
    sizes.iter().for_each(|&size| _ = index.add_keys(0..size).unwrap());
    let plan = Planner::new().false_positive_rate(0.01).plan_index(sizes).unwrap();
    assert_eq!(plan.bytes, index.stats().bytes);
}

#[test]
fn repeated_keys_take_no_room() {
    let (mut once, mut often) = (empty(0.01), empty(0.01));
    once.add_keys(0..100).unwrap();
    often.add_keys((0..50_000).map(|key| key % 100)).unwrap();
    assert_eq!(once, often);
}

#[test]
fn a_loaded_index_takes_members_as_the_original_does() {
    let mut original = empty(0.01);
    let add = |index: &mut BloomIndex, members: std::ops::Range<u64>| {
        for id in members {
            index.add_keys(id..id + id % 5 * 20).unwrap();
        }
    };
    add(&mut original, 0..27);
    let bytes = original.to_bytes();
    let mut loaded = BloomIndex::from_bytes(&bytes).unwrap();
    let mut copied = BloomIndex::view(&bytes).unwrap().to_owned_filter().unwrap();
    for index in [&mut original, &mut loaded, &mut copied] {
        add(index, 27..100);
    }
    assert!(loaded.to_bytes() == original.to_bytes() && copied == original);

    loaded.clear();
    assert_finds(&loaded, &model::Index::new(8, 7, 0.01), &[1]);
    assert_eq!(BloomIndex::from_bytes(&loaded.to_bytes()).unwrap(), empty(0.01));
}

#[test]
#[should_panic(expected = "65 members need 2 words")]
fn a_short_bitmap_is_refused() {
    let mut index = empty(0.01);
    for id in 0..65 {
        index.add(&[id]).unwrap();
    }
    index.find_bitmap(&1, &mut [0]);
}

#[test]
fn impossible_requests_name_their_cause() {
    for (builder, cause) in [
        (BloomIndex::builder().false_positive_rate(0.0), "above 0 and below 1"),
        (BloomIndex::builder().false_positive_rate(1e-300), "64-bit hash"),
        (BloomIndex::builder().bits_per_key(10.0), "sized by its false-positive rate"),
        (BloomIndex::builder().k(65), "from 1 to 64"),
    ] {
        let error = builder.build().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    let mut index = empty(1e-16);
    assert!(matches!(index.add_keys(0..5_000), Err(Error::RateTooLow { .. })));
    assert_eq!(index, empty(1e-16));
    assert!(Planner::new().false_positive_rate(0.01).plan_index([u64::MAX]).is_err());
}
