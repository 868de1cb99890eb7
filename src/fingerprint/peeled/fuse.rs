//! The binary fuse filter: a key's cells lie in three segments that follow each other.

use libm::sqrt;

use super::{Edges, Graph, Peeled, mismatch_of, peel};
use crate::config::Config;
use crate::fingerprint::layout::addressable;
use crate::fingerprint::solve::{self, Source};
use crate::fingerprint::{CompactFilter, lookup};
use crate::key::remix;
use crate::simd::Word;
use crate::storage::Buffer;
use crate::{Digests, Error, Kind};

/// A binary fuse filter: static, about 13% above the least memory possible, and quick to probe.
///
/// [`CompactFilter`] has its methods.
///
/// ```
/// use bloomline::*;
///
/// let keys: Vec<u64> = (0..200_000).collect();
/// let filter = FuseFilter::builder(0).false_positive_rate(0.004).build_from(&keys)?;
/// assert_eq!(filter.count(&keys), keys.len());
/// assert!(8 * filter.size_in_bytes() < 10 * keys.len());
///
/// let words = FuseFilter::from_keys(["one", "two", "one"], 1e-9)?;
/// assert_eq!((words.len(), words.contains("two"), words.contains("six")), (2, true, false));
/// # Ok::<(), Error>(())
/// ```
pub type FuseFilter<S = Buffer> = CompactFilter<FuseLayout, S>;

/// What makes a [`CompactFilter`] a [`FuseFilter`].
pub type FuseLayout = Peeled<Fuse>;

/// One shard of segments whose length is a power of two. The last two hold no key's first cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fuse {
    segment: u32,
    /// The cells that can be a key's first.
    firsts: u32,
}

/// A hash has 18 bits to spare for each of the second and third cell.
const LONGEST_SEGMENT: u32 = 1 << 18;

impl Graph for Fuse {
    const KIND: Kind = Kind::Fuse;

    /// The paper's fitted formulas overload some sizes, such as 11,500 keys, which then rarely build.
    /// This sizes by the two causes of failure instead.
    fn plan(keys: u64, width: u32) -> Result<Self, Error> {
        let keys = keys as f64;
        // Two keys share all three cells with a chance of about keys / (2 segment^2). A small filter
        // can better afford to try again than to have long segments.
        let shortest = sqrt(keys) * if keys < 32_768.0 { 2.0 } else { 4.0 };
        let segment = (shortest as u32).clamp(4, LONGEST_SEGMENT).next_power_of_two();
        // Peeling stalls where the load passes 0.918, and a short segment's load varies more.
        let load = (0.918 - 1.6 / sqrt(segment.into())).clamp(0.5, 0.895);
        let firsts = addressable(keys / load, width)?.max(1).next_multiple_of(segment);
        Ok(Self { segment, firsts })
    }

    fn to_words(&self) -> [u32; 2] {
        [self.firsts / self.segment, self.segment]
    }

    fn from_words([segments, segment]: [u32; 2]) -> Option<Self> {
        let firsts = segments.checked_mul(segment)?;
        (segment.is_power_of_two() && segment <= LONGEST_SEGMENT)
            .then_some(Self { segment, firsts })
    }

    fn cells(&self) -> u64 {
        u64::from(self.firsts) + 2 * u64::from(self.segment)
    }

    fn solve(
        layout: &FuseLayout,
        config: &Config,
        source: &Source<'_>,
    ) -> Result<Option<Buffer>, Error> {
        peel::solve(layout, config, source)
    }

    fn probe_slab(
        layout: &FuseLayout,
        config: &Config,
        table: &[u8],
        slab: Digests<'_>,
        words: &mut [u64],
    ) {
        let salted = (*layout, solve::salt(config, layout.attempt));
        lookup::probe_slab(config.engine, salted, table, slab, words);
    }

    #[inline(always)]
    fn probe_one(layout: &FuseLayout, table: &[u8], hash: u64) -> bool {
        mismatch_of(layout, table, hash) == 0
    }
}

impl Edges for Fuse {
    fn shards(&self) -> u32 {
        1
    }

    #[inline(always)]
    fn edge<W: Word>(&self, hash: W) -> (W, [W; 3]) {
        let segment = u64::from(self.segment);
        let (step, within) = (hash.splat(segment), hash.splat(segment - 1));
        let first = hash.scale(self.firsts);
        let second = first.plus(step).xor(hash.shift_right(14).and(within));
        let third = first.plus(step).plus(step).xor(remix(hash).and(within));
        (hash.splat(0), [first, second, third])
    }

    #[inline(always)]
    fn fingerprint_source<W: Word>(hash: W) -> W {
        remix(hash)
    }

    fn binning(&self) -> (u32, u32) {
        (self.firsts, self.segment.ilog2().max(15))
    }
}
