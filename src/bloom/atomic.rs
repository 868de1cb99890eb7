//! The Bloom filter that threads share.

use core::fmt;
use core::sync::atomic::Ordering::Relaxed;

use super::section::{self, Action, Section};
use super::{BloomFilter, BloomStats};
use crate::batch::{answers, slabs};
use crate::config::Config;
use crate::filter::Probe;
use crate::simd::{LANES, LINE_BYTES, Line, Simd, UNUSED_LANES};
use crate::sizing::Shape;
use crate::storage::{AtomicBuffer, AtomicLine, AtomicStorage, Storage, WritableStorage};
use crate::{Backend, Digests, Error, Filter, Key, Keys};

/// A Bloom filter that many threads insert into and probe at once, without locks.
///
/// It sets the same bits as [`BloomFilter`], and converts to and from one without copying. Convert
/// back when the inserts are over: the plain filter probes with vectors, and is faster.
///
/// A probe finds every key whose insert *happened before* it: in the same thread, or in one that it
/// has since joined, locked with or received from. The filter itself orders no other memory.
///
/// ```
/// use bloomline::*;
///
/// let filter = AtomicBloomFilter::new(1_000, 0.01)?;
/// std::thread::scope(|scope| {
///     scope.spawn(|| filter.insert("left"));
///     scope.spawn(|| filter.insert("right"));
/// });
/// let filter = BloomFilter::from(filter);
/// assert!(filter.contains("left") && filter.contains("right"));
/// # Ok::<(), Error>(())
/// ```
pub struct AtomicBloomFilter<S = AtomicBuffer> {
    pub(super) config: Config,
    pub(super) shape: Shape,
    pub(super) storage: S,
}

impl AtomicBloomFilter {
    /// As [`BloomFilter::new`]. For other settings, convert what [`BloomFilter::builder`] builds.
    pub fn new(keys: usize, false_positive_rate: f64) -> Result<Self, Error> {
        BloomFilter::new(keys, false_positive_rate).map(Self::from)
    }
}

impl<S: WritableStorage> AtomicBloomFilter<S> {
    /// Adds a key, and tells whether it was new.
    ///
    /// "New" means that this call found one of the key's bits clear. Of threads that insert the same
    /// new key at once, at least one hears "new", and all of them may.
    #[inline]
    pub fn insert<K: Key + ?Sized>(&self, key: &K) -> bool {
        let (digest, blocks) = (key.digest(&self.config.hasher), self.storage.atomic_lines());
        let insert = |section: Section| {
            let [block, pattern] = section.locate(digest);
            set_all(&blocks[block as usize], pattern)
        };
        Section::all(&self.config, self.shape)
            .fold(false, |was_new, section| was_new | insert(section))
    }

    /// Adds a batch of keys. It allocates nothing.
    #[inline]
    pub fn insert_batch<B: Keys + ?Sized>(&self, keys: &B) {
        let (blocks, mut unread) = (self.storage.atomic_lines(), answers::SlabWords::new());
        slabs::for_each(&self.config, keys, |_, slab| {
            let words = unread.zeroed(crate::batch::words_for(slab.len()));
            insert_slab(&self.config, self.shape, blocks, slab, words);
        });
    }

    /// As [`BloomFilter::test_and_insert_batch`], with "new" as in [`insert`](Self::insert).
    #[inline]
    #[track_caller]
    pub fn test_and_insert_batch<B: Keys + ?Sized>(&self, keys: &B, new: &mut [u64]) {
        answers::bitmap(&self.config, keys, new, |slab, words| {
            insert_slab(&self.config, self.shape, self.storage.atomic_lines(), slab, words);
        });
    }

    /// Adds every key of a plain filter, while others may go on inserting and probing. A thread can
    /// fill an [`empty_like`](Self::empty_like) filter at full speed, and then share its keys this way.
    ///
    /// # Errors
    /// As [`BloomFilter::union`].
    pub fn union<T: Storage>(&self, other: &BloomFilter<T>) -> Result<(), Error> {
        self.config.require_same_keys(&other.config)?;
        self.shape.require_same(other.shape)?;
        let lanes = self.storage.atomic_lines().as_flattened();
        for (ours, theirs) in lanes.iter().zip(other.as_bytes().as_chunks().0) {
            let missing = u64::from_ne_bytes(*theirs) & !ours.load(Relaxed);
            if missing != 0 {
                ours.fetch_or(missing, Relaxed);
            }
        }
        Ok(())
    }

    /// Forgets every key. A key whose insert overlaps the call may be kept or forgotten.
    pub fn clear(&self) {
        self.storage.atomic_lines().as_flattened().iter().for_each(|lane| lane.store(0, Relaxed));
    }
}

impl<S: AtomicStorage> AtomicBloomFilter<S> {
    /// Whether the key may be in the filter. The same as [`Filter::contains`], without the import.
    #[inline]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// The same filter on another backend.
    pub fn with_backend(mut self, backend: Backend) -> Result<Self, Error> {
        self.config.engine = backend.engine()?;
        Ok(self)
    }

    /// The number of bits that a key sets.
    pub fn k(&self) -> u32 {
        self.shape.k
    }

    /// An empty plain filter of the same seed and shape, which can be merged into this one.
    pub fn empty_like(&self) -> Result<BloomFilter, Error> {
        BloomFilter::empty(self.config.clone(), self.shape)
    }

    /// A plain copy, which holds every key whose insert happened before the call.
    pub fn snapshot(&self) -> Result<BloomFilter, Error> {
        let mut copy = self.empty_like()?;
        copy_lines(self.storage.atomic_lines(), copy.storage.lines_mut());
        Ok(copy)
    }

    /// As [`BloomFilter::stats`].
    pub fn stats(&self) -> BloomStats {
        let mut copies = [[0; LINE_BYTES]; 64];
        BloomStats::measure(self.shape, |first, lanes, tally| {
            let section =
                &self.storage.atomic_lines()[first..][..self.shape.section_blocks as usize];
            for blocks in section.chunks(copies.len()) {
                copy_lines(blocks, &mut copies);
                tally.add(self.config.engine, &copies[..blocks.len()], lanes);
            }
        })
    }
}

impl<S: AtomicStorage> Probe for AtomicBloomFilter<S> {
    #[inline(always)]
    fn config(&self) -> &Config {
        &self.config
    }

    #[inline]
    fn probe_one(&self, digest: u64) -> bool {
        #[inline(always)]
        fn probe(section: Section, blocks: &[AtomicLine], digest: u64) -> bool {
            let [block, pattern] = section.locate(digest);
            has_all(&blocks[block as usize], pattern)
        }
        let blocks = self.storage.atomic_lines();
        match Section::only(&self.config, self.shape) {
            Some(section) => probe(section, blocks, digest),
            None => {
                Section::all(&self.config, self.shape).all(|section| probe(section, blocks, digest))
            }
        }
    }

    #[inline(always)]
    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        probe_slab(&self.config, self.shape, self.storage.atomic_lines(), digests, words);
    }
}

impl<S: AtomicStorage> Filter for AtomicBloomFilter<S> {
    fn size_in_bytes(&self) -> usize {
        size_of_val(self.storage.atomic_lines())
    }
}

impl<S: WritableStorage, K: Key> Extend<K> for AtomicBloomFilter<S> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        slabs::for_each_of(&self.config, keys, |slab| self.insert_batch(&slab));
    }
}

impl From<BloomFilter> for AtomicBloomFilter {
    fn from(BloomFilter { config, shape, storage }: BloomFilter) -> Self {
        Self { config, shape, storage: AtomicBuffer::new(storage) }
    }
}

impl From<AtomicBloomFilter> for BloomFilter {
    fn from(AtomicBloomFilter { config, shape, storage }: AtomicBloomFilter) -> Self {
        Self { config, shape, storage: storage.into_plain() }
    }
}

impl<S> fmt::Debug for AtomicBloomFilter<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.debug("AtomicBloomFilter", &self.config, formatter)
    }
}

fn copy_lines(from: &[AtomicLine], to: &mut [Line]) {
    for (from, to) in from.as_flattened().iter().zip(to.as_flattened_mut().as_chunks_mut().0) {
        *to = from.load(Relaxed).to_ne_bytes();
    }
}

// Bits only ever go from 0 to 1, and each is within one word, so coherence alone rules out false
// negatives. No operation needs to order anything else.

/// The lane, shifted so that the pattern's bit for it is the lowest.
#[inline(always)]
fn shifted_lane(block: &AtomicLine, pattern: u64, lane: usize) -> u64 {
    u64::from_le(block[lane].load(Relaxed)).wrapping_shr((pattern >> (8 * lane)) as u32)
}

/// Bit 6 of byte `i` is set if the key uses lane `i`, and its bit there is clear.
#[inline(always)]
fn clear_lanes(block: &AtomicLine, pattern: u64) -> u64 {
    let mut found = 0;
    for lane in (0..LANES).rev() {
        found = found << 8 | shifted_lane(block, pattern, lane) & 0xff;
    }
    !(found << 6 | pattern) & UNUSED_LANES
}

#[inline(always)]
fn has_all(block: &AtomicLine, pattern: u64) -> bool {
    if pattern & UNUSED_LANES != 0 {
        return clear_lanes(block, pattern) == 0;
    }
    let mut found = 1;
    for lane in 0..LANES {
        found &= shifted_lane(block, pattern, lane);
    }
    found == 1
}

#[inline(always)]
fn set_all(block: &AtomicLine, pattern: u64) -> bool {
    // Atomic writes are nearly the whole cost, so only clear bits get one. A key that is present
    // writes nothing, and hot keys do not pass their line from core to core.
    let mut clear = clear_lanes(block, pattern);
    let was_new = clear != 0;
    while clear != 0 {
        let lane = clear.trailing_zeros() as usize / 8;
        // Using the result would turn one instruction into a compare-and-swap loop.
        block[lane].fetch_or(1u64.wrapping_shl((pattern >> (8 * lane)) as u32).to_le(), Relaxed);
        clear &= clear - 1;
    }
    was_new
}

fn probe_slab(
    config: &Config,
    shape: Shape,
    blocks: &[AtomicLine],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    section::in_every(config, shape, slab, words, |section, slab, words| {
        section.run(config.engine, Atomically::<false>(blocks), slab, words);
    });
}

fn insert_slab(
    config: &Config,
    shape: Shape,
    blocks: &[AtomicLine],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    section::in_any(config, shape, words, |section, words| {
        section.run(config.engine, Atomically::<true>(blocks), slab, words);
    });
}

/// Tests bits or, with `SET`, sets them.
struct Atomically<'a, const SET: bool>(&'a [AtomicLine]);

impl<const SET: bool> Action for Atomically<'_, SET> {
    const REPEATABLE: bool = !SET;
    type Block = AtomicLine;

    #[inline(always)]
    fn blocks(&self) -> &[AtomicLine] {
        self.0
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, _: S, block: usize, pattern: u64) -> bool {
        if SET { set_all(&self.0[block], pattern) } else { has_all(&self.0[block], pattern) }
    }
}
