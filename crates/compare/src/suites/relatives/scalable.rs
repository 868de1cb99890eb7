//! The scalable filter against growable-bloom-filter, after a thousandfold growth.

use bloomline::*;
use growable_bloom_filter::GrowableBloom;

use crate::keys;
use crate::peers::BLOOMLINE;
use crate::race::Race;
use crate::report::{Report, Row};
use crate::suites::{KIB, MIB, keys_in, measured_rate};

const RATE: f64 = 0.01;
const GROWTH: usize = 1_000;
const SINGLY: &str = "bloomline, single calls";
const GROWABLE: &str = "growable-bloom-filter";

/// Sizes are those of a plain filter that knew the number of keys.
pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&[150 * KIB, 5 * MIB]) {
        let first = (keys_in(bytes) / GROWTH).max(1);
        let members = &keys::members(first * GROWTH);
        let case = format!("{} keys", members.len());
        let empty =
            ScalableBloomFilter::builder(first).false_positive_rate(RATE).seed(1).build()?;
        let grow = || {
            let mut filter = empty.clone();
            filter.insert_batch(members).map(|()| filter)
        };
        let grow_peer = || {
            let mut filter = GrowableBloom::new(RATE, first);
            members.iter().for_each(|key| _ = filter.insert(key));
            filter
        };

        let mut race = Race::new("insert while growing", &case, bytes, members.len());
        race.enter(BLOOMLINE, grow);
        race.enter(SINGLY, || {
            let mut filter = empty.clone();
            members.iter().try_for_each(|key| filter.insert(key).map(drop)).map(|()| filter)
        });
        race.enter(GROWABLE, grow_peer);
        race.run(report);

        let (ours, theirs) = (&grow()?, &grow_peer());
        let fresh = &Vec::from_iter((members.len()..).take(members.len() / 20).map(keys::member));
        let mut race = Race::new("insert after growing", &case, bytes, fresh.len());
        race.enter_prepared(
            BLOOMLINE,
            || ours.clone(),
            |mut ours| (ours.insert_batch(fresh), ours),
        );
        race.enter_prepared(
            SINGLY,
            || ours.clone(),
            |mut ours| (fresh.iter().try_for_each(|key| ours.insert(key).map(drop)), ours),
        );
        race.enter_prepared(
            GROWABLE,
            || theirs.clone(),
            |mut theirs| (fresh.iter().filter(|key| theirs.insert(key)).count(), theirs),
        );
        race.run(report);

        let count_theirs = |keys: &[u64]| keys.iter().filter(|key| theirs.contains(key)).count();
        for (hit_rate, hits) in [(0.0, "0% hits"), (1.0, "100% hits")] {
            let keys = &keys::probes(4 * bytes, members.len(), hit_rate);
            let mut race = Race::new("probe", &format!("{case}, {hits}"), bytes, keys.len());
            race.enter(BLOOMLINE, || ours.count(keys))
                .rate(measured_rate(|keys| ours.count(keys)))
                .bits(8.0 * ours.size_in_bytes() as f64 / members.len() as f64);
            race.enter(SINGLY, || keys.iter().filter(|&key| ours.contains(key)).count());
            race.enter(GROWABLE, || count_theirs(keys)).rate(measured_rate(count_theirs));
            race.run(report);
        }
    }
    worst_cases(report)
}

/// The rate peaks just before a stage is added, and the memory just after.
fn worst_cases(report: &mut Report) -> anyhow::Result<()> {
    const CALL: &str = "worst of all sizes";
    for rate in [0.1, RATE, 0.001].into_iter().filter(|_| report.wants(CALL)).collect::<Vec<_>>() {
        let mut filter =
            ScalableBloomFilter::builder(1_000).false_positive_rate(rate).seed(1).build()?;
        let (mut members, mut worst_rate, mut worst_bits) = ((0..).map(keys::member), 0f64, 0f64);
        while filter.len() < 1_000 * GROWTH as u64 {
            let capacity = filter.stats().capacity;
            while filter.len() < capacity {
                filter.try_extend(members.by_ref().take((capacity - filter.len()) as usize))?;
            }
            worst_rate = worst_rate.max(measured_rate(|keys| filter.count(keys)));
            while filter.len() == capacity {
                filter.try_extend(members.next())?;
            }
            worst_bits = worst_bits.max(8.0 * filter.size_in_bytes() as f64 / filter.len() as f64);
        }
        let plain = Planner::new().keys(filter.len()).false_positive_rate(rate).plan()?;
        let row = Row::new(CALL, &format!("asked for {}%", 100.0 * rate), filter.size_in_bytes());
        let mut rows = [BLOOMLINE, "plain Bloom filter"]
            .map(|name| Row { contender: name.into(), ..row.clone() });
        rows[0].rate(worst_rate).bits(worst_bits);
        rows[1].bits(plain.bits_per_key);
        report.add(rows.into());
    }
    Ok(())
}
