//! Stored filters, against owned ones and against copying memory.

use std::cell::RefCell;
use std::hint::black_box;

use bloomline::*;

use super::calls::enter_probe;
use super::{CACHE_AND_MEMORY, filled_filter, keys_in};
use crate::keys;
use crate::race::Race;
use crate::report::Report;

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("filter");
    for bytes in report.sizes(&CACHE_AND_MEMORY) {
        let filter = filled_filter(bytes)?;
        filter.save(&path)?;
        let stored = filter.to_bytes();
        // SAFETY: the file is in this run's own folder, and only ever replaced.
        let mapped = unsafe { BloomFilter::map(&path) }?;
        let (aligned, odd) = (placed_at(&stored, 0), placed_at(&stored, 13));
        let aligned = BloomFilter::view(&aligned.0[aligned.1..])?;
        let odd = BloomFilter::view(&odd.0[odd.1..])?;

        let keys = &keys::probes(bytes, keys_in(bytes), 0.1);
        let mut race = Race::new("stored probe", "10% hits", bytes, keys.len());
        enter_probe(&mut race, "owned", &filter, keys);
        enter_probe(&mut race, "mapped file", &mapped, keys);
        enter_probe(&mut race, "view, aligned", &aligned, keys);
        enter_probe(&mut race, "view, at an odd address", &odd, keys);
        race.run(report);

        let (target, mut copy) = (&RefCell::new(filter.clone()), stored.clone());
        let mut race = Race::new("whole filter", "per 64 bytes", bytes, bytes / 64);
        race.enter("memcpy", || black_box(&mut copy).copy_from_slice(&stored));
        race.enter("memcpy to new memory", || stored.clone());
        race.enter("from_bytes", || BloomFilter::from_bytes(&stored));
        race.enter("view, verified", || BloomFilter::view(&stored));
        race.enter("fs::read", || std::fs::read(&path));
        race.enter("load", || BloomFilter::load(&path));
        race.enter("read_from", || BloomFilter::read_from(&stored[..]));
        race.enter("to_bytes", || filter.to_bytes());
        race.enter("union", || target.borrow_mut().union(&filter));
        race.enter("intersect", || target.borrow_mut().intersect(&filter));
        race.enter("stats", || filter.stats());
        race.run(report);
    }
    Ok(())
}

/// A buffer that ends with `bytes`, and their start, which is `offset` past a multiple of 64.
fn placed_at(bytes: &[u8], offset: usize) -> (Vec<u8>, usize) {
    let mut buffer = Vec::<u8>::with_capacity(bytes.len() + 128);
    let start = buffer.as_ptr().align_offset(64) + offset;
    buffer.resize(start, 0);
    buffer.extend_from_slice(bytes);
    (buffer, start)
}
