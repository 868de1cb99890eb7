//! Every other way to call a Bloom filter.

use std::cell::RefCell;
use std::hint::black_box;

use bloomline::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{CACHE_AND_MEMORY, filled_filter, keys_in, measured_rate};
use crate::keys;
use crate::peers::{self, BLOOMLINE, FASTBLOOM, Peer, SBBF};
use crate::race::Race;
use crate::report::Report;

type Shared = RefCell<Box<dyn Peer>>;

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&CACHE_AND_MEMORY) {
        report.status("filling filters".into());
        let mut filter = filled_filter(bytes)?;
        let names: &[_] = if report.wants("backends") { &[SBBF, FASTBLOOM] } else { &[SBBF] };
        let peers = peers::filled(names, bytes, keys_in(bytes));
        let peers: Vec<_> =
            peers.into_iter().map(|(name, peer)| (name, RefCell::new(peer))).collect();
        let keys = keys::probes(bytes, keys_in(bytes), 0.1);
        few_at_a_time(report, &mut filter, &peers[0].1, &keys);
        backends(report, &filter, &peers, &keys)?;
        outputs(report, &filter);
        key_types(report, &filter, &keys);
        shapes(report, bytes)?;
    }
    creation(report);
    Ok(())
}

/// sbbf-rs has only single calls, so its loop is the same for a burst of any length.
fn few_at_a_time(report: &mut Report, filter: &mut BloomFilter, sbbf: &Shared, keys: &[u64]) {
    let bytes = filter.size_in_bytes();
    let mut race = Race::new("single probe", "10% hits", bytes, keys.len());
    race.enter(BLOOMLINE, || keys.iter().filter(|&key| filter.contains(key)).count());
    race.enter(SBBF, || sbbf.borrow_mut().count(0, keys));
    race.run(report);

    for length in [8, 16, 23, 32, 47, 64, 100] {
        let mut race = Race::new("burst probe", &format!("{length} keys"), bytes, keys.len());
        race.enter(BLOOMLINE, || {
            let mut bitmap = [0; 2];
            for burst in keys.chunks(length) {
                filter.contains_batch(burst, &mut bitmap[..length.div_ceil(64)]);
                black_box(bitmap[0]);
            }
        });
        race.enter(SBBF, || sbbf.borrow_mut().count(0, keys));
        race.run(report);
    }

    let (members, filter) = (&keys::probes(bytes, keys_in(bytes), 1.0), &RefCell::new(filter));
    let mut race = Race::new("single insert", "u64 keys", bytes, members.len());
    race.enter(BLOOMLINE, || {
        let mut filter = filter.borrow_mut();
        members.iter().for_each(|key| _ = filter.insert(key));
    });
    race.enter(SBBF, || sbbf.borrow_mut().insert(0, members));
    race.run(report);

    let mut race = Race::new("other inserts", "u64 keys", bytes, members.len());
    race.enter(SBBF, || sbbf.borrow_mut().insert(0, members));
    for length in [16, 23, 64] {
        race.enter(&format!("bursts of {length}"), move || {
            let mut filter = filter.borrow_mut();
            members.chunks(length).for_each(|burst| filter.insert_batch(burst));
        });
    }
    let mut new = bitmap_for(members);
    race.enter("test_and_insert_batch", move || {
        filter.borrow_mut().test_and_insert_batch(members, &mut new)
    });
    race.enter("extend", || filter.borrow_mut().extend(members));
    race.run(report);
}

fn bitmap_for<K>(keys: &[K]) -> Vec<u64> {
    vec![0; keys.len().div_ceil(64)]
}

/// Enters the bitmap call.
pub(super) fn enter_probe<'a, K: Key>(
    race: &mut Race<'a>,
    name: &str,
    filter: &'a impl Filter,
    keys: &'a [K],
) {
    let mut bitmap = bitmap_for(keys);
    race.enter(name, move || filter.contains_batch(keys, black_box(&mut bitmap)));
}

fn backends(
    report: &mut Report,
    filter: &BloomFilter,
    peers: &[(&str, Shared)],
    keys: &[u64],
) -> anyhow::Result<()> {
    let forced = Backend::available().map(|backend| filter.clone().with_backend(backend));
    let forced: Vec<BloomFilter> = forced.collect::<Result<_, _>>()?;
    let bytes = filter.size_in_bytes();
    let batches = keys::Batches::new(bytes, keys_in(bytes), 0.1);
    let mut race = Race::new("backends", "batch probe, 10% hits", bytes, batches.length);
    for filter in &forced {
        let probe = |keys: Vec<u64>| (filter.count(&keys), keys);
        let rate = measured_rate(|keys| filter.count(keys));
        race.enter_prepared(filter.backend().name(), || batches.next(), probe).rate(rate);
    }
    for (name, peer) in peers {
        let probe = |keys: Vec<u64>| (peer.borrow_mut().count(0, &keys), keys);
        let rate = measured_rate(|keys| peer.borrow_mut().count(0, keys));
        race.enter_prepared(name, || batches.next(), probe).rate(rate);
    }
    race.run(report);

    let mut race =
        Race::new("backends", "single probe, 10% hits", filter.size_in_bytes(), keys.len());
    for filter in &forced {
        race.enter(filter.backend().name(), || {
            keys.iter().filter(|&key| filter.contains(key)).count()
        });
    }
    race.enter(SBBF, || peers[0].1.borrow_mut().count(0, keys));
    race.run(report);
    Ok(())
}

fn outputs(report: &mut Report, filter: &BloomFilter) {
    let bytes = filter.size_in_bytes();
    for percent in [0, 10, 50, 100] {
        let keys = &keys::probes(bytes, keys_in(bytes), f64::from(percent) / 100.0);
        let mut race = Race::new(
            "outputs",
            &format!("{percent}% hits, per key of the batch"),
            bytes,
            keys.len(),
        );
        enter_probe(&mut race, "contains_batch", filter, keys);
        race.enter("count", || filter.count(keys));
        let mut rows = Vec::new();
        race.enter("select", move || filter.select(keys, black_box(&mut rows)));
        for share in [100, 90, 50, 10] {
            let mut rng = SmallRng::seed_from_u64(2);
            let rows: Vec<u32> =
                (0..keys.len() as u32).filter(|_| rng.random_ratio(share, 100)).collect();
            let refine = |mut rows| {
                filter.refine(keys, &mut rows);
                rows
            };
            race.enter_prepared(
                &format!("refine {share}% of the rows"),
                move || rows.clone(),
                refine,
            );
        }
        race.run(report);
    }
}

fn key_types(report: &mut Report, filter: &BloomFilter, keys: &[u64]) {
    fn converted<K>(keys: &[u64], convert: fn(u64) -> K) -> Vec<K> {
        keys.iter().copied().map(convert).collect()
    }
    let narrow = converted(keys, |key| key as u32);
    let signed = converted(keys, |key| key as i32);
    let floats = converted(keys, |key| key as f64);
    let wide = converted(keys, |key| u128::from(key) << 40);
    let pairs = converted(keys, |key| (key as u32, key));
    let uuids = converted(keys, |key| (u128::from(key) << 40).to_le_bytes());
    let mut race = Race::new("key types", "batch probe", filter.size_in_bytes(), keys.len());
    enter_probe(&mut race, "u64", filter, keys);
    enter_probe(&mut race, "u32", filter, &narrow);
    enter_probe(&mut race, "i32", filter, &signed);
    enter_probe(&mut race, "f64", filter, &floats);
    enter_probe(&mut race, "u128", filter, &wide);
    enter_probe(&mut race, "(u32, u64)", filter, &pairs);
    enter_probe(&mut race, "[u8; 16]", filter, &uuids);
    race.run(report);
}

/// Each shape has the same memory, and the load that suits its k.
fn shapes(report: &mut Report, bytes: usize) -> anyhow::Result<()> {
    if !report.wants("shapes") {
        return Ok(());
    }
    let mut filters = Vec::new();
    for (k, bits_per_key) in [(8, 10), (4, 6), (12, 18), (16, 24), (24, 40)] {
        let members = 8 * bytes / bits_per_key;
        let mut filter = BloomFilter::builder(members).bytes(bytes).k(k).seed(1).build()?;
        keys::for_each_batch(members, |batch| filter.insert_batch(batch));
        filters.push((format!("k = {k}"), filter));
    }
    let members = &keys::probes(bytes, bytes / 5, 1.0);
    for (case, keys) in [("10% hits", &keys::probes(bytes, bytes / 5, 0.1)), ("100% hits", members)]
    {
        let mut race = Race::new("shapes", &format!("batch probe, {case}"), bytes, keys.len());
        for (name, filter) in &filters {
            enter_probe(&mut race, name, filter, keys);
        }
        race.run(report);
    }
    let mut race = Race::new("shapes", "single probe, 100% hits", bytes, members.len());
    for (name, filter) in &filters {
        race.enter(name, || members.iter().filter(|&key| filter.contains(key)).count());
    }
    race.run(report);
    let mut race = Race::new("shapes", "batch insert", bytes, members.len());
    for (name, filter) in &mut filters {
        race.enter(name, || filter.insert_batch(members));
    }
    race.run(report);
    Ok(())
}

fn creation(report: &mut Report) {
    const REPEATS: usize = 100;
    for (keys, bytes) in [(150, 192), (1_700_000_000, 2 << 30)] {
        let mut race = Race::new("create and drop", "per filter, at 1%", bytes, REPEATS);
        race.enter(BLOOMLINE, move || {
            (0..REPEATS).for_each(|_| drop(black_box(BloomFilter::new(black_box(keys), 0.01))));
        });
        race.run(report);
    }
}
