//! Reading and marking generations.
//!
//! Bit `a` of a slot belongs to the generation of age `a`. A key's *ages* are the bits that all of
//! its slots have: the generations whose Bloom filters hold it.

use crate::batch::clear_spare_bits;
use crate::bloom::section::{Action, Section};
use crate::config::Config;
use crate::key::Digests;
use crate::simd::{GROUP, Line, Simd, Slots, Task, nonzero_bytes};
use crate::sizing::Shape;

/// All of a window filter but its blocks and its count. Its slab methods are not generic, so the kernels
/// are compiled once, here.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) config: Config,
    pub(super) shape: Shape,
    pub(super) slots: Slots,
}

impl Layout {
    #[inline(always)]
    pub(super) fn ages_of(&self, blocks: &[Line], digest: u64) -> u8 {
        match Section::only(&self.config, self.shape) {
            Some(section) => self.ages_in(section, blocks, digest),
            None => self.ages_in_any_shape(blocks, digest),
        }
    }

    /// Adds a key to the newest generation, and gives the ages that it had.
    #[inline(always)]
    pub(super) fn mark_one(&self, blocks: &mut [Line], digest: u64) -> u8 {
        let Some(section) = Section::only(&self.config, self.shape) else {
            return self.mark_in_any_shape(blocks, digest);
        };
        let (ages, [block, pattern]) =
            (self.ages_in(section, blocks, digest), section.locate(digest));
        self.config.engine.set_eight(&mut blocks[block as usize], self.slots.align(pattern));
        ages
    }

    #[inline(always)]
    fn ages_in(&self, section: Section, blocks: &[Line], digest: u64) -> u8 {
        let [block, pattern] = section.locate(digest);
        self.config.engine.common_bits(&self.slots, &blocks[block as usize], pattern)
    }

    #[inline(never)]
    fn ages_in_any_shape(&self, blocks: &[Line], digest: u64) -> u8 {
        let sections = Section::all(&self.config, self.shape);
        sections.fold(u8::MAX, |ages, section| ages & self.ages_in(section, blocks, digest))
    }

    #[inline(never)]
    fn mark_in_any_shape(&self, blocks: &mut [Line], digest: u64) -> u8 {
        struct Mark<'a>(&'a Layout, &'a mut [Line], u64);
        impl Task for Mark<'_> {
            type Output = u8;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> u8 {
                let (Self(Layout { config, shape, slots }, mut blocks, digest), mut ages) =
                    (self, u8::MAX);
                for section in Section::all(config, *shape) {
                    let [block, pattern] = section.locate(digest);
                    let line = blocks.visit(simd, block as usize, slots.align(pattern));
                    ages &= slots.common_bits(simd, &line, pattern);
                }
                ages
            }
        }
        self.config.engine.run(Mark(self, blocks, digest))
    }

    /// Clears from each key's byte in `ages` the ages that the key lacks.
    pub(super) fn read_slab(&self, blocks: &[Line], slab: Digests<'_>, ages: &mut [u8]) {
        for section in Section::all(&self.config, self.shape) {
            section.run(
                self.config.engine,
                Ages { slots: self.slots, blocks, ages },
                slab,
                &mut [],
            );
        }
    }

    /// [`read_slab`](Self::read_slab), which then adds each key to the newest generation.
    pub(super) fn mark_slab(&self, blocks: &mut [Line], slab: Digests<'_>, ages: &mut [u8]) {
        for section in Section::all(&self.config, self.shape) {
            let action = Ages { slots: self.slots, blocks: &mut *blocks, ages };
            section.run(self.config.engine, action, slab, &mut []);
        }
    }

    /// Makes each generation one older, which drops the oldest and leaves the newest empty.
    pub(super) fn rotate(&self, blocks: &mut [Line]) {
        let kept = !self.slots.highest();
        self.config.engine.update_lanes(blocks, move |lane| (lane & kept) << 1);
    }

    /// Sets the bit of each key that has any age if `found`, or else of each that has none.
    /// `ages` has a byte for each key, and any others up to a whole word of keys.
    pub(super) fn answer(&self, ages: &[u64], keys: usize, found: bool, words: &mut [u64]) {
        let flip = if found { 0 } else { u64::MAX };
        for (word, ages) in words.iter_mut().zip(ages.as_chunks::<GROUP>().0) {
            *word = u64::from_le_bytes(ages.map(|ages| nonzero_bytes(u64::from_le(ages)))) ^ flip;
        }
        clear_spare_bits(words, keys);
    }
}

/// Blocks that are only read, or that also mark each key that passes.
trait Blocks {
    fn all(&self) -> &[Line];

    /// The block as it was before the key was marked in it.
    fn visit<S: Simd>(&mut self, simd: S, block: usize, aligned_pattern: u64) -> Line;
}

impl Blocks for &[Line] {
    #[inline(always)]
    fn all(&self) -> &[Line] {
        self
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, _: S, block: usize, _: u64) -> Line {
        self[block]
    }
}

impl Blocks for &mut [Line] {
    #[inline(always)]
    fn all(&self) -> &[Line] {
        self
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, block: usize, aligned_pattern: u64) -> Line {
        let before = self[block];
        simd.set_all(&mut self[block], aligned_pattern);
        before
    }
}

/// A key must be in one and the same generation of every section, so a bit of answer is too little
/// to carry from one section to the next. This action keeps a byte for each key instead.
struct Ages<'a, B> {
    slots: Slots,
    blocks: B,
    /// Of the keys still to come.
    ages: &'a mut [u8],
}

impl<'a, B> Ages<'a, B> {
    #[inline(always)]
    fn narrow<const N: usize>(&mut self, found: [u8; N]) {
        let (ages, later) = core::mem::take(&mut self.ages).split_at_mut(N);
        for key in 0..N {
            ages[key] &= found[key];
        }
        self.ages = later;
    }
}

impl<B: Blocks> Action for Ages<'_, B> {
    const ANSWERS: bool = false;
    type Block = Line;

    #[inline(always)]
    fn blocks(&self) -> &[Line] {
        self.blocks.all()
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, block: usize, pattern: u64) -> bool {
        let line = self.blocks.visit(simd, block, self.slots.align(pattern));
        self.narrow([self.slots.common_bits(simd, &line, pattern)]);
        false
    }

    #[inline(always)]
    fn apply_group<S: Simd>(
        &mut self,
        simd: S,
        blocks: &[u64; GROUP],
        patterns: &[u64; GROUP],
    ) -> Option<u8> {
        let slots = self.slots;
        let found = slots.common_bits_group(
            simd,
            patterns,
            #[inline(always)]
            |key| {
                let (block, pattern) = (blocks[key] as usize, slots.align(patterns[key]));
                simd.lanes(&self.blocks.visit(simd, block, pattern))
            },
        )?;
        self.narrow(found);
        Some(0)
    }
}
