//! The quotient filter (Bender et al., 2012), in the rank-and-select layout (Pandey et al., 2017).
//!
//! A key's fingerprint is a *quotient*, which names its home slot, and a *remainder*, which is stored.
//! The table holds the fingerprints in order, each in its home slot or as soon after as there is room.
//! So its bytes depend only on what it holds, and growing or merging is one pass from front to back.

mod blocks;
mod counter;
mod sorted;
mod stream;
mod update;

use core::ops::RangeInclusive;

use libm::{exp2, expm1, log1p};

use super::CompactFilter;
use super::bits::{self, MAX_WIDTH};
use super::build::Blueprint;
use super::change::{Update, update_slab};
use super::layout::{Dynamic, Layout, Refusal, Words, addressable, within};
use super::lookup::{self, Lookup};
use super::solve::Source;
use crate::config::Config;
use crate::key::mix;
use crate::simd::{Simd, Task};
use crate::storage::Buffer;
use crate::{Digests, Error, Kind};
use blocks::{BLOCK, Blocks, Counting};

/// A quotient filter: it inserts, removes and counts keys, and grows and merges without them.
///
/// It holds any number of copies of a key, in a few slots. [`CompactFilter`] has its methods.
///
/// ```
/// use bloomline::*;
///
/// let mut filter = QuotientFilter::builder(100).grow_to(100_000).false_positive_rate(1e-6).build()?;
/// let mut other = filter.empty_like()?;
/// filter.insert_batch(&(0..50_000).collect::<Vec<u32>>())?;
/// other.insert_batch(&[7; 1_000])?;
///
/// filter.union(&other)?;
/// assert!(filter.remove(&7));
/// assert_eq!((filter.copies_at_most(&7), filter.len()), (1_000, 50_999));
/// # Ok::<(), Error>(())
/// ```
pub type QuotientFilter<S = Buffer> = CompactFilter<QuotientLayout, S>;

/// What makes a [`CompactFilter`] a [`QuotientFilter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuotientLayout {
    blocks: Blocks,
    /// The width of a remainder once the filter has grown all that it may.
    least_width: u32,
    keys: u64,
    used_slots: u64,
    /// The slots that it may use before it must grow or refuse.
    most_slots: u64,
}

/// The share of the home slots that the planned keys take. An insert moves about 1 / (1 - load)^2
/// slots, which is why this is not higher.
const LOAD: f64 = 0.85;

/// The share at which a filter that cannot grow is full. It covers the planned keys even if they all
/// come as eight copies, which take nine slots.
const FULL_LOAD: f64 = 0.96;

impl QuotientFilter {
    /// Doubles the table now. Inserts do so by themselves when they need to.
    ///
    /// # Errors
    /// [`Error::Full`] if it is already as large as [`grow_to`](crate::Builder::grow_to) allowed.
    pub fn grow(&mut self) -> Result<(), Error> {
        let grown = self.layout.grown(&self.config, self.as_bytes())?;
        (self.layout, self.storage) = grown.ok_or(Refusal::Full.after(0))?;
        Ok(())
    }
}

impl QuotientLayout {
    fn empty(homes: u32, width: u32, least_width: u32) -> Self {
        let load = if width > least_width { LOAD } else { FULL_LOAD };
        let most_slots = libm::ceil(load * f64::from(homes)) as u64;
        Self { blocks: Blocks::new(homes, width), least_width, keys: 0, used_slots: 0, most_slots }
    }

    /// The empty table of twice the size, in which a bit of each remainder joins the quotient.
    fn doubled(&self) -> Option<Self> {
        let Blocks { homes, width, .. } = self.blocks;
        (width > self.least_width).then(|| Self::empty(2 * homes, width - 1, self.least_width))
    }

    #[inline(always)]
    fn spot(&self, config: &Config, digest: u64) -> [u64; 3] {
        self.locate(mix(digest, config.hasher.salt(0)))
    }
}

impl Layout for QuotientLayout {
    const KIND: Kind = Kind::Quotient;
    /// A counter's digit needs two bits.
    const GRADES: RangeInclusive<u32> = 2..=MAX_WIDTH;
    const STATIC: bool = false;

    fn plan(keys: u64, most_keys: u64, width: u32) -> Result<Self, Error> {
        let homes_for = |keys: u64| addressable(keys.max(1) as f64 / LOAD, width + 2);
        let (first, last) = (homes_for(keys)?.next_multiple_of(BLOCK), homes_for(most_keys)?);
        // It starts large enough that the last doubling lands on the size that it needs.
        let doublings = (last / first).max(1).ilog2().min(MAX_WIDTH - width);
        let homes = last.div_ceil(1 << doublings).next_multiple_of(BLOCK);
        addressable((u64::from(homes) << doublings) as f64, width + 2)?;
        Ok(Self::empty(homes, width + doublings, width))
    }

    fn build(blueprint: &Blueprint<Self>, source: Source<'_>) -> Result<QuotientFilter, Error> {
        blueprint.filled(source, |layout, config, source| match source.len() {
            0..2_048 => Ok(None),
            _ => sorted::fill(layout, config, source),
        })
    }

    fn to_words(&self) -> Words {
        let Blocks { homes, width, .. } = self.blocks;
        [
            self.keys,
            width.into(),
            (homes / BLOCK).into(),
            self.least_width.into(),
            self.used_slots,
            0,
        ]
    }

    fn from_words(words: Words) -> Option<Self> {
        let [keys, width, home_blocks, least_width, used_slots, 0] = words else { return None };
        let width = within(width, Self::GRADES)?;
        let least_width = within(least_width, *Self::GRADES.start()..=width)?;
        let most_blocks = (u32::MAX / BLOCK).unbounded_shr(width - least_width);
        let empty = Self::empty(BLOCK * within(home_blocks, 1..=most_blocks)?, width, least_width);
        let is_sound = used_slots <= empty.most_slots && keys <= counter::MOST_KEYS;
        is_sound.then_some(Self { keys, used_slots, ..empty })
    }

    fn bytes(&self) -> u64 {
        self.blocks.bytes() + bits::PADDING
    }

    fn largest(&self) -> Self {
        self.doubled().map_or(*self, |doubled| doubled.largest())
    }

    fn keys(&self) -> u64 {
        self.keys
    }

    fn slots(&self) -> u64 {
        self.blocks.homes.into()
    }

    fn fingerprint_bits(&self) -> f64 {
        self.blocks.width.into()
    }

    fn rate_with(&self, keys: u64) -> f64 {
        // Copies beyond the few that take slots add nothing.
        let distinct = if keys == self.keys { keys.min(self.used_slots) } else { keys };
        -expm1(distinct as f64 * log1p(-exp2(-self.fingerprint_bits()) / self.slots() as f64))
    }

    #[inline(always)]
    fn probe_one(&self, config: &Config, table: &[u8], digest: u64) -> bool {
        lookup::probe_one(config.engine, self, table, mix(digest, config.hasher.salt(0)))
    }

    fn probe_slab(&self, config: &Config, table: &[u8], slab: Digests<'_>, words: &mut [u64]) {
        lookup::probe_slab(config.engine, (*self, config.hasher.salt(0)), table, slab, words);
    }
}

impl Dynamic for QuotientLayout {
    fn emptied(&self) -> Self {
        Self { keys: 0, used_slots: 0, ..*self }
    }

    fn insert_one(
        &mut self,
        config: &Config,
        table: &mut [u8],
        digest: u64,
    ) -> Result<bool, Refusal> {
        let spot = self.spot(config, digest);
        config.engine.run(One::<true>(self, table, spot))
    }

    fn insert_slab(
        &mut self,
        config: &Config,
        table: &mut [u8],
        slab: Digests<'_>,
        words: &mut [u64],
    ) -> Result<(), Refusal> {
        update_slab::<true, 3>(self, config, table, slab, words)
    }

    fn remove_one(&mut self, config: &Config, table: &mut [u8], digest: u64) -> bool {
        let spot = self.spot(config, digest);
        config.engine.run(One::<false>(self, table, spot)) == Ok(true)
    }

    fn remove_slab(
        &mut self,
        config: &Config,
        table: &mut [u8],
        slab: Digests<'_>,
        words: &mut [u64],
    ) {
        let _never_refused = update_slab::<false, 3>(self, config, table, slab, words);
    }

    fn copies(&self, config: &Config, table: &[u8], digest: u64) -> u64 {
        let [quotient, _, remainder] = self.spot(config, digest);
        config.engine.run(Counting(&self.blocks, table, [quotient, remainder]))
    }

    fn merged(
        &self,
        _: &Config,
        table: &[u8],
        other: &Self,
        other_table: &[u8],
    ) -> Result<(Self, Buffer), Error> {
        // Doubling keeps the product of the home slots and the remainders.
        let shift = self.blocks.width.min(other.blocks.width);
        let scaled = |of: &Self| of.slots().saturating_mul(1 << (of.blocks.width - shift));
        Error::require_same("range of fingerprints", scaled(self), scaled(other))?;
        let tables = [(self.blocks, table), (other.blocks, other_table)];
        let merged = stream::rewrite(self.emptied(), self.used_slots + other.used_slots, tables)?;
        merged.ok_or(Refusal::Full.after(0))
    }

    fn grown(&self, _: &Config, table: &[u8]) -> Result<Option<(Self, Buffer)>, Error> {
        let Some(doubled) = self.doubled() else { return Ok(None) };
        stream::rewrite(doubled, self.used_slots, [(self.blocks, table), (self.blocks, &[])])
    }
}

/// Adds one key or, without `ADD`, takes it out, with the engine's rank and select.
struct One<'a, const ADD: bool>(&'a mut QuotientLayout, &'a mut [u8], [u64; 3]);

impl<const ADD: bool> Task for One<'_, ADD> {
    type Output = Result<bool, Refusal>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        let Self(layout, table, spot) = self;
        if ADD { layout.add(simd, table, spot) } else { Ok(layout.take(simd, table, spot)) }
    }
}
