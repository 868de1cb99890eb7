//! What all compact filters can do.

use core::fmt;

use super::layout::{CompactLayout, Layout};
use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Header, serde_as_stored_bytes};
use crate::sizing::collision_rate;
use crate::storage::{Buffer, Lines, Storage};
use crate::{Digests, Error, Filter, Key, Kind};

/// A filter that stores a short fingerprint of each key.
///
/// Use it by the name of its kind. [`CuckooFilter`](crate::CuckooFilter) and
/// [`QuotientFilter`](crate::QuotientFilter) insert and remove keys.
/// [`XorFilter`](crate::XorFilter), [`FuseFilter`](crate::FuseFilter) and
/// [`RibbonFilter`](crate::RibbonFilter) are static: they are built once, from all their keys.
///
/// [`Filter`] has the batch probes, and [`Stored`](crate::Stored) saves it. `S` is where the table
/// lives: a filter [viewed](crate::View) in borrowed bytes or a mapped file can be probed but not
/// changed.
///
/// ```
/// use bloomline::*;
///
/// fn bits_per_key<L: CompactLayout>(keys: &[u64]) -> Result<usize, Error> {
///     let filter = CompactFilter::<L>::builder(0).false_positive_rate(0.004).build_from(keys)?;
///     assert_eq!(filter.count(keys), keys.len());
///     Ok(8 * filter.size_in_bytes() / keys.len())
/// }
///
/// let keys: Vec<u64> = (0..10_000).collect();
/// assert!(bits_per_key::<RibbonLayout>(&keys)? < bits_per_key::<CuckooLayout>(&keys)?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct CompactFilter<L, S = Buffer> {
    pub(super) config: Config,
    pub(super) layout: L,
    pub(super) storage: S,
}

/// The state of a compact filter.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CompactStats {
    /// The memory that its table takes.
    pub bytes: u64,
    /// The keys that it holds, as [`CompactFilter::len`] counts them.
    pub keys: u64,
    /// The bits that it stores of each key. A ribbon filter mixes two widths, and this is their mean.
    pub fingerprint_bits: f64,
    /// Its keys for each slot of its table.
    pub load: f64,
    /// The chance that it now answers yes for a key that it does not hold. Where it holds copies of a
    /// key, this is an upper bound.
    pub false_positive_rate: f64,
}

impl<L: CompactLayout, S: Storage> CompactFilter<L, S> {
    /// Whether the key may be in the filter. The same as [`Filter::contains`], without the import.
    #[inline(always)]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// The number of keys: distinct ones in a static filter, and each copy in the others.
    pub fn len(&self) -> u64 {
        self.layout.keys()
    }

    /// Whether it holds no key.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size, load and current false-positive rate. It does not read the table.
    pub fn stats(&self) -> CompactStats {
        CompactStats {
            bytes: self.as_bytes().len() as u64,
            keys: self.len(),
            fingerprint_bits: self.layout.fingerprint_bits(),
            load: self.len() as f64 / self.layout.slots() as f64,
            false_positive_rate: whole_rate(&self.layout, self.len()),
        }
    }

    /// The table, as `docs/format.md` lays it out. It is the same on every platform and backend.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        self.storage.lines().as_flattened()
    }

    /// A copy that owns its table.
    pub fn to_owned_filter(&self) -> Result<CompactFilter<L>, Error> {
        let storage = Buffer::copy_of(self.storage.lines())?;
        Ok(CompactFilter { config: self.config.clone(), layout: self.layout, storage })
    }
}

/// The rate with `keys` keys, collisions of digests included.
pub(super) fn whole_rate(layout: &impl Layout, keys: u64) -> f64 {
    (layout.rate_with(keys) + collision_rate(keys)).min(1.0)
}

/// A buffer as a table of bytes.
#[inline(always)]
pub(super) fn bytes_mut(buffer: &mut Buffer) -> &mut [u8] {
    buffer.lines_mut().as_flattened_mut()
}

/// A buffer as a table of bytes.
#[inline(always)]
pub(super) fn bytes(buffer: &Buffer) -> &[u8] {
    buffer.lines().as_flattened()
}

impl<L: CompactLayout, S: Storage> Probe for CompactFilter<L, S> {
    #[inline(always)]
    fn config(&self) -> &Config {
        &self.config
    }

    #[inline(always)]
    fn probe_one(&self, digest: u64) -> bool {
        self.layout.probe_one(&self.config, self.as_bytes(), digest)
    }

    #[inline(always)]
    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        self.layout.probe_slab(&self.config, self.as_bytes(), digests, words);
    }
}

impl<L: CompactLayout, S: Storage> Filter for CompactFilter<L, S> {
    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<L: CompactLayout, S: Storage> Contents for CompactFilter<L, S> {
    const KIND: Kind = L::KIND;
    type Storage = S;

    fn header(&self) -> Header {
        Header::new(&self.config, &self.layout.to_words())
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        core::iter::once(self.as_bytes())
    }

    fn from_parts(header: Header, body: S) -> Result<Self, Error> {
        let layout = L::from_words(header.shape()?)
            .filter(|layout| layout.lines() == body.lines().len() as u64)
            .ok_or(Error::Damaged("its shape does not describe its body"))?;
        Ok(Self { config: header.config, layout, storage: body })
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }
}

serde_as_stored_bytes!(super::CuckooFilter);
serde_as_stored_bytes!(super::QuotientFilter);
serde_as_stored_bytes!(super::XorFilter);
serde_as_stored_bytes!(super::FuseFilter);
serde_as_stored_bytes!(super::RibbonFilter);

/// Filters are equal if they have the same seed, shape and table, whatever their backends.
impl<L: CompactLayout, S: Storage, T: Storage> PartialEq<CompactFilter<L, T>>
    for CompactFilter<L, S>
{
    fn eq(&self, other: &CompactFilter<L, T>) -> bool {
        (self.seed(), self.layout, self.as_bytes())
            == (other.seed(), other.layout, other.as_bytes())
    }
}

impl<L: CompactLayout, S: Storage> Eq for CompactFilter<L, S> {}

impl<L: CompactLayout, S> fmt::Debug for CompactFilter<L, S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("CompactFilter")
            .field("kind", &L::KIND)
            .field("keys", &self.layout.keys())
            .field("slots", &self.layout.slots())
            .field("fingerprint_bits", &self.layout.fingerprint_bits())
            .field("config", &self.config)
            .finish()
    }
}
