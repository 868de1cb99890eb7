//! A browser's filter of the ancestors of the element that it is styling: 4 KiB, single calls, and
//! the caller's own 32-bit hashes. The peer is the filter that Servo and Firefox use for this.

use std::hint::black_box;

use bloomline::{CountingBloomFilter, TinyCountingFilter};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::keys;
use crate::race::Race;
use crate::report::Report;
use crate::suites::KIB;

const BYTES: usize = 4 * KIB;
/// The hashes of the ancestors of a deep element: its tags, ids and classes.
const HELD: usize = 100;

trait Ancestors {
    fn push(&mut self, hash: u32);
    fn pop(&mut self, hash: u32);
    fn has(&self, hash: u32) -> bool;
}

macro_rules! ancestors {
    ($type:ty, |$hash:ident| $push:ident, $pop:ident, $has:ident, $key:expr) => {
        impl Ancestors for $type {
            #[inline(always)]
            fn push(&mut self, $hash: u32) {
                self.$push($key);
            }
            #[inline(always)]
            fn pop(&mut self, $hash: u32) {
                self.$pop($key);
            }
            #[inline(always)]
            fn has(&self, $hash: u32) -> bool {
                self.$has($key)
            }
        }
    };
}

ancestors!(TinyCountingFilter, |hash| insert, remove, contains, hash);
ancestors!(CountingBloomFilter, |hash| insert, remove, contains, &hash);
ancestors!(
    selectors::bloom::BloomFilter,
    |hash| insert_hash,
    remove_hash,
    might_contain_hash,
    hash
);

struct Element {
    names: Vec<u32>,
    /// For each rule that may apply to it, a name that some ancestor must have.
    rules: Vec<u32>,
    children: Vec<Element>,
}

impl Element {
    /// A tree of `size` elements. `calls` gains the calls that walking it makes.
    fn random(rng: &mut SmallRng, size: usize, calls: &mut usize) -> Self {
        // A few names are common, as `div` is.
        let mut names = |most: usize| -> Vec<u32> {
            let count = rng.random_range(1..=most);
            let name = |_| keys::member(2_000f64.powf(rng.random()) as usize) as u32;
            (0..count).map(name).collect()
        };
        let (names, rules, mut children) = (names(4), names(20), Vec::new());
        *calls += 2 * names.len() + rules.len();
        let mut left = size - 1;
        while left > 0 {
            let size = rng.random_range(1..=left);
            children.push(Self::random(rng, size, calls));
            left -= size;
        }
        Self { names, rules, children }
    }

    /// The rules that the filter could not reject, each of which a browser would go on to match.
    fn walk(&self, filter: &mut impl Ancestors) -> usize {
        let mut kept = 0;
        for &name in &self.rules {
            if filter.has(name) {
                kept += black_box(1);
            }
        }
        self.names.iter().for_each(|&name| filter.push(name));
        kept += self.children.iter().map(|child| child.walk(filter)).sum::<usize>();
        self.names.iter().for_each(|&name| filter.pop(name));
        kept
    }
}

struct Races<'a> {
    page: &'a Element,
    hashes: &'a [u32],
    races: [Race<'a>; 3],
}

impl<'a> Races<'a> {
    fn enter(&mut self, name: &str, empty: impl Ancestors + Clone + 'a) {
        let Self { page, hashes, races: [walk, push_and_pop, probe] } = self;
        let (page, hashes, mut filter) = (*page, *hashes, Box::new(empty.clone()));
        walk.enter(name, move || page.walk(&mut *filter));

        let mut filter = Box::new(empty.clone());
        push_and_pop.enter(name, move || {
            for path in hashes.chunks(HELD) {
                path.iter().for_each(|&hash| filter.push(hash));
                path.iter().rev().for_each(|&hash| filter.pop(hash));
            }
        });

        let mut filter = Box::new(empty);
        keys::members(HELD).into_iter().for_each(|key| filter.push(key as u32));
        let rate = crate::suites::measured_rate(|keys| {
            keys.iter().filter(|&&key| filter.has(key as u32)).count()
        });
        probe
            .enter(name, move || hashes.iter().filter(|&&hash| filter.has(hash)).count())
            .rate(rate);
    }
}

pub fn run(report: &mut Report) -> anyhow::Result<()> {
    let mut calls = 0;
    let page = &Element::random(&mut SmallRng::seed_from_u64(1), 20_000, &mut calls);
    let hashes = &Vec::from_iter(keys::strangers(4_000).into_iter().map(|key| key as u32));
    let races = [
        Race::new("tree walk", "20,000 elements", BYTES, calls),
        Race::new("push and pop", "100 deep", BYTES, 2 * hashes.len()),
        Race::new("single probe", "0% hits", BYTES, hashes.len()),
    ];
    let mut races = Races { page, hashes, races };
    races.enter("selectors", selectors::bloom::BloomFilter::new());
    races.enter("bloomline, tiny", TinyCountingFilter::with_seed(1));
    for bits in [8, 4] {
        let builder = CountingBloomFilter::builder(HELD).bytes(BYTES).one_line().counter_bits(bits);
        races.enter(&format!("bloomline, {bits}-bit counters"), builder.seed(1).build()?);
    }
    races.races.into_iter().for_each(|race| race.run(report));
    Ok(())
}
