//! The counting filter against other crates that can remove keys.

use std::cell::{Cell, RefCell};

use bloom::ASMS;
use bloomline::{Backend, CountingBloomFilter, Filter, Planner};
use fastbloom_rs::{Deletable, Membership};
use foldhash::fast::FixedState;
use rayon::prelude::*;

use crate::keys;
use crate::peers::{BLOOMLINE, mix};
use crate::race::Race;
use crate::report::Report;
use crate::suites::{MIB, measured_rate};

const RATE: f64 = 0.004;
/// A little higher, so that no peer is slowed by keeping a better rate than ours.
const PEER_RATE: f64 = 0.0045;

trait Counter: Send {
    fn insert(&mut self, keys: &[u64]);
    fn remove(&mut self, keys: &[u64]);
    fn count(&self, keys: &[u64]) -> usize;
}

impl Counter for CountingBloomFilter {
    fn insert(&mut self, keys: &[u64]) {
        self.insert_batch(keys);
    }
    fn remove(&mut self, keys: &[u64]) {
        self.remove_batch(keys);
    }
    fn count(&self, keys: &[u64]) -> usize {
        Filter::count(self, keys)
    }
}

/// A filter that is called key by key.
struct Singly<F>(F);

macro_rules! singly {
    ($type:ty, |$filter:ident, $key:ident| $insert:expr, $remove:expr, $contains:expr) => {
        impl Counter for Singly<$type> {
            fn insert(&mut self, keys: &[u64]) {
                let $filter = &mut self.0;
                keys.iter().for_each(|&$key| _ = $insert);
            }
            fn remove(&mut self, keys: &[u64]) {
                let $filter = &mut self.0;
                keys.iter().for_each(|&$key| _ = $remove);
            }
            fn count(&self, keys: &[u64]) -> usize {
                let $filter = &self.0;
                keys.iter().filter(|&&$key| $contains).count()
            }
        }
    };
}

singly!(CountingBloomFilter, |f, key| f.insert(&key), f.remove(&key), f.contains(&key));
singly!(
    bloom::CountingBloomFilter<FixedState, FixedState>,
    |f, key| f.insert(&key),
    f.remove(&key),
    f.contains(&key)
);
singly!(
    fastbloom_rs::CountingBloomFilter,
    |f, key| f.add(&key.to_le_bytes()),
    f.remove(&key.to_le_bytes()),
    f.contains(&key.to_le_bytes())
);
singly!(
    qfilter::Filter,
    |f, key| f.insert_fingerprint(true, mix(key)),
    f.remove_fingerprint(mix(key)),
    f.contains_fingerprint(mix(key))
);

type Contenders = Vec<(String, Box<dyn Counter>)>;

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&[MIB, 128 * MIB]) {
        let plan = Planner::new().bytes(bytes as u64).false_positive_rate(RATE).plan_counting(4)?;
        let members = plan.keys as usize;
        let builder = || CountingBloomFilter::builder(members).false_positive_rate(RATE).seed(1);
        if ["batch insert", "batch remove", "batch probe"].iter().any(|call| report.wants(call)) {
            let [first, second] = [1, 2].map(FixedState::with_seed);
            let bloom = bloom::CountingBloomFilter::with_rate_and_hashers(
                4,
                PEER_RATE as f32,
                members.try_into()?,
                first,
                second,
            );
            let mut fastbloom = fastbloom_rs::FilterBuilder::new(plan.keys, PEER_RATE);
            let contenders: Contenders = vec![
                (BLOOMLINE.into(), Box::new(builder().build()?)),
                ("bloomline, single calls".into(), Box::new(Singly(builder().build()?))),
                ("bloom, foldhash".into(), Box::new(Singly(bloom))),
                ("fastbloom-rs".into(), Box::new(Singly(fastbloom.build_counting_bloom_filter()))),
                ("qfilter".into(), Box::new(Singly(qfilter::Filter::new(plan.keys, PEER_RATE)?))),
            ];
            race_all(report, "batch", contenders, bytes, members)?;
        }
        if report.wants("variants") && bytes <= 16 * MIB {
            let mut variants: Vec<_> = Backend::available()
                .map(|backend| (backend.to_string(), builder().backend(backend)))
                .collect();
            variants
                .push(("8-bit counters, one line".into(), builder().counter_bits(8).one_line()));
            variants.push(("0.1%, two lines".into(), builder().false_positive_rate(0.001)));
            let mut contenders = Contenders::new();
            for (name, builder) in variants {
                contenders.push((name, Box::new(builder.build()?)));
            }
            race_all(report, "variants", contenders, bytes, members)?;
        }
    }
    Ok(())
}

fn race_all(
    report: &mut Report,
    title: &str,
    mut contenders: Contenders,
    bytes: usize,
    members: usize,
) -> anyhow::Result<()> {
    report.status("filling counting filters".into());
    contenders.par_iter_mut().with_max_len(1).for_each(|(_, filter)| {
        keys::for_each_batch(members, |batch| filter.insert(batch));
    });
    let contenders: Vec<_> = contenders
        .into_iter()
        .map(|(name, filter)| (name, RefCell::new(filter), Cell::new(true)))
        .collect();

    for (hit_rate, case) in [(0.0, "0% hits"), (1.0, "100% hits")] {
        let keys = &keys::probes(bytes, members, hit_rate);
        let mut race = Race::new(&format!("{title} probe"), case, bytes, keys.len());
        for (name, filter, _) in &contenders {
            let count = move |keys: &[u64]| filter.borrow().count(keys);
            anyhow::ensure!(hit_rate < 1.0 || count(keys) == keys.len(), "{name} lost a key");
            race.enter(name, move || count(keys)).rate(measured_rate(count));
        }
        race.run(report);
    }

    // A quarter of the members leave and come back. Only one of the two moves is timed.
    let keys = &keys::members((members / 4).min(1 << 20));
    for (call, inserting) in [("insert", true), ("remove", false)] {
        let mut race = Race::new(&format!("{title} {call}"), "u64 keys", bytes, keys.len());
        for (name, filter, held) in &contenders {
            let make_held = move |wanted: bool| match (held.replace(wanted), wanted) {
                (false, true) => filter.borrow_mut().insert(keys),
                (true, false) => filter.borrow_mut().remove(keys),
                _ => {}
            };
            race.enter_prepared(
                name,
                move || make_held(!inserting),
                move |()| make_held(inserting),
            );
        }
        race.run(report);
    }
    Ok(())
}
