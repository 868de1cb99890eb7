//! Building a filter from one whole column, allocation included.

use bloomline::*;

use super::calls::enter_probe;
use super::{KIB, MIB, keys_in};
use crate::keys;
use crate::peers::{self, BLOOMLINE, BOOST_256, BOOST_512};
use crate::race::Race;
use crate::report::Report;

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&[400 * KIB, 12 * MIB, 160 * MIB, 576 * MIB]) {
        report.status("making a column".into());
        let keys = &keys::members(keys_in(bytes));
        let builder = &BloomFilter::builder(keys.len()).bytes(bytes).seed(1);
        let built_by = |insert: fn(&mut BloomFilter, &Vec<u64>)| {
            move || builder.build().map(|mut filter| (insert(&mut filter, keys), filter))
        };

        let mut race = Race::new("build", "one column of u64", bytes, keys.len());
        race.enter(BLOOMLINE, built_by(BloomFilter::insert_column));
        race.enter("bloomline, insert_batch", built_by(BloomFilter::insert_batch));
        let threads = format!("bloomline, {} threads", rayon::current_num_threads());
        race.enter(&threads, built_by(BloomFilter::par_insert_column));
        for name in [BOOST_512, BOOST_256].into_iter().filter(|_| cfg!(boost)) {
            race.enter(name, move || {
                peers::new(name, bytes, keys.len()).map(|mut peer| (peer.insert(0, keys), peer))
            });
        }
        race.run(report);

        if report.wants("parallel probe") {
            let filter = builder.build_from(keys)?;
            let keys = &keys[..keys.len().min(1 << 24)];
            let mut race = Race::new("parallel probe", "one column of u64", bytes, keys.len());
            let (filter, mut bitmap) = (&filter, vec![0; keys.len().div_ceil(64)]);
            race.enter(&threads, move || filter.par_contains_batch(keys, &mut bitmap));
            enter_probe(&mut race, "bloomline, one thread", filter, keys);
            race.run(report);
        }
    }
    Ok(())
}
