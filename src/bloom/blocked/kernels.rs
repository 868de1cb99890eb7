//! Setting and testing bits in plain memory. The slab functions are not generic, so the kernels are
//! compiled once, here, and not in each user's crate.

use crate::bloom::section::{self, Action, Section};
use crate::config::Config;
use crate::key::Digests;
use crate::simd::{GROUP, Line, Simd, Task};
use crate::sizing::Shape;

#[inline(always)]
pub(crate) fn probe_one(config: &Config, shape: Shape, blocks: &[Line], digest: u64) -> bool {
    #[inline(always)]
    fn probe(config: &Config, section: Section, blocks: &[Line], digest: u64) -> bool {
        let [block, positions] = section.locate_eight(digest);
        config.engine.has_eight(&blocks[block as usize], positions)
    }
    // Out of line, which keeps a caller's loop small enough for the compiler to specialise. It is
    // apart from the loops over sections too, whose upkeep costs as much as a key does.
    #[inline(never)]
    fn few_lanes(config: &Config, shape: Shape, blocks: &[Line], digest: u64) -> bool {
        let Some(section) = Section::few_lanes(config, shape) else {
            return any_shape(config, shape, blocks, digest);
        };
        let [block, pattern] = section.locate(digest);
        config.engine.has_all(&blocks[block as usize], pattern)
    }
    #[inline(never)]
    fn any_shape(config: &Config, shape: Shape, blocks: &[Line], digest: u64) -> bool {
        if shape.uses_every_lane() {
            return Section::all(config, shape)
                .all(|section| probe(config, section, blocks, digest));
        }
        config.engine.run(OneKey::<_, true> { config, shape, action: Test(blocks), digest })
    }
    match Section::only(config, shape) {
        Some(section) => probe(config, section, blocks, digest),
        None => few_lanes(config, shape, blocks, digest),
    }
}

#[inline(always)]
pub(crate) fn insert_one(config: &Config, shape: Shape, blocks: &mut [Line], digest: u64) -> bool {
    #[inline(always)]
    fn insert(config: &Config, section: Section, blocks: &mut [Line], digest: u64) -> bool {
        let [block, positions] = section.locate_eight(digest);
        config.engine.set_eight(&mut blocks[block as usize], positions)
    }
    #[inline(never)]
    fn few_lanes(config: &Config, shape: Shape, blocks: &mut [Line], digest: u64) -> bool {
        let Some(section) = Section::few_lanes(config, shape) else {
            return any_shape(config, shape, blocks, digest);
        };
        let [block, pattern] = section.locate(digest);
        config.engine.set_all(&mut blocks[block as usize], pattern)
    }
    #[inline(never)]
    fn any_shape(config: &Config, shape: Shape, blocks: &mut [Line], digest: u64) -> bool {
        if shape.uses_every_lane() {
            return Section::all(config, shape)
                .fold(false, |was_new, section| was_new | insert(config, section, blocks, digest));
        }
        config.engine.run(OneKey::<_, false> { config, shape, action: Set::<true>(blocks), digest })
    }
    match Section::only(config, shape) {
        Some(section) => insert(config, section, blocks, digest),
        None => few_lanes(config, shape, blocks, digest),
    }
}

/// One key in every section, under one dispatch. With `EVERY` it stops at the first no; otherwise
/// any yes will do.
struct OneKey<'a, A, const EVERY: bool> {
    config: &'a Config,
    shape: Shape,
    action: A,
    digest: u64,
}

impl<A: Action, const EVERY: bool> Task for OneKey<'_, A, EVERY> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> bool {
        let mut any = false;
        for index in 0..self.shape.sections() {
            let [block, pattern] = Section::new(self.config, self.shape, index).locate(self.digest);
            let answer = self.action.apply(simd, block as usize, pattern);
            if EVERY && (!answer | (index + 1 == self.shape.sections())) {
                return answer;
            }
            any |= answer;
        }
        any
    }
}

pub(crate) fn probe_slab(
    config: &Config,
    shape: Shape,
    blocks: &[Line],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    section::in_every(
        config,
        shape,
        slab,
        words,
        #[inline(always)]
        move |section, slab, words| section.run(config.engine, Test(blocks), slab, words),
    );
}

pub(crate) fn insert_slab(config: &Config, shape: Shape, blocks: &mut [Line], slab: Digests<'_>) {
    #[inline(never)]
    fn any_shape(config: &Config, shape: Shape, blocks: &mut [Line], slab: Digests<'_>) {
        for section in Section::all(config, shape) {
            section.run(config.engine, Set::<false>(blocks), slab, &mut []);
        }
    }
    match Section::only(config, shape) {
        Some(section) => section.run(config.engine, Set::<false>(blocks), slab, &mut []),
        None => any_shape(config, shape, blocks, slab),
    }
}

pub(crate) fn test_and_insert_slab(
    config: &Config,
    shape: Shape,
    blocks: &mut [Line],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    section::in_any(config, shape, words, |section, words| {
        section.run(config.engine, Set::<true>(blocks), slab, words);
    });
}

struct Test<'a>(&'a [Line]);

impl Action for Test<'_> {
    const REPEATABLE: bool = true;
    type Block = Line;

    #[inline(always)]
    fn blocks(&self) -> &[Line] {
        self.0
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, block: usize, pattern: u64) -> bool {
        simd.has_all(&self.0[block], pattern)
    }

    #[inline(always)]
    fn apply_group<S: Simd>(
        &mut self,
        simd: S,
        blocks: &[u64; GROUP],
        patterns: &[u64; GROUP],
    ) -> Option<u8> {
        Some(simd.has_all_group(self.0, blocks, patterns))
    }
}

/// Sets bits and, with `REPORT`, answers whether the key was new.
pub(super) struct Set<'a, const REPORT: bool>(pub(super) &'a mut [Line]);

impl<const REPORT: bool> Action for Set<'_, REPORT> {
    const ANSWERS: bool = REPORT;
    const REPEATABLE: bool = !REPORT;
    type Block = Line;

    #[inline(always)]
    fn blocks(&self) -> &[Line] {
        self.0
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, block: usize, pattern: u64) -> bool {
        simd.set_all(&mut self.0[block], pattern)
    }
}
