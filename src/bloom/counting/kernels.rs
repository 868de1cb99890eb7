//! Counting up, counting down and testing.

use crate::batch::{self, Kernel};
use crate::bloom::section::{self, Action, Section};
use crate::config::Config;
use crate::key::Digests;
use crate::simd::cache::Level;
use crate::simd::{GROUP, Line, Simd, Slots, Task, Word, lanes_of};
use crate::sizing::Shape;

/// All of a counting filter but its blocks. Its slab methods are not generic, so the kernels are
/// compiled once, here.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) config: Config,
    pub(super) shape: Shape,
    pub(super) slots: Slots,
}

impl Layout {
    #[inline(always)]
    fn sections(&self) -> impl Iterator<Item = Section> {
        Section::all(&self.config, self.shape)
    }

    /// The key's block and pattern, if the filter has the usual shape.
    #[inline(always)]
    fn only_spot(&self, digest: u64) -> Option<(usize, u64)> {
        let [block, pattern] = Section::only(&self.config, self.shape)?.locate(digest);
        Some((block as usize, pattern))
    }

    #[inline(always)]
    pub(super) fn probe_one(&self, blocks: &[Line], digest: u64) -> bool {
        match self.only_spot(digest) {
            Some((at, pattern)) => {
                self.config.engine.all_counted(&self.slots, &blocks[at], pattern)
            }
            None => self.probe_any_shape(blocks, digest),
        }
    }

    #[inline(always)]
    pub(super) fn insert_one(&self, blocks: &mut [Line], digest: u64) -> bool {
        match self.only_spot(digest) {
            Some((at, pattern)) => {
                self.config.engine.add_count(&self.slots, &mut blocks[at], pattern)
            }
            None => !self.step_any_shape(blocks, digest, true),
        }
    }

    #[inline(always)]
    pub(super) fn remove_one(&self, blocks: &mut [Line], digest: u64) -> bool {
        match self.only_spot(digest) {
            Some((at, pattern)) => {
                self.config.engine.take_count(&self.slots, &mut blocks[at], pattern)
            }
            None => self.step_any_shape(blocks, digest, false),
        }
    }

    #[inline(never)]
    fn probe_any_shape(&self, blocks: &[Line], digest: u64) -> bool {
        struct Test<'a>(&'a Layout, &'a [Line], u64);
        impl Task for Test<'_> {
            type Output = bool;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> bool {
                self.0.all_counted_from(0, simd, self.1, self.2)
            }
        }
        self.config.engine.run(Test(self, blocks, digest))
    }

    /// Inserts (`up`) or removes a key, and tells whether it tested present before.
    #[inline(never)]
    fn step_any_shape(&self, blocks: &mut [Line], digest: u64, up: bool) -> bool {
        struct Step<'a>(&'a Layout, &'a mut [Line], u64, bool);
        impl Task for Step<'_> {
            type Output = bool;
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) -> bool {
                let Self(layout, blocks, digest, up) = self;
                if !up {
                    return layout.remove_from(0, simd, blocks, digest);
                }
                let mut present = true;
                for section in layout.sections() {
                    let [block, pattern] = section.locate(digest);
                    present &=
                        layout.slots.step::<S, true>(simd, &mut blocks[block as usize], pattern);
                }
                present
            }
        }
        self.config.engine.run(Step(self, blocks, digest, up))
    }

    /// Whether the key tests present in the sections from `first` on.
    #[inline(always)]
    fn all_counted_from<S: Simd>(&self, first: u32, simd: S, blocks: &[Line], digest: u64) -> bool {
        for index in first..self.shape.sections() {
            let [block, pattern] = Section::new(&self.config, self.shape, index).locate(digest);
            if !self.slots.all_counted(simd, &blocks[block as usize], pattern) {
                return false;
            }
        }
        true
    }

    /// Removes the key from the sections from `first` on, if it tests present in all of them.
    #[inline(always)]
    fn remove_from<S: Simd>(&self, first: u32, simd: S, blocks: &mut [Line], digest: u64) -> bool {
        let present = self.all_counted_from(first, simd, blocks, digest);
        if present {
            for index in first..self.shape.sections() {
                let [block, pattern] = Section::new(&self.config, self.shape, index).locate(digest);
                self.slots.count_down(simd, &mut blocks[block as usize], pattern);
            }
        }
        present
    }

    /// The least of the key's counters.
    pub(super) fn least_counter(&self, blocks: &[Line], digest: u64) -> u8 {
        let mut least = self.slots.full();
        for section in self.sections() {
            let [block, pattern] = section.locate(digest);
            let positions = self.slots.align(pattern).to_le_bytes();
            for (lane, position) in lanes_of(&blocks[block as usize]).into_iter().zip(positions) {
                let counter = lane.checked_shr(position.into()).unwrap_or(u64::MAX);
                least = least.min(counter as u8 & self.slots.full());
            }
        }
        least
    }

    pub(super) fn probe_slab(&self, blocks: &[Line], slab: Digests<'_>, words: &mut [u64]) {
        section::in_every(&self.config, self.shape, slab, words, |section, slab, words| {
            section.run(self.config.engine, Test(self.slots, blocks), slab, words);
        });
    }

    pub(super) fn insert_slab(&self, blocks: &mut [Line], slab: Digests<'_>) {
        for section in self.sections() {
            section.run(
                self.config.engine,
                Count::<true, false>(self.slots, blocks),
                slab,
                &mut [],
            );
        }
    }

    pub(super) fn test_and_insert_slab(
        &self,
        blocks: &mut [Line],
        slab: Digests<'_>,
        words: &mut [u64],
    ) {
        section::in_any(&self.config, self.shape, words, |section, words| {
            section.run(self.config.engine, Count::<true, true>(self.slots, blocks), slab, words);
        });
    }

    pub(super) fn remove_slab(&self, blocks: &mut [Line], slab: Digests<'_>, words: &mut [u64]) {
        let (engine, section) =
            (self.config.engine, |index| Section::new(&self.config, self.shape, index));
        if self.shape.sections() == 1 {
            section(0).run(engine, Count::<false, true>(self.slots, blocks), slab, words);
        } else {
            let kernel = TakeAcross { layout: self, sections: [section(0), section(1)], blocks };
            batch::run(engine, kernel, slab, words);
        }
    }
}

struct Test<'a>(Slots, &'a [Line]);

impl Action for Test<'_> {
    const REPEATABLE: bool = true;
    type Block = Line;

    #[inline(always)]
    fn blocks(&self) -> &[Line] {
        self.1
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, block: usize, pattern: u64) -> bool {
        self.0.all_counted(simd, &self.1[block], pattern)
    }

    #[inline(always)]
    fn apply_group<S: Simd>(
        &mut self,
        simd: S,
        blocks: &[u64; GROUP],
        patterns: &[u64; GROUP],
    ) -> Option<u8> {
        self.0.all_counted_group(simd, self.1, blocks, patterns)
    }
}

/// Counts up, or down if the key tests present. With `REPORT` it answers whether an insert was new,
/// or whether a removal took place.
struct Count<'a, const UP: bool, const REPORT: bool>(Slots, &'a mut [Line]);

impl<const UP: bool, const REPORT: bool> Action for Count<'_, UP, REPORT> {
    const ANSWERS: bool = REPORT;
    type Block = Line;

    #[inline(always)]
    fn blocks(&self) -> &[Line] {
        self.1
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, block: usize, pattern: u64) -> bool {
        self.0.step::<S, UP>(simd, &mut self.1[block], pattern) != UP
    }
}

/// Removal from several sections. A key leaves all of them or none, so they cannot be passed one
/// after another. Vectors locate the first two, which is all there are down to a rate of 2e-5.
struct TakeAcross<'a> {
    layout: &'a Layout,
    sections: [Section; 2],
    blocks: &'a mut [Line],
}

impl Kernel<5> for TakeAcross<'_> {
    #[inline(always)]
    fn footprint(&self) -> usize {
        size_of_val(self.blocks)
    }

    #[inline(always)]
    fn locate<W: Word>(&self, digest: W) -> [W; 5] {
        let [first, first_pattern] = self.sections[0].locate(digest);
        let [second, second_pattern] = self.sections[1].locate(digest);
        [first, first_pattern, second, second_pattern, digest]
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, [first, _, second, _, digest]: [u64; 5]) {
        level.prefetch(self.blocks, first as usize);
        level.prefetch(self.blocks, second as usize);
        for index in 2..self.layout.shape.sections() {
            let section = Section::new(&self.layout.config, self.layout.shape, index);
            level.prefetch(self.blocks, section.locate(digest)[0] as usize);
        }
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, spot: [u64; 5]) -> bool {
        let [first, first_pattern, second, second_pattern, digest] = spot;
        let (slots, first, second) = (self.layout.slots, first as usize, second as usize);
        let present = slots.all_counted(simd, &self.blocks[first], first_pattern)
            && slots.all_counted(simd, &self.blocks[second], second_pattern)
            && self.layout.remove_from(2, simd, self.blocks, digest);
        if present {
            slots.count_down(simd, &mut self.blocks[first], first_pattern);
            slots.count_down(simd, &mut self.blocks[second], second_pattern);
        }
        present
    }
}
