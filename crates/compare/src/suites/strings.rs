//! Probing strings whose length is anything from 8 to 60 bytes.

use bloomline::*;
use xxhash_rust::xxh3::xxh3_64;

use super::calls::enter_probe;
use super::{CACHE_AND_MEMORY, keys_in, measured_rate};
use crate::keys;
use crate::peers::{self, BLOOMLINE, FASTBLOOM, mix};
use crate::race::Race;
use crate::report::Report;

/// The members that are inserted as text. The rest only fill the filters, so they go in as numbers.
const TEXT_MEMBERS: usize = 1 << 20;
/// Too many for a branch predictor to learn their lengths.
const FEWEST_PROBES: usize = 1 << 17;

type Counter<'a> = &'a dyn Fn(&[&str]) -> usize;

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&CACHE_AND_MEMORY) {
        report.status("filling filters".into());
        let (all, as_text) = (keys_in(bytes), keys_in(bytes).min(TEXT_MEMBERS));
        let mut ours = BloomFilter::builder(all).bytes(bytes).seed(1).build()?;
        let (mut sbbf, mut fastbloom) = (peers::sbbf(bytes), peers::fastbloom(bytes, all));
        for text in Texts::of(&keys::members(as_text)).split() {
            ours.insert(text);
            sbbf.insert_hash(xxh3_64(text.as_bytes()));
            fastbloom.insert(text);
        }
        let rest = || (as_text..all).map(keys::member);
        rayon::join(
            || rest().for_each(|key| _ = fastbloom.insert_hash(mix(key))),
            || {
                ours.extend(rest());
                rest().for_each(|key| _ = sbbf.insert_hash(mix(key)));
            },
        );

        let texts = Texts::of(&keys::probes(bytes.max(32 * FEWEST_PROBES), as_text, 0.1));
        let texts = &texts.split();
        let counters: [(_, Counter); 4] = [
            (BLOOMLINE, &|texts| ours.count(texts)),
            ("bloomline, single calls", &|texts| {
                texts.iter().filter(|text| ours.contains(text)).count()
            }),
            ("sbbf-rs with XXH3", &|texts| {
                texts.iter().filter(|text| sbbf.contains_hash(xxh3_64(text.as_bytes()))).count()
            }),
            (FASTBLOOM, &|texts| texts.iter().filter(|text| fastbloom.contains(text)).count()),
        ];
        let mut race =
            Race::new("batch probe", "strings of 8 to 60 bytes, 10% hits", bytes, texts.len());
        for (name, count) in counters {
            let rate = measured_rate(|keys| count(&Texts::of(keys).split()));
            race.enter(name, move || count(texts)).rate(rate);
        }
        race.run(report);

        // Branches on the length are free when all strings have the same.
        for length in [6, 12, 36] {
            let equal: Vec<_> = texts.iter().filter_map(|text| text.get(..length)).collect();
            let equal = &equal;
            let mut race =
                Race::new("batch probe", &format!("strings of {length} bytes"), bytes, equal.len());
            enter_probe(&mut race, BLOOMLINE, &ours, equal);
            for (name, count) in &counters[2..] {
                race.enter(name, move || count(equal));
            }
            race.run(report);
        }
    }
    Ok(())
}

/// Strings that lie one after another, as in a column.
struct Texts(String);

impl Texts {
    fn of(keys: &[u64]) -> Self {
        let mut all = String::new();
        for &key in keys {
            keys::write_text(key, &mut all);
            all.push('\n');
        }
        Self(all)
    }

    fn split(&self) -> Vec<&str> {
        self.0.lines().collect()
    }
}
