//! The window filter: a few generations of a Bloom filter, woven into the same cache lines.

mod build;
mod kernels;
mod stats;

use core::fmt;

pub use build::WindowOptions;
use kernels::Layout;
pub use stats::WindowStats;

use crate::batch::{WORD_BITS, answers, slabs};
use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Header, Kind, serde_as_stored_bytes};
use crate::simd::{GROUP, Line, Slots};
use crate::sizing::{Generations, Shape};
use crate::storage::{Buffer, Scratch, Storage};
use crate::{Digests, Error, Filter, Key, Keys};

/// A filter of the keys that were seen recently, for a stream that never ends.
///
/// Keys go into the newest of a few generations. A *rotation* drops the oldest and starts an empty
/// one, so memory and false-positive rate stay fixed. By default it rotates by count: a key is
/// found while at most [`window`](Self::window) inserts follow its last one, and is gone once
/// [`forgets_within`](Self::forgets_within) have. For a window of time, ask the builder for
/// [`manual_rotation`](crate::Builder::manual_rotation).
///
/// ```
/// use bloomline::*;
///
/// let mut recent = WindowBloomFilter::new(3_000, 1e-6)?;
/// assert!(recent.insert("packet"));
/// recent.extend(0..3_000);
/// assert!(recent.contains("packet"));
/// recent.extend(3_000..4_000);
/// assert!(!recent.contains("packet"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct WindowBloomFilter<S = Buffer> {
    layout: Layout,
    clock: Clock,
    storage: S,
}

/// When the next rotation is due.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Clock {
    /// The inserts in a generation, or 0 if only the caller rotates.
    period: u64,
    /// The inserts since the last rotation.
    inserts: u64,
}

impl Clock {
    /// Counts as many of `wanted` inserts as the newest generation has room for, which is at least
    /// one, since it rotates first if that is due.
    #[inline(always)]
    fn admit(&mut self, wanted: usize, layout: &Layout, blocks: &mut [Line]) -> usize {
        let mut admitted = wanted as u64;
        if self.period != 0 {
            if self.inserts == self.period {
                layout.rotate(blocks);
                self.inserts = 0;
            }
            admitted = admitted.min(self.period - self.inserts);
        }
        self.inserts = self.inserts.saturating_add(admitted);
        admitted as usize
    }
}

impl WindowBloomFilter {
    /// Adds a key or renews it, and tells whether it was new. A new key is called old at the
    /// false-positive rate. Every call counts towards the next rotation.
    #[inline(always)]
    pub fn insert<K: Key + ?Sized>(&mut self, key: &K) -> bool {
        let (digest, blocks) = (key.digest(&self.layout.config.hasher), self.storage.lines_mut());
        self.clock.admit(1, &self.layout, blocks);
        self.layout.mark_one(blocks, digest) == 0
    }

    /// Adds a batch of keys, and rotates among them where single calls would. It allocates nothing.
    #[inline]
    pub fn insert_batch<B: Keys + ?Sized>(&mut self, keys: &B) {
        let Self { layout, clock, storage } = self;
        slabs::for_each(&layout.config, keys, |_, slab| {
            insert_slab(layout, clock, storage.lines_mut(), slab, &mut []);
        });
    }

    /// Adds a batch of keys, and sets the bit of each for which [`insert`](Self::insert) would have
    /// answered "new".
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are keys. Nothing is inserted then.
    #[inline]
    #[track_caller]
    pub fn test_and_insert_batch<B: Keys + ?Sized>(&mut self, keys: &B, new: &mut [u64]) {
        let Self { layout, clock, storage } = self;
        answers::bitmap(&layout.config, keys, new, |slab, words| {
            insert_slab(layout, clock, storage.lines_mut(), slab, words);
        });
    }

    /// Drops the oldest generation and starts a new one, in one pass over the filter's memory.
    ///
    /// A key outlives one rotation fewer than there are [generations](Self::generations). So in a
    /// filter that also rotates by count, this shortens the window of the keys that it holds.
    pub fn rotate(&mut self) {
        self.layout.rotate(self.storage.lines_mut());
        self.clock.inserts = 0;
    }

    /// Adds each generation of `other` to the one of the same age. Every key then has at least the
    /// rest of its window. Until they age out, the rate is that of a filter that took both streams.
    ///
    /// # Errors
    /// If the seeds, shapes, rotations or key types differ. [`empty_like`](Self::empty_like) makes
    /// filters that agree.
    pub fn union<S: Storage>(&mut self, other: &WindowBloomFilter<S>) -> Result<(), Error> {
        let Layout { config, shape, slots } = &self.layout;
        config.require_same_keys(other.config())?;
        Error::require_same("generation count", slots.bits().into(), other.generations().into())?;
        Error::require_same("rotation period", self.clock.period, other.clock.period)?;
        shape.require_same(other.layout.shape)?;
        config.engine.combine_lanes(
            self.storage.lines_mut(),
            other.storage.lines(),
            |ours, theirs| ours | theirs,
        );
        self.clock.inserts = self.clock.inserts.min(other.clock.inserts);
        Ok(())
    }

    /// Forgets every key. The seed and the memory stay.
    pub fn clear(&mut self) {
        self.storage.lines_mut().as_flattened_mut().fill(0);
        self.clock.inserts = 0;
    }
}

/// Lends `find` a byte of all ages for each key, and answers from what it leaves.
#[inline(always)]
fn with_ages(
    layout: &Layout,
    keys: usize,
    found: bool,
    words: &mut [u64],
    find: impl FnOnce(&mut [u8]),
) {
    let mut scratch = Scratch::<{ slabs::IN_PLACE / GROUP }>::new();
    let ages = scratch.fill((0..keys.next_multiple_of(WORD_BITS) / GROUP).map(|_| u64::MAX));
    find(bytemuck::cast_slice_mut(ages));
    layout.answer(ages, keys, found, words);
}

/// `new` is empty if no answers are wanted.
fn insert_slab(
    layout: &Layout,
    clock: &mut Clock,
    blocks: &mut [Line],
    slab: Digests<'_>,
    new: &mut [u64],
) {
    with_ages(layout, slab.len(), false, new, |ages| {
        let mut start = 0;
        while start < slab.len() {
            let end = start + clock.admit(slab.len() - start, layout, blocks);
            layout.mark_slab(blocks, slab.slice(start..end), &mut ages[start..end]);
            start = end;
        }
    });
}

fn probe_slab(layout: &Layout, blocks: &[Line], slab: Digests<'_>, words: &mut [u64]) {
    with_ages(layout, slab.len(), true, words, |ages| layout.read_slab(blocks, slab, ages));
}

impl<S: Storage> WindowBloomFilter<S> {
    /// Whether the key may have been seen recently. The same as [`Filter::contains`], without the
    /// import. It does not renew the key.
    #[inline(always)]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// The rotations since the key's last insert, unless it tests absent. The answer is too low at
    /// under the false-positive rate, and never too high.
    #[inline]
    pub fn age<K: Key + ?Sized>(&self, key: &K) -> Option<u32> {
        let ages = self.layout.ages_of(self.storage.lines(), key.digest(self.hasher()));
        (ages != 0).then(|| ages.trailing_zeros())
    }

    /// The number of generations: 2, 4 or 8.
    pub fn generations(&self) -> u32 {
        self.layout.slots.bits()
    }

    /// The inserts that a key is sure to outlive, or `None` if only the caller rotates.
    pub fn window(&self) -> Option<u64> {
        self.inserts_in(self.generations() - 1)
    }

    /// The inserts that a key is sure not to outlive, or `None` if only the caller rotates.
    pub fn forgets_within(&self) -> Option<u64> {
        self.inserts_in(self.generations())
    }

    fn inserts_in(&self, generations: u32) -> Option<u64> {
        (self.clock.period != 0).then(|| self.clock.period.saturating_mul(generations.into()))
    }

    /// The number of bits that a key sets.
    pub fn k(&self) -> u32 {
        self.layout.shape.k
    }

    /// The blocks, as `docs/format.md` lays them out.
    pub fn as_bytes(&self) -> &[u8] {
        self.storage.lines().as_flattened()
    }

    /// An empty filter of the same seed, shape and window, which can be merged with this one.
    pub fn empty_like(&self) -> Result<WindowBloomFilter, Error> {
        WindowBloomFilter::empty(self.layout.clone(), self.clock.period)
    }

    /// A copy that owns its blocks, and so can be changed.
    pub fn to_owned_filter(&self) -> Result<WindowBloomFilter, Error> {
        let storage = Buffer::copy_of(self.storage.lines())?;
        Ok(WindowBloomFilter { layout: self.layout.clone(), clock: self.clock, storage })
    }

    /// The numbers that the header holds.
    fn stored_shape(&self) -> [u64; 5] {
        let (Shape { k, section_blocks }, Clock { period, inserts }) =
            (self.layout.shape, self.clock);
        [k.into(), section_blocks.into(), self.generations().into(), period, inserts]
    }
}

impl<S: Storage> Probe for WindowBloomFilter<S> {
    #[inline(always)]
    fn config(&self) -> &Config {
        &self.layout.config
    }

    #[inline(always)]
    fn probe_one(&self, digest: u64) -> bool {
        self.layout.ages_of(self.storage.lines(), digest) != 0
    }

    #[inline(always)]
    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        probe_slab(&self.layout, self.storage.lines(), digests, words);
    }
}

impl<S: Storage> Filter for WindowBloomFilter<S> {
    fn size_in_bytes(&self) -> usize {
        self.as_bytes().len()
    }
}

impl<S: Storage> Contents for WindowBloomFilter<S> {
    const KIND: Kind = Kind::Window;
    type Storage = S;

    fn header(&self) -> Header {
        Header::new(self.config(), &self.stored_shape())
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        core::iter::once(self.as_bytes())
    }

    fn from_parts(header: Header, body: S) -> Result<Self, Error> {
        let [k, section_blocks, generations, period, inserts] = header.shape()?;
        let shape = Shape::from_stored(k, section_blocks, body.lines().len())?;
        let generations = Generations::new(generations)
            .map_err(|_| Error::Damaged("it has neither 2, 4 nor 8 generations"))?;
        if period != 0 && inserts > period {
            return Err(Error::Damaged("its newest generation is past its rotation"));
        }
        let layout =
            Layout { config: header.config, shape, slots: Slots::new(generations.count()) };
        Ok(Self { layout, clock: Clock { period, inserts }, storage: body })
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.layout.config
    }
}

serde_as_stored_bytes!(WindowBloomFilter);

/// Filters are equal if they have the same seed, shape, generations and time to the next rotation.
impl<S: Storage, T: Storage> PartialEq<WindowBloomFilter<T>> for WindowBloomFilter<S> {
    fn eq(&self, other: &WindowBloomFilter<T>) -> bool {
        (self.seed(), self.stored_shape(), self.as_bytes())
            == (other.seed(), other.stored_shape(), other.as_bytes())
    }
}

impl<S: Storage> Eq for WindowBloomFilter<S> {}

impl<S> fmt::Debug for WindowBloomFilter<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout.shape.debug("WindowBloomFilter", &self.layout.config, formatter)
    }
}

impl<K: Key> Extend<K> for WindowBloomFilter {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        let Self { layout, clock, storage } = self;
        slabs::for_each_of(&layout.config, keys, |slab| {
            insert_slab(layout, clock, storage.lines_mut(), slab, &mut []);
        });
    }
}
