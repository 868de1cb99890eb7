//! The window filter against a plain filter that holds one window.

use std::cell::RefCell;

use bloomline::*;

use super::bitmap_for;
use crate::keys;
use crate::race::Race;
use crate::report::{Report, Row};
use crate::suites::{CACHE_AND_MEMORY, keys_in, measured_rate};

const PLAIN: &str = "plain Bloom filter";

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    for bytes in report.sizes(&CACHE_AND_MEMORY) {
        // Whole generations, so that every run pays its share of rotations.
        let window = keys_in(bytes).next_multiple_of(3);
        let stream = &keys::members(window / 3 * (1 + (1 << 18) / window));
        let plain = &RefCell::new(BloomFilter::builder(window).seed(1).build()?);
        let recent = &RefCell::new(WindowBloomFilter::builder(window).seed(1).build()?);
        report.status("filling filters".into());
        keys::for_each_batch(window, |batch| plain.borrow_mut().insert_batch(batch));
        keys::for_each_batch(window / 3 * 4, |batch| recent.borrow_mut().insert_batch(batch));
        let bits = |bytes: usize| 8.0 * bytes as f64 / window as f64;
        let case = format!("window of {window}");

        let probes = &keys::probes(bytes, window, 0.1);
        let mut race = Race::new("batch probe", &case, bytes, probes.len());
        race.enter(PLAIN, || plain.borrow().count(probes))
            .rate(measured_rate(|keys| plain.borrow().count(keys)))
            .bits(bits(plain.borrow().size_in_bytes()));
        race.enter("window", || recent.borrow().count(probes))
            .rate(measured_rate(|keys| recent.borrow().count(keys)))
            .bits(bits(recent.borrow().size_in_bytes()));
        race.run(report);

        let mut race = Race::new("batch test-and-insert", &case, bytes, stream.len());
        let [mut first, mut second] = [0; 2].map(|_| bitmap_for(stream.len()));
        race.enter(PLAIN, move || plain.borrow_mut().test_and_insert_batch(stream, &mut first));
        race.enter("window", move || {
            recent.borrow_mut().test_and_insert_batch(stream, &mut second)
        });
        race.run(report);

        // Few enough to be quick, so in the largest filter the best run misses the rotation.
        let stream = &stream[..stream.len().min(1 << 20)];
        let mut race = Race::new("burst test-and-insert", &case, bytes, stream.len());
        race.enter(PLAIN, || {
            let mut filter = plain.borrow_mut();
            stream.chunks(32).for_each(|burst| filter.test_and_insert_batch(burst, &mut [0]));
        });
        race.enter("window", || {
            let mut filter = recent.borrow_mut();
            stream.chunks(32).for_each(|burst| filter.test_and_insert_batch(burst, &mut [0]));
        });
        race.run(report);

        let mut race = Race::new("single insert", &case, bytes, stream.len());
        race.enter(PLAIN, || {
            let mut filter = plain.borrow_mut();
            stream.iter().filter(|&key| filter.insert(key)).count()
        });
        race.enter("window", || {
            let mut filter = recent.borrow_mut();
            stream.iter().filter(|&key| filter.insert(key)).count()
        });
        race.run(report);

        let mut race = Race::new("one rotation", &case, bytes, 1);
        race.enter("window", || recent.borrow_mut().rotate());
        race.run(report);
    }
    long_run(report)
}

fn long_run(report: &mut Report) -> anyhow::Result<()> {
    const CALL: &str = "rate after 1,000 rotations";
    const SAMPLES: u32 = 100;
    const PERIOD: usize = 30_000;
    if report.wants(CALL) {
        let mut rows = Vec::new();
        for rate in [0.01, 0.001] {
            let builder = WindowBloomFilter::builder(3 * PERIOD).false_positive_rate(rate);
            let mut filter = builder.seed(1).build()?;
            // One filter's rate strays by a few percent, so this is the mean of many rotations.
            let (mut members, mut mean) = ((0..).map(keys::member), 0.0);
            filter.extend(members.by_ref().take(1_000 * PERIOD));
            for _ in 0..SAMPLES {
                filter.extend(members.by_ref().take(4 * PERIOD));
                mean += measured_rate(|keys| filter.count(keys)) / f64::from(SAMPLES);
            }
            let mut row = Row::new(CALL, "all generations full", filter.size_in_bytes());
            row.contender = format!("asked for {}%", 100.0 * rate);
            row.rate(mean);
            row.bits(8.0 * filter.size_in_bytes() as f64 / (3 * PERIOD) as f64);
            rows.push(row);
        }
        report.add(rows);
    }
    Ok(())
}
