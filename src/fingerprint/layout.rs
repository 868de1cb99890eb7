//! What a kind of compact filter supplies.

use core::fmt::Debug;
use core::ops::RangeInclusive;

use super::CompactFilter;
use super::build::Blueprint;
use super::solve::Source;
use crate::config::Config;
use crate::simd::LINE_BYTES;
use crate::storage::Buffer;
use crate::{Digests, Error, Kind};

/// The numbers that a layout keeps in the stored header.
pub type Words = [u64; 6];

/// The kind of a [`CompactFilter`], as a bound for code that takes any of the five. It cannot be
/// implemented outside this crate.
pub trait CompactLayout: Layout {}

impl<L: Layout> CompactLayout for L {}

/// The kinds of [`CompactFilter`] that insert and remove keys: cuckoo and quotient.
///
/// ```
/// use bloomline::*;
///
/// fn rename<L: DynamicLayout>(names: &mut CompactFilter<L>, old: &str, new: &str) -> Result<(), Error> {
///     names.insert(new)?;
///     names.remove(old);
///     Ok(())
/// }
///
/// let mut names = CuckooFilter::builder(100).false_positive_rate(1e-9).build_from(&["draft"])?;
/// rename(&mut names, "draft", "final")?;
/// assert!(names.contains("final") && !names.contains("draft"));
/// # Ok::<(), Error>(())
/// ```
pub trait DynamicLayout: CompactLayout + Dynamic {}

impl<L: Dynamic> DynamicLayout for L {}

/// The working part of [`CompactLayout`]: the shape of a table, the number of keys in it, and the way
/// to probe it. Users cannot name it.
pub trait Layout: Copy + Debug + Eq {
    const KIND: Kind;

    /// The widths that fingerprints can have. Memory rises along them, and the rate falls.
    const GRADES: RangeInclusive<u32>;

    /// Grades count in this fraction of a bit.
    const GRADES_PER_BIT: u32 = 1;

    /// Whether the keys are fixed once the filter is built.
    const STATIC: bool;

    /// The layout for `keys` keys, which may grow to `most_keys`.
    fn plan(keys: u64, most_keys: u64, grade: u32) -> Result<Self, Error>;

    /// The filter that holds the source's keys.
    fn build(blueprint: &Blueprint<Self>, source: Source<'_>)
    -> Result<CompactFilter<Self>, Error>;

    fn to_words(&self) -> Words;

    /// The layout, if the words describe one whose probes stay within its [`lines`](Self::lines).
    fn from_words(words: Words) -> Option<Self>;

    /// The table's bytes, with what probes may read past its end.
    fn bytes(&self) -> u64;

    fn lines(&self) -> u64 {
        self.bytes().div_ceil(LINE_BYTES as u64)
    }

    /// The shape once it has grown all that it may.
    fn largest(&self) -> Self {
        *self
    }

    fn keys(&self) -> u64;

    /// The places that the table has for fingerprints.
    fn slots(&self) -> u64;

    fn fingerprint_bits(&self) -> f64;

    /// The rate with `keys` keys, apart from collisions of digests.
    fn rate_with(&self, keys: u64) -> f64;

    fn probe_one(&self, config: &Config, table: &[u8], digest: u64) -> bool;

    fn probe_slab(&self, config: &Config, table: &[u8], slab: Digests<'_>, words: &mut [u64]);
}

/// The working part of [`DynamicLayout`].
pub trait Dynamic: Layout {
    /// The same shape, with no keys.
    fn emptied(&self) -> Self;

    /// Adds a copy, and tells whether the key was absent.
    fn insert_one(
        &mut self,
        config: &Config,
        table: &mut [u8],
        digest: u64,
    ) -> Result<bool, Refusal>;

    /// [`insert_one`](Self::insert_one) up to the first refusal. The later answers are no.
    fn insert_slab(
        &mut self,
        config: &Config,
        table: &mut [u8],
        slab: Digests<'_>,
        words: &mut [u64],
    ) -> Result<(), Refusal>;

    /// Takes a copy out, and tells whether there was one.
    fn remove_one(&mut self, config: &Config, table: &mut [u8], digest: u64) -> bool;

    fn remove_slab(
        &mut self,
        config: &Config,
        table: &mut [u8],
        slab: Digests<'_>,
        words: &mut [u64],
    );

    fn copies(&self, config: &Config, table: &[u8], digest: u64) -> u64;

    /// A table with the keys of both.
    fn merged(
        &self,
        config: &Config,
        table: &[u8],
        other: &Self,
        other_table: &[u8],
    ) -> Result<(Self, Buffer), Error>;

    /// A larger table with the same keys, if there can be one.
    fn grown(&self, _config: &Config, _table: &[u8]) -> Result<Option<(Self, Buffer)>, Error> {
        Ok(None)
    }
}

/// Why a table did not take a key. It is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Full,
    TooManyCopies,
}

impl Refusal {
    /// The error of a call that had inserted this many keys.
    pub(super) fn after(self, accepted: usize) -> Error {
        match self {
            Self::Full => Error::Full { accepted },
            Self::TooManyCopies => Error::TooManyCopies { accepted },
        }
    }
}

/// A count of buckets, cells or slots as the 32 bits that address them. Each takes `bits` bits.
pub(super) fn addressable(count: f64, bits: u32) -> Result<u32, Error> {
    /// Leaves room for rounding up to whole blocks and segments.
    const MOST: u32 = u32::MAX - (1 << 21);
    if count <= f64::from(MOST) {
        Ok(libm::ceil(count) as u32)
    } else {
        Err(Error::TooLarge { limit: u64::from(MOST) * u64::from(bits) / 8 })
    }
}

/// A stored number, if it lies in the range.
pub(super) fn within(word: u64, range: RangeInclusive<u32>) -> Option<u32> {
    u32::try_from(word).ok().filter(|number| range.contains(number))
}
