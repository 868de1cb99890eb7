//! The first bytes of a key as a key of their own, for prefix seeks.

use super::{Key, KeyHasher};
use crate::Error;

/// The prefix lengths that a filter indexes, so that it can tell whether any key starts with given
/// bytes.
///
/// Seek with the lengths that the filter was built with: keep them beside it, as part of your table's
/// format. Each distinct prefix counts as a key when sizing, which a [`Writer`](crate::Writer) does
/// for you.
///
/// ```
/// use bloomline::*;
///
/// let lengths = PrefixLengths::new(&[5, 8])?;
/// let mut writer = BloomFilter::builder(0).false_positive_rate(1e-6).writer()?;
/// for key in ["user:017:name", "user:020:name"] {
///     writer.insert(key);
///     writer.extend(lengths.prefixes_of(key));
/// }
/// let filter = writer.finish()?;
///
/// let may_start_with = |seek| lengths.seek(seek).is_none_or(|key| filter.contains(&key));
/// assert!(may_start_with("user:017:") && may_start_with("us"));
/// assert!(!may_start_with("user:018:"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrefixLengths {
    /// Bit `i` stands for a length of `i + 1`.
    lengths: u128,
}

impl PrefixLengths {
    /// One or more lengths, each from 1 to 128 bytes.
    pub fn new(lengths: &[usize]) -> Result<Self, Error> {
        if lengths.is_empty() || lengths.iter().any(|length| !(1..=128).contains(length)) {
            return Err(Error::InvalidArgument("give one or more prefix lengths from 1 to 128"));
        }
        Ok(Self { lengths: lengths.iter().fold(0, |all, length| all | 1 << (length - 1)) })
    }

    /// The keys to insert for a stored key, from the longest: its prefix of each length that it reaches.
    pub fn prefixes_of<B: AsRef<[u8]> + ?Sized>(
        self,
        key: &B,
    ) -> impl Iterator<Item = BytePrefix<'_>> {
        let key = key.as_ref();
        let mut left = self.lengths & !u128::MAX.unbounded_shl(key.len().min(128) as u32);
        core::iter::from_fn(move || {
            let longest = left.checked_ilog2()?;
            left ^= 1 << longest;
            Some(BytePrefix(&key[..=longest as usize]))
        })
    }

    /// The key to probe for a seek. `None` means that the seek is shorter than every length, so that
    /// the filter cannot rule it out.
    pub fn seek<B: AsRef<[u8]> + ?Sized>(self, prefix: &B) -> Option<BytePrefix<'_>> {
        self.prefixes_of(prefix).next()
    }
}

/// The start of a key, from [`PrefixLengths`]. It is not the same key as a whole string of those bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BytePrefix<'a>(&'a [u8]);

impl Key for BytePrefix<'_> {
    #[inline]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        (self.0, self.0.len()).digest(hasher)
    }
}
