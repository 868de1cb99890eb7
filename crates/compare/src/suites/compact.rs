//! The compact filters: against their peers, call by call, and their peak memory.

use std::cell::RefCell;

use bloomline::*;

use super::measured_rate;
use crate::keys::{self, Batches};
use crate::peers::compact::{Built, KINDS, RATE};
use crate::race::Race;
use crate::report::{Report, Row};

/// A number of keys for the second-level cache, and one for memory.
pub(super) const KEY_COUNTS: [usize; 2] = [100_000, 30_000_000];

pub fn against_peers(report: &mut Report) -> anyhow::Result<()> {
    for count in report.key_counts(&KEY_COUNTS) {
        let (members, case) = (&keys::members(count), format!("{count} keys"));
        for (kind, recipes) in KINDS {
            let calls =
                ["build", "batch probe", "single probe"].map(|call| format!("{kind} {call}"));
            if !calls.iter().any(|call| report.wants(call)) {
                continue;
            }
            let bytes = recipes[0].1(members).bytes();
            // The race leaves its filters behind to be probed, since the largest take seconds to build.
            let built: Vec<_> = recipes.iter().map(|_| RefCell::new(None)).collect();
            let mut race = Race::new(&calls[0], &case, bytes, count);
            for ((name, build), built) in recipes.iter().zip(&built) {
                race.enter_prepared(
                    name,
                    || drop(built.take()),
                    |()| built.replace(Some(build(members))),
                );
            }
            race.run(report);

            let filters = recipes.iter().zip(built).map(|(&(name, build), built)| {
                (name, built.into_inner().unwrap_or_else(|| build(members)))
            });
            let filters: Vec<_> = filters.collect();
            for (call, batched) in [(&calls[1], true), (&calls[2], false)] {
                for hit_rate in [0.0, 1.0] {
                    race_probes(report, call, &filters, count, hit_rate, batched)?;
                }
            }
        }
    }
    Ok(())
}

/// Probes filters that hold the first `count` members. With `batched`, each takes its fastest call.
pub(super) fn race_probes(
    report: &mut Report,
    call: &str,
    filters: &[(&str, Box<dyn Built>)],
    count: usize,
    hit_rate: f64,
    batched: bool,
) -> anyhow::Result<()> {
    let bytes = filters[0].1.bytes();
    let (batches, held) = (&Batches::new(bytes, count, hit_rate), keys::probes(0, count, 1.0));
    let case = format!("{count} keys, {}% hits", 100.0 * hit_rate);
    let mut race = Race::new(call, &case, bytes, batches.length);
    for (name, filter) in filters {
        anyhow::ensure!(filter.count_singly(&held) == held.len(), "{name} gave a false negative");
        let rate = measured_rate(|keys| {
            filter.count_batch(keys).unwrap_or_else(|| filter.count_singly(keys))
        });
        let bits = 8.0 * filter.bytes() as f64 / count as f64;
        let singly = |keys: Vec<u64>| (filter.count_singly(&keys), keys);
        race.enter_prepared(name, || batches.next(), singly).rate(rate).bits(bits);
        if batched && filter.count_batch(&[]).is_some() {
            let batch = |keys: Vec<u64>| (filter.count_batch(&keys), keys);
            race.enter_prepared(name, || batches.next(), batch).rate(rate).bits(bits);
        }
    }
    race.run(report);
    Ok(())
}

/// Races every way to change a cuckoo or quotient filter, from empty to full or back.
macro_rules! race_changes {
    ($report:ident, $members:ident, $filter:ident, $call:literal) => {{
        let builder = $filter::builder($members.len()).false_positive_rate(RATE).seed(1);
        let (full, (left, right)) =
            (builder.build_from($members)?, $members.split_at($members.len() / 2));
        let (left, right) = (builder.build_from(left)?, builder.build_from(right)?);
        let case = format!("{} keys", $members.len());
        let mut race = Race::new($call, &case, full.size_in_bytes(), $members.len());
        let empty = || builder.build().expect("memory");
        race.enter("build_from", || builder.build_from($members));
        race.enter_prepared("insert_batch", empty, |mut filter| {
            (filter.insert_batch($members), filter)
        });
        race.enter_prepared("insert", empty, |mut filter| {
            ($members.iter().filter(|key| filter.insert(key).is_ok()).count(), filter)
        });
        race.enter_prepared(
            "remove_batch",
            || full.clone(),
            |mut filter| (filter.remove_batch($members), filter),
        );
        race.enter_prepared(
            "remove",
            || full.clone(),
            |mut filter| ($members.iter().filter(|key| filter.remove(key)).count(), filter),
        );
        race.enter_prepared(
            "union of halves",
            || left.clone(),
            |mut filter| (filter.union(&right), filter),
        );
        race.run($report);
    }};
}

pub fn calls(report: &mut Report) -> anyhow::Result<()> {
    for count in report.key_counts(&[100_000, 10_000_000]) {
        let (members, case) = (&keys::members(count), format!("{count} keys"));
        race_changes!(report, members, CuckooFilter, "cuckoo changes");
        race_changes!(report, members, QuotientFilter, "quotient changes");

        let growing = QuotientFilter::builder(count).false_positive_rate(RATE).grow_to(4 * count);
        let growing = growing.build_from(members)?;
        let mut race = Race::new("quotient growth", &case, growing.size_in_bytes(), count);
        race.enter_prepared("grow", || growing.clone(), |mut filter| (filter.grow(), filter));
        race.run(report);

        let twice = [&members[..], members].concat();
        let fuse = FuseFilter::builder(0).false_positive_rate(RATE);
        let mut race =
            Race::new("fuse inputs", &case, fuse.build_from(members)?.size_in_bytes(), count);
        race.enter("build_from", || fuse.build_from(members));
        race.enter("from_keys", || FuseFilter::from_keys(members, RATE));
        race.enter("build_from, each key twice", || fuse.build_from(&twice));
        race.run(report);

        peak_memory(report, members, "xor", || XorFilter::from_keys(members, RATE));
        peak_memory(report, members, "fuse", || FuseFilter::from_keys(members, RATE));
        peak_memory(report, members, "ribbon", || RibbonFilter::from_keys(members, RATE));
    }
    Ok(())
}

/// Reports the most memory that a build adds to the process, where Linux's `/proc` can tell. Smaller
/// builds would reuse memory that the process already has.
fn peak_memory<T>(report: &mut Report, members: &[u64], kind: &str, build: impl FnOnce() -> T) {
    const CALL: &str = "peak memory of from_keys";
    let peak = || {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        line.trim_end_matches("kB").trim().parse::<usize>().ok().map(|kib| kib << 10)
    };
    // Writing 5 resets the peak to what is in use now.
    if members.len() < 1 << 20
        || !report.wants(CALL)
        || std::fs::write("/proc/self/clear_refs", "5").is_err()
    {
        return;
    }
    let (before, _filter) = (peak(), build());
    if let Some(bytes) = peak().zip(before).map(|(after, before)| after - before) {
        let mut row = Row {
            contender: kind.into(),
            ..Row::new(CALL, &format!("{} keys", members.len()), bytes)
        };
        row.bits(8.0 * bytes as f64 / members.len() as f64);
        report.add(vec![row]);
    }
}
