//! The one pipeline: hash, prefetch, apply.
//!
//! Keys move in groups of eight. A group is *located* with vector arithmetic some way ahead of being
//! *applied*, and waits in a small ring between the two. Both stages share one loop, so hashing
//! fills the time that probing spends on loads, and prefetches never drain until the batch ends.

use super::{WORD_BITS, words_for};
use crate::key::Digests;
use crate::simd::cache::Level;
use crate::simd::{Engine, GROUP, Simd, Task, Word, cache};

/// One operation on one filter: where a digest lives, and what to do there.
///
/// A key's *spot* is `N` numbers whose meaning the kernel chooses, such as a line and a bit
/// pattern. Keys are applied strictly in order. Every method must be `#[inline(always)]`.
pub(crate) trait Kernel<const N: usize>: Sized {
    /// Whether answers are wanted. If not, the pipeline ignores its bitmap.
    const ANSWERS: bool = true;

    /// Whether applying a key twice does and answers the same as once. A short batch can then end
    /// with a whole group that overlaps the one before it.
    const REPEATABLE: bool = false;

    /// The bytes that keys are spread over. The pipeline prefetches if they outgrow the cache.
    fn footprint(&self) -> usize;

    /// The spots of one digest or of a vector of them. It must not depend on earlier keys.
    fn locate<W: Word>(&self, digest: W) -> [W; N];

    /// Prefetches what `apply` will touch.
    fn prefetch(&self, level: Level, spot: [u64; N]);

    /// Does the work for one key, and gives its answer.
    fn apply<S: Simd>(&mut self, simd: S, spot: [u64; N]) -> bool;

    /// Does the work for a group, and gives key `i`'s answer in bit `i`.
    #[inline(always)]
    fn apply_group<S: Simd>(&mut self, simd: S, group: &Group<N>) -> u8 {
        group.apply_each(simd, self)
    }
}

/// The spots of eight keys: `fields[i][key]` is number `i` of that key's spot.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Group<const N: usize> {
    pub(crate) fields: [[u64; GROUP]; N],
}

impl<const N: usize> Group<N> {
    const EMPTY: Self = Self { fields: [[0; GROUP]; N] };

    #[inline(always)]
    pub(crate) fn spot(&self, key: usize) -> [u64; N] {
        let mut spot = [0; N];
        for (number, field) in spot.iter_mut().zip(&self.fields) {
            *number = field[key];
        }
        spot
    }

    /// Applies the keys one by one.
    #[inline(always)]
    pub(crate) fn apply_each<S: Simd>(&self, simd: S, kernel: &mut impl Kernel<N>) -> u8 {
        let mut answers = 0;
        for key in 0..GROUP {
            answers |= u8::from(kernel.apply(simd, self.spot(key))) << key;
        }
        answers
    }

    /// Locates the eight keys from `row` on.
    #[inline(always)]
    fn locate<S: Simd>(&mut self, simd: S, kernel: &impl Kernel<N>, of: Digests<'_>, row: usize) {
        for part in 0..GROUP / S::Word::WIDTH {
            let (key, rows) = (part * S::Word::WIDTH, row..row + GROUP);
            let digests = match of {
                Digests::U64(all) => simd.load(&all[rows][key..]),
                Digests::U32(all) => simd.load_u32(&all[rows][key..]),
                Digests::I32(all) => simd.load_i32(&all[rows][key..]),
            };
            for (field, word) in self.fields.iter_mut().zip(kernel.locate(digests)) {
                word.store(&mut field[key..]);
            }
        }
    }

    #[inline(always)]
    fn prefetch(&self, kernel: &impl Kernel<N>) {
        let level = Level::best();
        for key in 0..GROUP {
            kernel.prefetch(level, self.spot(key));
        }
    }
}

/// Runs the kernel over the digests. Bit `i` of `bitmap` answers digest `i`; the rest of the last
/// word used is zero, and later words are left alone.
#[inline(always)]
pub(crate) fn run<K: Kernel<N>, const N: usize>(
    engine: Engine,
    kernel: K,
    digests: Digests<'_>,
    bitmap: &mut [u64],
) {
    // Rebuilt field by field. Copied whole, it is read with wider loads than those that wrote it,
    // and that stall costs more than a short batch does.
    let digests = digests.slice(0..digests.len());
    let batch = Batch { kernel, digests, bitmap };
    if digests.len() <= WORD_BITS {
        engine.run(Burst(batch));
    } else {
        engine.run(Stream(batch));
    }
}

struct Batch<'a, K, const N: usize> {
    kernel: K,
    digests: Digests<'a>,
    bitmap: &'a mut [u64],
}

impl<K: Kernel<N>, const N: usize> Batch<'_, K, N> {
    /// Prefetches for the rows from `first` on, one by one.
    #[inline(always)]
    fn prefetch_from(&self, first: usize) {
        let level = Level::best();
        for row in first..self.digests.len() {
            self.kernel.prefetch(level, self.kernel.locate(self.digests.get(row)));
        }
    }

    /// Applies the rows after the last whole group, and gives their answers.
    #[inline(always)]
    fn apply_tail<S: Simd>(&mut self, simd: S) -> u8 {
        let mut answers = 0;
        for row in self.digests.len() / GROUP * GROUP..self.digests.len() {
            let spot = self.kernel.locate(self.digests.get(row));
            answers |= u8::from(self.kernel.apply(simd, spot)) << (row % GROUP);
        }
        answers
    }
}

/// Up to one word of keys. Setting up a long ring would cost more than it saves.
struct Burst<'a, K, const N: usize>(Batch<'a, K, N>);

impl<K: Kernel<N>, const N: usize> Task for Burst<'_, K, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut batch = self.0;
        if batch.kernel.footprint() > cache::l2_bytes() {
            batch.prefetch_from(0);
        }
        let (count, mut ring, mut word) = (batch.digests.len(), [Group::EMPTY; 2], 0);
        let overlaps = K::REPEATABLE && count >= GROUP;
        let groups = if overlaps { count.div_ceil(GROUP) } else { count / GROUP };
        let row_of = |index: usize| (index * GROUP).min(count - GROUP);
        // Narrow hashing is too long for the CPU to overlap with applying, unless it is a group ahead.
        let lead = usize::from(!S::Word::WHOLE_GROUP);
        if lead == 1 && groups > 0 {
            ring[0].locate(simd, &batch.kernel, batch.digests, 0);
        }
        for index in 0..groups {
            if index + lead < groups {
                let group = &mut ring[(index + lead) & lead];
                group.locate(simd, &batch.kernel, batch.digests, row_of(index + lead));
            }
            word |= u64::from(batch.kernel.apply_group(simd, &ring[index & lead])) << row_of(index);
        }
        if !overlaps {
            word |= u64::from(batch.apply_tail(simd)).wrapping_shl((count / GROUP * GROUP) as u32);
        }
        if K::ANSWERS && count > 0 {
            batch.bitmap[0] = word;
        }
    }
}

/// More than one word of keys.
struct Stream<'a, K, const N: usize>(Batch<'a, K, N>);

/// Groups between locating and applying. Memory takes about 200 ns to answer, and can deliver a line
/// every 2.5 ns: a lead of 64 keys is a third slower than this, and 256 are no faster.
const LEAD: usize = 128 / GROUP;

/// How far ahead the keys themselves are prefetched. The hardware loses track of their stream among
/// the filter's random reads.
const KEYS_AHEAD: usize = 768;

impl<K: Kernel<N>, const N: usize> Task for Stream<'_, K, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut batch = self.0;
        let groups = batch.digests.len() / GROUP;
        // A group is prefetched `lag` rounds after it is located. Narrow hashing takes so long that a
        // prefetch straight after it holds up the loop by a quarter. Later it costs little, and pays
        // once the table fills half of the cache.
        let (lag, cached_share) = if S::Word::WHOLE_GROUP { (1, 1) } else { (3, 2) };
        let beyond_cache = batch.kernel.footprint() > cache::l2_bytes() / cached_share;
        let words = if K::ANSWERS { words_for(batch.digests.len()) } else { 0 };
        let bitmap = &mut core::mem::take(&mut batch.bitmap)[..words];
        if let Some(last) = bitmap.last_mut() {
            *last = 0;
        }
        let answers: &mut [u8] = bytemuck::cast_slice_mut(bitmap);

        let mut ring = [Group::EMPTY; LEAD];
        for (index, group) in ring.iter_mut().take(groups).enumerate() {
            group.locate(simd, &batch.kernel, batch.digests, index * GROUP);
            if beyond_cache {
                group.prefetch(&batch.kernel);
            }
        }
        if beyond_cache {
            batch.prefetch_from(groups * GROUP);
        }
        let prefetching = if beyond_cache { (groups + lag).saturating_sub(LEAD) } else { 0 };
        for index in 0..groups {
            if index < prefetching {
                ring[(index + LEAD - lag) % LEAD].prefetch(&batch.kernel);
            }
            let group = &mut ring[index % LEAD];
            let byte = batch.kernel.apply_group(simd, group);
            if K::ANSWERS {
                answers[index] = byte;
            }
            if index + LEAD < groups {
                batch.digests.prefetch(index * GROUP + KEYS_AHEAD);
                group.locate(simd, &batch.kernel, batch.digests, (index + LEAD) * GROUP);
            }
        }
        let tail = batch.apply_tail(simd);
        if let Some(byte) = answers.get_mut(groups) {
            *byte = tail;
        }
        bitmap.iter_mut().for_each(|word| *word = u64::from_le(*word));
    }
}
