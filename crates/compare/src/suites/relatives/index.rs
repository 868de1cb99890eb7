//! The bit-sliced index against probing a Bloom filter for each member.

use std::hint::black_box;
use std::ops::Range;

use bloomline::*;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::bitmap_for;
use crate::keys;
use crate::race::Race;
use crate::report::{Report, Row};

const MEMBERS: usize = 10_000;
const QUERIES: usize = 64;
const ONE_BY_ONE: &str = "filters, one by one";

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    // Where sizes vary, each order of magnitude has as many members.
    for (case, fewest, most) in [
        ("100 keys each", 100f64, 100f64),
        ("1,000 keys each", 1e3, 1e3),
        ("10 to 30,000 keys", 10.0, 3e4),
    ] {
        let (mut rng, mut total) = (SmallRng::seed_from_u64(1), 0);
        let mut next_member = |_| {
            let start = total;
            total += (fewest * (most / fewest).powf(rng.random())) as usize;
            start..total
        };
        let members: Vec<Range<usize>> = (0..MEMBERS).map(&mut next_member).collect();
        race_members(report, case, &members, &keys::members(total))?;
    }
    Ok(())
}

fn race_members(
    report: &mut Report,
    case: &str,
    members: &[Range<usize>],
    all: &[u64],
) -> anyhow::Result<()> {
    report.status("building an index".into());
    let build_index = || -> Result<BloomIndex, Error> {
        let mut index = BloomIndex::builder().seed(1).build()?;
        members.iter().try_for_each(|member| index.add(&all[member.clone()]).map(drop))?;
        Ok(index)
    };
    let build_filters = || -> Result<Vec<BloomFilter>, Error> {
        let builder = BloomFilter::builder(0).seed(1);
        members.iter().map(|member| builder.build_from(&all[member.clone()])).collect()
    };
    let (index, filters) = (&build_index()?, &build_filters()?);
    let bytes = index.size_in_bytes();
    let bits = |bytes: usize| 8.0 * bytes as f64 / all.len() as f64;

    let mut race = Race::new("add members", case, bytes, all.len());
    race.enter("index", build_index);
    race.enter(ONE_BY_ONE, build_filters);
    race.run(report);

    let one_by_one = |key: &u64, bitmap: &mut [u64]| {
        for (word, filters) in bitmap.iter_mut().zip(filters.chunks(64)) {
            *word = filters
                .iter()
                .rev()
                .fold(0, |word, filter| word << 1 | u64::from(filter.contains(key)));
        }
    };
    let mut race = Race::new("query", &format!("{MEMBERS} members, {case}"), bytes, QUERIES);
    enter(&mut race, "index, bitmap", |key, bitmap| index.find_bitmap(key, bitmap))
        .bits(bits(bytes));
    enter(&mut race, ONE_BY_ONE, one_by_one)
        .bits(bits(filters.iter().map(Filter::size_in_bytes).sum()));
    let mut ids = Vec::new();
    enter(&mut race, "index, ids", move |key, _| index.find(key, black_box(&mut ids)));
    enter(&mut race, "index, all of 3 keys", |key, bitmap| {
        index.find_all_bitmap(&[*key, key + 1, key + 2], bitmap)
    });
    race.run(report);
    Ok(())
}

/// Each run asks about fresh keys, so that the rows of the last are of no use in the cache.
fn enter<'a, 'r>(
    race: &'r mut Race<'a>,
    name: &str,
    mut query: impl FnMut(&u64, &mut [u64]) + 'a,
) -> &'r mut Row {
    let (mut strangers, mut bitmap) = ((0..).map(keys::stranger), bitmap_for(MEMBERS));
    let fresh = move || Vec::from_iter(strangers.by_ref().take(QUERIES));
    race.enter_prepared(name, fresh, move |keys| {
        keys.iter().for_each(|key| query(key, black_box(&mut bitmap)));
    })
}
