//! Every general-purpose kind at one rate: the figures behind `docs/choosing.md`.

use bloomline::*;

use super::compact::{KEY_COUNTS, race_probes};
use crate::keys;
use crate::peers::compact::{KINDS, RATE, Recipe, ours};
use crate::race::Race;
use crate::report::Report;

const BLOOM_KINDS: [Recipe; 4] = [
    ("bloom", |keys| ours(BloomFilter::builder(0).false_positive_rate(RATE).build_from(keys))),
    ("counting", |keys| {
        ours(CountingBloomFilter::builder(0).false_positive_rate(RATE).build_from(keys))
    }),
    ("window", |keys| {
        let mut filter = WindowBloomFilter::new(keys.len(), RATE);
        filter.iter_mut().for_each(|filter| filter.insert_batch(keys));
        ours(filter)
    }),
    ("scalable", |keys| {
        // It grows a thousandfold, since one that need not grow is a Bloom filter.
        let filter =
            ScalableBloomFilter::builder(keys.len() / 1000).false_positive_rate(RATE).build();
        ours(filter.and_then(|mut filter| filter.insert_batch(keys).map(|()| filter)))
    }),
];

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    let compact = KINDS.iter().map(|&(kind, recipes)| (kind, recipes[0].1));
    let recipes: Vec<Recipe> = BLOOM_KINDS.into_iter().chain(compact).collect();
    for count in report.key_counts(&KEY_COUNTS) {
        let members = &keys::members(count);
        let filters: Vec<_> = recipes.iter().map(|&(kind, build)| (kind, build(members))).collect();
        let mut race = Race::new("build", &format!("{count} keys"), filters[0].1.bytes(), count);
        for (kind, build) in &recipes {
            race.enter(kind, || build(members));
        }
        race.run(report);
        race_probes(report, "batch probe", &filters, count, 0.1, true)?;
        race_probes(report, "single probe", &filters, count, 0.1, false)?;
    }
    Ok(())
}
