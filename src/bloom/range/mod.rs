//! The filter of integer ranges.

mod build;
mod marks;

use core::fmt;
use core::ops::RangeBounds;

pub use build::RangeOptions;
use marks::{Span, mark, marks_on, node_of};

use super::{BloomFilter, BloomStats};
use crate::batch::{WORD_BITS, answers, slabs};
use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Header, Kind, serde_as_stored_bytes};
use crate::sizing::Shape;
use crate::storage::{Buffer, Storage};
use crate::{Digests, Error, Filter, Key, Keys, KeysBy};

/// Remembers ranges of `u64` positions by the buckets that they touch, and tells whether another
/// range may overlap any.
///
/// Size it in buckets: count each that any range touches once, and a huge range as 650.
/// A probe that touches `n` buckets errs at up to `n` times the filter's rate. One that
/// touches more than 4,096, between the lowest and the highest stored, answers yes without looking.
///
/// As a [`Filter`], its keys are single positions.
///
/// ```
/// use bloomline::*;
///
/// const MIB: u64 = 1 << 20;
/// let mut cached = RangeFilter::new(10_000, MIB, 1e-6)?;
/// cached.insert_range_under("video.mp4", 0..2 * MIB);
/// assert!(cached.overlaps_under("video.mp4", 2 * MIB - 1..2 * MIB));
/// assert!(!cached.overlaps_under("video.mp4", 2 * MIB..2 * MIB + 1));
/// assert!(!cached.overlaps_under("audio.ogg", 0..MIB));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct RangeFilter<S = Buffer> {
    marks: BloomFilter<S>,
    bucket_width: u64,
    /// Bit `l` is set once level `l` has a mark. Probes skip the other levels.
    levels: u32,
    /// From the lowest bucket stored to the highest, under any prefix.
    extent: Span,
}

/// The calls without a prefix use this one.
const NO_PREFIX: u64 = 0;
/// Beyond this, a probe would be slow, and at usual rates nearly sure to hit by chance.
const MOST_PROBED_BUCKETS: u64 = 4096;

impl RangeFilter {
    /// Adds a range. An empty one adds nothing.
    pub fn insert_range(&mut self, range: impl RangeBounds<u64>) {
        self.insert_range_under(&NO_PREFIX, range);
    }

    /// Adds a range under a prefix, such as the id of an object. No prefix is the same as the prefix 0.
    pub fn insert_range_under<P: Key + ?Sized>(
        &mut self,
        prefix: &P,
        range: impl RangeBounds<u64>,
    ) {
        let (prefix, span) = (prefix.digest(self.hasher()), Span::of(range, self.bucket_width));
        self.extent = self.extent.joined(span);
        for (level, node) in span.cover() {
            self.levels |= 1 << level;
            for index in 0..marks_on(level) {
                self.marks.insert(&mark(self.hasher(), prefix, level, node, index));
            }
        }
    }

    /// Adds one position, which is an integer key, and tells whether its bucket was new.
    pub fn insert<K: Key + ?Sized>(&mut self, position: &K) -> bool {
        let bucket = position.digest(self.hasher()) / self.bucket_width;
        let was_new = !self.holds(bucket);
        self.extent = self.extent.joined(Span { first: bucket, last: bucket });
        self.levels |= 1;
        self.marks.insert(&mark(self.hasher(), NO_PREFIX, 0, bucket, 0));
        was_new
    }

    /// Adds a batch of positions, which are integer keys.
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, positions: &B) {
        let (config, width) = (self.config().clone(), self.bucket_width);
        slabs::for_each(&config, positions, |_, slab| {
            self.levels |= 1;
            self.marks.extend((0..slab.len()).map(|row| {
                let bucket = slab.get(row) / width;
                self.extent = self.extent.joined(Span { first: bucket, last: bucket });
                mark(&config.hasher, NO_PREFIX, 0, bucket, 0)
            }));
        });
    }

    /// Adds every range of `other`.
    ///
    /// # Errors
    /// If the seeds, shapes or bucket widths differ.
    pub fn union<S: Storage>(&mut self, other: &RangeFilter<S>) -> Result<(), Error> {
        Error::require_same("bucket width", self.bucket_width, other.bucket_width)?;
        self.marks.union(&other.marks)?;
        self.levels |= other.levels;
        self.extent = self.extent.joined(other.extent);
        Ok(())
    }

    /// Forgets every range.
    pub fn clear(&mut self) {
        self.marks.clear();
        (self.levels, self.extent) = (0, Span::EMPTY);
    }

    fn empty(marks: BloomFilter, bucket_width: u64) -> Self {
        Self { marks, bucket_width, levels: 0, extent: Span::EMPTY }
    }
}

impl<S: Storage> RangeFilter<S> {
    /// Whether the position may lie in a stored bucket. The same as [`Filter::contains`], without
    /// the import.
    pub fn contains<K: Key + ?Sized>(&self, position: &K) -> bool {
        Filter::contains(self, position)
    }

    /// A copy that owns its memory.
    pub fn to_owned_filter(&self) -> Result<RangeFilter, Error> {
        let Self { bucket_width, levels, extent, .. } = *self;
        Ok(RangeFilter { marks: self.marks.to_owned_filter()?, bucket_width, levels, extent })
    }

    /// Whether the range may share a bucket with a stored one. An empty range overlaps nothing.
    pub fn overlaps(&self, range: impl RangeBounds<u64>) -> bool {
        self.overlaps_under(&NO_PREFIX, range)
    }

    /// [`overlaps`](Self::overlaps), among the ranges stored under this prefix.
    pub fn overlaps_under<P: Key + ?Sized>(
        &self,
        prefix: &P,
        range: impl RangeBounds<u64>,
    ) -> bool {
        let span = Span::of(range, self.bucket_width).within(self.extent);
        if span.is_empty() {
            return false;
        }
        let prefix = prefix.digest(self.hasher());
        span.last - span.first >= MOST_PROBED_BUCKETS
            || answers::ones(&[self.levels.into()]).any(|level| {
                let level = level as u32;
                let mut nodes = node_of(span.first, level)..=node_of(span.last, level);
                nodes.any(|node| self.is_marked(prefix, level, node))
            })
    }

    /// The positions in a bucket.
    pub fn bucket_width(&self) -> u64 {
        self.bucket_width
    }

    /// The state of the Bloom filter within. Its keys count toward the planned buckets.
    pub fn stats(&self) -> BloomStats {
        self.marks.stats()
    }

    /// An empty filter of the same seed and shape, which can be merged with this one.
    pub fn empty_like(&self) -> Result<RangeFilter, Error> {
        Ok(RangeFilter::empty(self.marks.empty_like()?, self.bucket_width))
    }

    /// [`overlaps`](Self::overlaps) for one bucket.
    #[inline]
    fn holds(&self, bucket: u64) -> bool {
        let is_marked = |level| self.is_marked(NO_PREFIX, level, node_of(bucket, level));
        (self.extent.first..=self.extent.last).contains(&bucket)
            && match self.levels {
                1 => is_marked(0),
                levels => answers::ones(&[levels.into()]).any(|level| is_marked(level as u32)),
            }
    }

    #[inline]
    fn is_marked(&self, prefix: u64, level: u32, node: u64) -> bool {
        (0..marks_on(level))
            .all(|index| self.marks.contains(&mark(self.hasher(), prefix, level, node, index)))
    }
}

impl<S: Storage> Probe for RangeFilter<S> {
    fn config(&self) -> &Config {
        &self.marks.config
    }

    fn probe_one(&self, position: u64) -> bool {
        self.holds(position / self.bucket_width)
    }

    /// Each level's first marks go through the pipeline, and the few hits are then confirmed.
    fn probe_slab(&self, positions: Digests<'_>, words: &mut [u64]) {
        for (word, start) in words.iter_mut().zip((0..positions.len()).step_by(WORD_BITS)) {
            let mut buckets = [0; WORD_BITS];
            let buckets = &mut buckets[..WORD_BITS.min(positions.len() - start)];
            let mut possible = 0;
            for (row, bucket) in buckets.iter_mut().enumerate() {
                *bucket = positions.get(start + row) / self.bucket_width;
                possible |=
                    u64::from((self.extent.first..=self.extent.last).contains(bucket)) << row;
            }
            *word = 0;
            for level in answers::ones(&[self.levels.into()]).map(|level| level as u32) {
                let first_mark =
                    |&bucket| mark(self.hasher(), NO_PREFIX, level, node_of(bucket, level), 0);
                let mut hits = [0];
                self.marks.contains_batch(&KeysBy::new(buckets, first_mark), &mut hits);
                for row in answers::ones(&[hits[0] & possible & !*word]) {
                    let confirmed = level == 0
                        || self.is_marked(NO_PREFIX, level, node_of(buckets[row], level));
                    *word |= u64::from(confirmed) << row;
                }
            }
        }
    }
}

impl<S: Storage> Filter for RangeFilter<S> {
    fn size_in_bytes(&self) -> usize {
        self.marks.size_in_bytes()
    }
}

impl<S: Storage> Contents for RangeFilter<S> {
    const KIND: Kind = Kind::Range;
    type Storage = S;

    fn header(&self) -> Header {
        let (Shape { k, section_blocks }, Span { first, last }) = (self.marks.shape, self.extent);
        let shape =
            [k.into(), section_blocks.into(), self.bucket_width, self.levels.into(), first, last];
        Header::new(self.config(), &shape)
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        self.marks.body()
    }

    fn from_parts(header: Header, body: S) -> Result<Self, Error> {
        let [k, section_blocks, bucket_width, levels, first, last] = header.shape()?;
        let shape = Shape::from_stored(k, section_blocks, body.lines().len())?;
        let (Ok(levels), 1..) = (u32::try_from(levels), bucket_width) else {
            return Err(Error::Damaged("its bucket width or levels are out of range"));
        };
        let marks = BloomFilter { config: header.config, shape, storage: body };
        Ok(Self { marks, bucket_width, levels, extent: Span { first, last } })
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.marks.config
    }
}

serde_as_stored_bytes!(RangeFilter);

impl<K: Key> Extend<K> for RangeFilter {
    fn extend<I: IntoIterator<Item = K>>(&mut self, positions: I) {
        let config = self.config().clone();
        slabs::for_each_of(&config, positions, |slab| self.insert_batch(&slab));
    }
}

impl<S: Storage, T: Storage> PartialEq<RangeFilter<T>> for RangeFilter<S> {
    fn eq(&self, other: &RangeFilter<T>) -> bool {
        (self.bucket_width, self.levels, self.extent)
            == (other.bucket_width, other.levels, other.extent)
            && self.marks == other.marks
    }
}

impl<S: Storage> Eq for RangeFilter<S> {}

impl<S> fmt::Debug for RangeFilter<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("RangeFilter");
        fields.field("bucket_width", &self.bucket_width).field("marks", &self.marks);
        fields.finish_non_exhaustive()
    }
}
