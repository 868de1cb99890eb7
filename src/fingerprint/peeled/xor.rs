//! The xor filter: a key has one cell in each third of its shard.
//!
//! The paper has one shard. Many of equal size, as in Vigna's "ε-cost sharding" (2025), cost under 2%
//! more memory and let a large filter be built in the cache.

use libm::{log, sqrt};

use super::{Edges, Graph, Peeled, mismatch_of, peel};
use crate::config::Config;
use crate::fingerprint::layout::addressable;
use crate::fingerprint::solve::{self, Source};
use crate::fingerprint::{CompactFilter, lookup};
use crate::key::remix;
use crate::simd::Word;
use crate::storage::Buffer;
use crate::{Digests, Error, Kind};

/// An xor filter: static, and about 24% above the least memory possible.
///
/// Below some 30,000 keys it is smaller than a [`FuseFilter`](crate::FuseFilter).
/// [`CompactFilter`] has its methods.
///
/// ```
/// use bloomline::*;
///
/// let mut writer = XorFilter::builder(0).false_positive_rate(1e-6).writer()?;
/// writer.extend(["north", "south", "north"]);
/// let filter = writer.finish()?;
/// assert_eq!(filter.len(), 2);
/// assert!(XorFilter::view(&filter.to_bytes())?.contains("south"));
/// # Ok::<(), Error>(())
/// ```
pub type XorFilter<S = Buffer> = CompactFilter<XorLayout, S>;

/// What makes a [`CompactFilter`] an [`XorFilter`].
pub type XorLayout = Peeled<Xor>;

/// Shards of three thirds each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Xor {
    shards: u32,
    third: u32,
}

impl Graph for Xor {
    const KIND: Kind = Kind::Xor;

    fn plan(keys: u64, width: u32) -> Result<Self, Error> {
        /// The cells for each key above which a large graph can be peeled.
        const THRESHOLD: f64 = 1.222;
        let keys = keys as f64;
        // In some shard two keys share all three cells with a chance of about 7 keys / each^2.
        let shards = ((keys / (20.0 * sqrt(keys)).max(65_536.0)) as u32).max(1);
        let each = keys / f64::from(shards);
        // What a shard needs varies by about 0.7 sqrt(each), or twice that if its keys vary too. The
        // margin must cover the worst shard.
        let margin =
            if shards == 1 { 1.5 } else { 1.4 * sqrt(2.0 * log(20.0 * f64::from(shards))) };
        let cells = f64::from(shards) * (THRESHOLD * each + margin * sqrt(each) + 12.0);
        Ok(Self { shards, third: addressable(cells, width)?.div_ceil(3 * shards) })
    }

    fn to_words(&self) -> [u32; 2] {
        [self.shards, self.third]
    }

    fn from_words([shards, third]: [u32; 2]) -> Option<Self> {
        shards.checked_mul(third).map(|_| Self { shards, third })
    }

    fn cells(&self) -> u64 {
        3 * u64::from(self.shards) * u64::from(self.third)
    }

    fn solve(
        layout: &XorLayout,
        config: &Config,
        source: &Source<'_>,
    ) -> Result<Option<Buffer>, Error> {
        peel::solve(layout, config, source)
    }

    fn probe_slab(
        layout: &XorLayout,
        config: &Config,
        table: &[u8],
        slab: Digests<'_>,
        words: &mut [u64],
    ) {
        let salted = (*layout, solve::salt(config, layout.attempt));
        lookup::probe_slab(config.engine, salted, table, slab, words);
    }

    #[inline(always)]
    fn probe_one(layout: &XorLayout, table: &[u8], hash: u64) -> bool {
        mismatch_of(layout, table, hash) == 0
    }
}

impl Edges for Xor {
    fn shards(&self) -> u32 {
        self.shards
    }

    #[inline(always)]
    fn edge<W: Word>(&self, hash: W) -> (W, [W; 3]) {
        let (third, bits) = (hash.splat(self.third.into()), remix(hash));
        // The whole part of this product picks the shard, and its fraction the first cell.
        let placed = hash.scale_with_fraction(self.shards);
        let base = placed.shift_right(32).times_low_halves(hash.splat(3 * u64::from(self.third)));
        let first = placed.times_low_halves(third).shift_right(32);
        let second = hash.times_low_halves(third).shift_right(32).plus(third);
        let last = bits.times_low_halves(third).shift_right(32).plus(third).plus(third);
        (base, [first, second, last])
    }

    /// Multiplied again, since a wide fingerprint would otherwise repeat the bits of the last cell.
    #[inline(always)]
    fn fingerprint_source<W: Word>(hash: W) -> W {
        remix(hash).times(hash.splat(crate::key::GOLDEN_RATIO))
    }

    fn binning(&self) -> (u32, u32) {
        (self.shards, 0)
    }
}
