//! Xor and binary fuse filters (Graf and Lemire, 2020 and 2022).
//!
//! In both, a key has three cells, whose xor is its fingerprint. They differ only in where the cells
//! lie, which a [`Graph`] says.

mod fuse;
mod peel;
mod xor;

pub use fuse::{FuseFilter, FuseLayout};
pub use xor::{XorFilter, XorLayout};

use core::fmt::Debug;
use core::ops::RangeInclusive;

use super::CompactFilter;
use super::bits::{self, MAX_WIDTH};
use super::build::Blueprint;
use super::layout::{Layout, Words, within};
use super::lookup::Lookup;
use super::solve::{self, ATTEMPTS, Source};
use crate::config::Config;
use crate::key::mix;
use crate::simd::cache::Level;
use crate::simd::{Simd, Word};
use crate::storage::Buffer;
use crate::{Digests, Error, Kind};

/// Where keys have their cells. The table is some shards of equal size, and all of a key's cells lie
/// in one.
pub trait Graph: Copy + Debug + Eq {
    const KIND: Kind;

    /// A graph that can almost always be peeled with this many keys.
    fn plan(keys: u64, width: u32) -> Result<Self, Error>;

    fn to_words(&self) -> [u32; 2];

    fn from_words(words: [u32; 2]) -> Option<Self>;

    fn cells(&self) -> u64;

    /// [`peel::solve`]. Like the next, it is not generic, so it is compiled here and not in each
    /// user's crate.
    fn solve(
        layout: &Peeled<Self>,
        config: &Config,
        source: &Source<'_>,
    ) -> Result<Option<Buffer>, Error>;

    fn probe_slab(
        layout: &Peeled<Self>,
        config: &Config,
        table: &[u8],
        slab: Digests<'_>,
        words: &mut [u64],
    );

    /// Whether [`mismatch_of`] is zero.
    fn probe_one(layout: &Peeled<Self>, table: &[u8], hash: u64) -> bool;
}

/// The part of a [`Graph`] that works on vectors. Methods that take a hash must be `#[inline(always)]`.
trait Edges: Graph {
    fn shards(&self) -> u32;

    /// The first cell of the key's shard, and its three cells counting from there.
    fn edge<W: Word>(&self, hash: W) -> (W, [W; 3]);

    /// A word whose top bits are the fingerprint.
    fn fingerprint_source<W: Word>(hash: W) -> W;

    /// The range and shift of bins that either are the shards or, in a table of one shard, hold the
    /// keys whose lowest cell is among the bin's places.
    fn binning(&self) -> (u32, u32);
}

/// The layout of a filter whose keys have three cells each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peeled<G> {
    graph: G,
    keys: u64,
    /// The bits of a cell, and of a fingerprint.
    width: u32,
    /// The attempt at building that succeeded.
    attempt: u32,
}

impl<G: Graph> Layout for Peeled<G> {
    const KIND: Kind = G::KIND;
    const GRADES: RangeInclusive<u32> = 1..=MAX_WIDTH;
    const STATIC: bool = true;

    fn plan(keys: u64, _: u64, width: u32) -> Result<Self, Error> {
        Ok(Self { graph: G::plan(keys, width)?, keys, width, attempt: 0 })
    }

    fn build(
        blueprint: &Blueprint<Self>,
        source: Source<'_>,
    ) -> Result<CompactFilter<Self>, Error> {
        solve::with_retries(blueprint, source, |layout, attempt, config, source| {
            layout.attempt = attempt;
            G::solve(layout, config, source)
        })
    }

    fn to_words(&self) -> Words {
        let [first, second] = self.graph.to_words();
        [self.keys, self.width.into(), first.into(), second.into(), self.attempt.into(), 0]
    }

    fn from_words(words: Words) -> Option<Self> {
        let [keys, width, first, second, attempt, 0] = words else { return None };
        let graph = G::from_words([within(first, 1..=u32::MAX)?, within(second, 1..=u32::MAX)?])?;
        let (width, attempt) = (within(width, Self::GRADES)?, within(attempt, 0..=ATTEMPTS - 1)?);
        let is_sound = keys <= graph.cells() && graph.cells() <= u32::MAX.into();
        is_sound.then_some(Self { graph, keys, width, attempt })
    }

    fn bytes(&self) -> u64 {
        (self.slots() * u64::from(self.width)).div_ceil(8) + bits::PADDING
    }

    fn keys(&self) -> u64 {
        self.keys
    }

    fn slots(&self) -> u64 {
        self.graph.cells()
    }

    fn fingerprint_bits(&self) -> f64 {
        self.width.into()
    }

    fn rate_with(&self, _: u64) -> f64 {
        libm::exp2(-f64::from(self.width))
    }

    #[inline(always)]
    fn probe_one(&self, config: &Config, table: &[u8], digest: u64) -> bool {
        G::probe_one(self, table, mix(digest, solve::salt(config, self.attempt)))
    }

    #[inline(always)]
    fn probe_slab(&self, config: &Config, table: &[u8], slab: Digests<'_>, words: &mut [u64]) {
        G::probe_slab(self, config, table, slab, words);
    }
}

/// The xor of a key's cells and its fingerprint, which is zero for a key in the filter.
#[inline(always)]
fn mismatch<W: Word>(width: u32, table: &[u8], [a, b, c, fingerprint]: [W; 4]) -> W {
    let sum = a.read_fields(table).xor(b.read_fields(table)).xor(c.read_fields(table));
    sum.xor(fingerprint).and(sum.splat(bits::low(width)))
}

/// [`mismatch`] from a hash.
#[inline(always)]
fn mismatch_of<G: Edges>(layout: &Peeled<G>, table: &[u8], hash: u64) -> u64 {
    if layout.width != 8 {
        return mismatch(layout.width, table, layout.locate(hash));
    }
    // The usual width needs no shifts.
    let (base, [a, b, c]) = layout.graph.edge(hash);
    let cell = |index: u64| table[(base + index) as usize];
    u64::from(cell(a) ^ cell(b) ^ cell(c)) ^ G::fingerprint_source(hash) >> 56
}

/// A spot is the bit positions of three cells, and the fingerprint.
impl<G: Edges> Lookup<4> for Peeled<G> {
    #[inline(always)]
    fn locate<W: Word>(&self, hash: W) -> [W; 4] {
        let ((base, [a, b, c]), width) = (self.graph.edge(hash), hash.splat(self.width.into()));
        [
            base.plus(a).times_low_halves(width),
            base.plus(b).times_low_halves(width),
            base.plus(c).times_low_halves(width),
            G::fingerprint_source(hash).shift_right(64 - self.width),
        ]
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, table: &[u8], [a, b, c, _]: [u64; 4]) {
        bits::prefetch(level, table, a);
        bits::prefetch(level, table, b);
        bits::prefetch(level, table, c);
    }

    #[inline(always)]
    fn holds<S: Simd>(&self, _: S, table: &[u8], spot: [u64; 4]) -> bool {
        let [a, b, c, fingerprint] = spot;
        let byte = |position: u64| table[(position / 8) as usize];
        match self.width {
            8 => byte(a) ^ byte(b) ^ byte(c) == fingerprint as u8,
            width => mismatch(width, table, spot) == 0,
        }
    }

    #[inline(always)]
    fn holds_each<W: Word>(&self, table: &[u8], spots: [W; 4]) -> Option<u8> {
        // Narrower vectors take longer to collect the cells than they save.
        if W::WHOLE_GROUP { Some(mismatch(self.width, table, spots).zeros()) } else { None }
    }
}
