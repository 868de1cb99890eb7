//! The standard ribbon filter (Dillinger and Walzer, 2021), with a ribbon 128 slots wide.
//!
//! A key picks some of 128 slots in a row, whose xor is its fingerprint. The table solves these
//! equations. It is stored in blocks of 64 slots, with a word for each *column*, or bit of the
//! fingerprint. So a probe masks three neighbouring blocks and takes each column's parity.
//!
//! The homogeneous variant never fails to build, but errs more often than its width says, by an
//! amount that depends on the keys. A ribbon of 64 needs twice the spare slots.

mod band;

use core::ops::RangeInclusive;

use libm::{exp2, log};

use super::CompactFilter;
use super::build::Blueprint;
use super::layout::{Layout, Words, addressable, within};
use super::lookup::{self, Lookup};
use super::solve::{self, ATTEMPTS, Source};
use crate::config::Config;
use crate::key::{mix, remix};
use crate::simd::cache::Level;
use crate::simd::{LANES, LINE_BYTES, Line, Simd, Word};
use crate::storage::Buffer;
use crate::{Digests, Error, Kind};

/// A ribbon filter: static, and the smallest, at about 8% above the least memory possible.
///
/// Its fingerprints can have any width up to 64 bits, and it mixes two widths to meet a rate closely.
/// [`CompactFilter`] has its methods.
///
/// ```
/// use bloomline::*;
///
/// let filter = RibbonFilter::from_keys(0..100_000, 0.01)?;
/// assert!(filter.contains(&99_999));
/// assert!(8.0 * filter.size_in_bytes() as f64 / 100_000.0 < 7.3);
/// # Ok::<(), Error>(())
/// ```
pub type RibbonFilter<S = Buffer> = CompactFilter<RibbonLayout, S>;

/// What makes a [`CompactFilter`] a [`RibbonFilter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RibbonLayout {
    keys: u64,
    columns: u32,
    /// The blocks in which a key's slots can start. Two more follow.
    starts: u32,
    /// The blocks at the front that lack the last column.
    narrow: u32,
    /// The attempt at building that succeeded.
    attempt: u32,
}

const BLOCK: u32 = 64;

/// A key's equation.
struct Row<W> {
    /// The first of its slots.
    start: W,
    /// The slots that it picks from there to the block's end and then, in the bits that are left,
    /// those at the start of the third block.
    outer: W,
    /// The slots that it picks in the second block.
    inner: W,
    /// Bit `i` is the parity that column `i` must give.
    fingerprint: W,
}

impl RibbonLayout {
    #[inline(always)]
    fn row<W: Word>(&self, hash: W) -> Row<W> {
        let start = hash.scale(self.starts * BLOCK);
        let (outer, inner) = (remix(hash), remix(remix(hash)));
        Row { start, outer: outer.or(hash.splat(1)), inner, fingerprint: remix(inner) }
    }

    /// All ones for a narrow block, and else zero.
    #[inline(always)]
    fn is_narrow<W: Word>(&self, block: W) -> W {
        block.splat(0).minus(block.minus(block.splat(self.narrow.into())).shift_right(63))
    }

    /// The number of a block's first word.
    #[inline(always)]
    fn first_word<W: Word>(&self, block: W) -> W {
        let narrow = block.splat(self.narrow.into());
        let narrow_before = narrow.plus(block.minus(narrow).and(self.is_narrow(block)));
        block.times_low_halves(block.splat(self.columns.into())).minus(narrow_before)
    }
}

impl Layout for RibbonLayout {
    const KIND: Kind = Kind::Ribbon;
    const GRADES: RangeInclusive<u32> = Self::GRADES_PER_BIT..=64 * Self::GRADES_PER_BIT;
    const GRADES_PER_BIT: u32 = 32;
    const STATIC: bool = true;

    fn plan(keys: u64, _: u64, grade: u32) -> Result<Self, Error> {
        // The equations fail where starts crowd by a ribbon's width. With a share `spare` of spare
        // slots, that happens in proportion to keys * exp(-240 spare): here in at most one build of 50.
        // Fewer keys would do with less, but a key takes about 1 / (4 spare) steps of elimination.
        let spare = (log(keys.max(1) as f64) / 240.0).max(0.075);
        let columns = grade.div_ceil(Self::GRADES_PER_BIT);
        let starts = addressable(keys as f64 * (1.0 + spare), columns)?.div_ceil(BLOCK).max(1);
        let narrow = starts * (columns * Self::GRADES_PER_BIT - grade) / Self::GRADES_PER_BIT;
        Ok(Self { keys, columns, starts, narrow, attempt: 0 })
    }

    fn build(blueprint: &Blueprint<Self>, source: Source<'_>) -> Result<RibbonFilter, Error> {
        solve::with_retries(blueprint, source, |layout, attempt, config, source| {
            layout.attempt = attempt;
            band::solve(layout, config, source)
        })
    }

    fn to_words(&self) -> Words {
        [
            self.keys,
            self.columns.into(),
            self.starts.into(),
            self.narrow.into(),
            self.attempt.into(),
            0,
        ]
    }

    fn from_words(words: Words) -> Option<Self> {
        let [keys, columns, starts, narrow, attempt, 0] = words else { return None };
        let (columns, starts) = (within(columns, 1..=64)?, within(starts, 1..=u32::MAX / BLOCK)?);
        let narrow = within(narrow, 0..=if columns == 1 { 0 } else { starts - 1 })?;
        let layout =
            Self { keys, columns, starts, narrow, attempt: within(attempt, 0..=ATTEMPTS - 1)? };
        (keys <= layout.slots()).then_some(layout)
    }

    /// A probe loads eight columns at a time, of which seven may lie past the last.
    fn bytes(&self) -> u64 {
        8 * (self.first_word(u64::from(self.starts) + 2) + LANES as u64 - 1)
    }

    fn keys(&self) -> u64 {
        self.keys
    }

    fn slots(&self) -> u64 {
        u64::from(self.starts + 2) * u64::from(BLOCK)
    }

    fn fingerprint_bits(&self) -> f64 {
        f64::from(self.columns) - f64::from(self.narrow) / f64::from(self.starts)
    }

    fn rate_with(&self, _: u64) -> f64 {
        exp2(-f64::from(self.columns)) * (1.0 + f64::from(self.narrow) / f64::from(self.starts))
    }

    #[inline(always)]
    fn probe_one(&self, config: &Config, table: &[u8], digest: u64) -> bool {
        lookup::probe_one(
            config.engine,
            self,
            table,
            mix(digest, solve::salt(config, self.attempt)),
        )
    }

    fn probe_slab(&self, config: &Config, table: &[u8], slab: Digests<'_>, words: &mut [u64]) {
        let salted = (*self, solve::salt(config, self.attempt));
        lookup::probe_slab(config.engine, salted, table, slab, words);
    }
}

/// A spot is the first words of three blocks, their masks, the fingerprint, and the columns that count.
impl Lookup<8> for RibbonLayout {
    #[inline(always)]
    fn locate<W: Word>(&self, hash: W) -> [W; 8] {
        let Row { start, outer, inner: second, fingerprint } = self.row(hash);
        let index = start.and(hash.splat(63));
        let first = outer.shift_left_by(index);
        let third = outer.rotate_left_by(index).xor(first);
        let (block, columns) = (start.shift_right(6), hash.splat(self.columns.into()));
        let all = hash.splat(u64::MAX >> (64 - self.columns));
        if self.narrow == 0 {
            let a = block.times_low_halves(columns);
            let b = a.plus(columns);
            return [a, b, b.plus(columns), first, second, third, fingerprint, all];
        }
        let a = self.first_word(block);
        let b = a.plus(columns).plus(self.is_narrow(block));
        let c = b.plus(columns).plus(self.is_narrow(block.plus(hash.splat(1))));
        let lacking = hash.splat(1 << (self.columns - 1)).and(self.is_narrow(block));
        [a, b, c, first, second, third, fingerprint, all.xor(lacking)]
    }

    /// The first eight columns, which turn away all but one stranger in 256.
    #[inline(always)]
    fn prefetch(&self, level: Level, table: &[u8], [a, b, c, ..]: [u64; 8]) {
        for word in [a, b, c] {
            level.prefetch(table, 8 * word as usize);
            if self.columns > LANES as u32 {
                level.prefetch(table, 8 * word as usize + LINE_BYTES);
            }
        }
        level.prefetch(table, 8 * c as usize + LINE_BYTES - 1);
    }

    #[inline(always)]
    fn holds<S: Simd>(&self, simd: S, table: &[u8], spot: [u64; 8]) -> bool {
        let [a, b, c, first, second, third, fingerprint, counted] = spot;
        let mut column = 0;
        loop {
            let line = |word: u64| -> &Line {
                let at = 8 * (word as usize + column as usize);
                table[at..at + LINE_BYTES].try_into().unwrap()
            };
            let parities = simd.parities([line(a), line(b), line(c)], [first, second, third]);
            let agrees =
                (parities ^ (fingerprint >> column) as u8) & (counted >> column) as u8 == 0;
            column += LANES as u32;
            if column >= self.columns || !agrees {
                return agrees;
            }
        }
    }
}
