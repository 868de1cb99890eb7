//! How runs of buckets become keys of a Bloom filter.
//!
//! A *node* of level `l` is an aligned run of 4^l buckets. A stored range is cut into the fewest
//! nodes that cover it exactly, and each node leaves *marks*, which are keys. A probe looks for a
//! marked node, on any level, among those that touch its own buckets.

use core::ops::{Bound, RangeBounds};

use crate::KeyHasher;

/// Levels, from single buckets up to quarters of all 2^64.
pub(super) const LEVELS: u32 = 32;

/// Levels 1 and 2 are not used. Ranges that overlap can mark a bucket on every level, and those two
/// would nearly double the marks.
const FIRST_COARSE_LEVEL: u32 = 3;

/// The most marks that ranges over so many distinct buckets can leave: one for each bucket, and three
/// for each 64, each 256, and so on.
pub(super) fn most_marks(buckets: u64) -> u64 {
    buckets.saturating_add(buckets / 16)
}

/// A false positive on a coarse node would be wrong about all its buckets at once, so it takes three
/// marks.
#[inline]
pub(super) fn marks_on(level: u32) -> u32 {
    if level == 0 { 1 } else { 3 }
}

#[inline]
pub(super) fn mark(hasher: &KeyHasher, prefix: u64, level: u32, node: u64, mark: u32) -> u64 {
    hasher.combine(hasher.combine(prefix, (4 * level + mark).into()), node)
}

/// The node of this level that holds the bucket.
#[inline]
pub(super) fn node_of(bucket: u64, level: u32) -> u64 {
    bucket >> (2 * level)
}

/// The buckets from `first` to `last`. It is empty if `first` is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) first: u64,
    pub(super) last: u64,
}

impl Span {
    pub(super) const EMPTY: Self = Self { first: u64::MAX, last: 0 };

    /// The buckets that the range touches.
    #[inline]
    pub(super) fn of(range: impl RangeBounds<u64>, width: u64) -> Self {
        let first = match range.start_bound() {
            Bound::Included(&start) => Some(start),
            Bound::Excluded(start) => start.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let last = match range.end_bound() {
            Bound::Included(&end) => Some(end),
            Bound::Excluded(end) => end.checked_sub(1),
            Bound::Unbounded => Some(u64::MAX),
        };
        match first.zip(last) {
            Some((first, last)) if first <= last => {
                Self { first: first / width, last: last / width }
            }
            _ => Self::EMPTY,
        }
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.first > self.last
    }

    pub(super) fn within(self, other: Self) -> Self {
        Self { first: self.first.max(other.first), last: self.last.min(other.last) }
    }

    pub(super) fn joined(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    /// The level and number of each node in the exact cover: at most 126 buckets, and six on each
    /// coarse level.
    pub(super) fn cover(self) -> impl Iterator<Item = (u32, u64)> {
        let mut next = Some(self.first);
        core::iter::from_fn(move || {
            let first = next.filter(|&first| first <= self.last)?;
            let fitting_bits = (self.last - first).checked_add(1).map_or(64, u64::ilog2);
            let level = (first.trailing_zeros().min(fitting_bits) / 2).min(LEVELS - 1);
            let level = if level < FIRST_COARSE_LEVEL { 0 } else { level };
            next = first.checked_add(1 << (2 * level));
            Some((level, node_of(first, level)))
        })
    }
}
