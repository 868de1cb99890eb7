//! The one pipeline: hash, prefetch, apply.
//!
//! Keys move in groups of eight. A group is *located* with vector arithmetic some way ahead of being
//! *applied*, and waits in a small ring between the two. Both stages share one loop, so hashing
//! fills the time that probing spends on loads, and prefetches never drain until the batch ends.

use super::WORD_BITS;
use crate::key::Digests;
use crate::simd::{Engine, GROUP, Simd, Task, Word, cache};

/// One operation on one filter: where a digest lives, and what to do there.
///
/// A key's *spot* is `N` numbers whose meaning the kernel chooses, such as a line and a bit
/// pattern. Keys are applied strictly in order. Every method must be `#[inline(always)]`.
pub(crate) trait Kernel<const N: usize>: Sized {
    /// Whether answers are wanted. If not, the pipeline ignores its bitmap.
    const ANSWERS: bool = true;

    /// The bytes that keys are spread over. The pipeline prefetches if they outgrow the cache.
    fn footprint(&self) -> usize;

    /// The spots of one digest or of a vector of them. It must not depend on earlier keys.
    fn locate<W: Word>(&self, digest: W) -> [W; N];

    /// Prefetches what `apply` will touch.
    fn prefetch(&self, spot: [u64; N]);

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

    /// Locates group number `index` of the batch.
    #[inline(always)]
    fn locate<S: Simd>(&mut self, simd: S, kernel: &impl Kernel<N>, of: Digests<'_>, index: usize) {
        for part in 0..GROUP / S::Word::WIDTH {
            let key = part * S::Word::WIDTH;
            let digest = match of {
                Digests::U64(all) => simd.load(&all.as_chunks::<GROUP>().0[index][key..]),
                Digests::U32(all) => simd.load_u32(&all.as_chunks::<GROUP>().0[index][key..]),
                Digests::I32(all) => simd.load_i32(&all.as_chunks::<GROUP>().0[index][key..]),
            };
            for (field, word) in self.fields.iter_mut().zip(kernel.locate(digest)) {
                word.store(&mut field[key..]);
            }
        }
    }

    #[inline(always)]
    fn prefetch(&self, kernel: &impl Kernel<N>) {
        for key in 0..GROUP {
            kernel.prefetch(self.spot(key));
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
    let pipeline = Pipeline { kernel, digests, bitmap };
    if digests.len() <= WORD_BITS {
        engine.run(Burst(pipeline));
    } else {
        engine.run(Stream(pipeline));
    }
}

struct Pipeline<'a, K, const N: usize> {
    kernel: K,
    digests: Digests<'a>,
    bitmap: &'a mut [u64],
}

impl<K: Kernel<N>, const N: usize> Pipeline<'_, K, N> {
    #[inline(always)]
    fn is_beyond_cache(&self) -> bool {
        self.kernel.footprint() > cache::l2_bytes()
    }

    /// The rows after the last whole group.
    #[inline(always)]
    fn tail(&self) -> core::ops::Range<usize> {
        self.digests.len() / GROUP * GROUP..self.digests.len()
    }

    #[inline(always)]
    fn prefetch_tail(&self) {
        for row in self.tail() {
            self.kernel.prefetch(self.kernel.locate(self.digests.get(row)));
        }
    }

    /// Applies the tail, and writes the last word, of which `word` holds the earlier answers.
    #[inline(always)]
    fn finish<S: Simd>(mut self, simd: S, mut word: u64) {
        for row in self.tail() {
            let spot = self.kernel.locate(self.digests.get(row));
            word |= u64::from(self.kernel.apply(simd, spot)) << (row % WORD_BITS);
        }
        if K::ANSWERS && self.digests.len() > 0 {
            self.bitmap[(self.digests.len() - 1) / WORD_BITS] = word;
        }
    }
}

/// Up to one word of keys. Setting up the ring would cost more than it saves.
struct Burst<'a, K, const N: usize>(Pipeline<'a, K, N>);

impl<K: Kernel<N>, const N: usize> Task for Burst<'_, K, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut pipeline = self.0;
        let groups = pipeline.digests.len() / GROUP;
        let mut group = Group::EMPTY;
        if pipeline.is_beyond_cache() {
            for index in 0..groups {
                group.locate(simd, &pipeline.kernel, pipeline.digests, index);
                group.prefetch(&pipeline.kernel);
            }
            pipeline.prefetch_tail();
        }
        let mut word = 0;
        for index in 0..groups {
            group.locate(simd, &pipeline.kernel, pipeline.digests, index);
            word |= u64::from(pipeline.kernel.apply_group(simd, &group)) << (index * GROUP);
        }
        pipeline.finish(simd, word);
    }
}

/// More than one word of keys.
struct Stream<'a, K, const N: usize>(Pipeline<'a, K, N>);

/// Groups between locating and applying: 64 keys, which covers the latency of memory.
const LEAD: usize = WORD_BITS / GROUP;

impl<K: Kernel<N>, const N: usize> Task for Stream<'_, K, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut pipeline = self.0;
        let groups = pipeline.digests.len() / GROUP;
        let beyond_cache = pipeline.is_beyond_cache();
        let mut ring = [Group::EMPTY; LEAD];
        for (index, group) in ring.iter_mut().enumerate() {
            group.locate(simd, &pipeline.kernel, pipeline.digests, index);
            if beyond_cache {
                group.prefetch(&pipeline.kernel);
            }
        }
        if beyond_cache {
            pipeline.prefetch_tail();
        }
        let mut word = 0;
        for index in 0..groups {
            let group = &mut ring[index % LEAD];
            let answers = pipeline.kernel.apply_group(simd, group);
            if K::ANSWERS {
                word = word >> GROUP | u64::from(answers) << (WORD_BITS - GROUP);
                pipeline.bitmap[index / LEAD] = word;
            }
            if index + LEAD < groups {
                group.locate(simd, &pipeline.kernel, pipeline.digests, index + LEAD);
                if beyond_cache {
                    group.prefetch(&pipeline.kernel);
                }
            }
        }
        // The answers entered from the top, so a word that is not full must come down.
        let missing = pipeline.digests.len().next_multiple_of(WORD_BITS) - groups * GROUP;
        pipeline.finish(simd, word.unbounded_shr(missing as u32));
    }
}
