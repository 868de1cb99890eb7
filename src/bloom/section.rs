//! Where a key's bits lie in a blocked filter. `docs/spec.md` says the same in words.

use core::ops::Range;

use crate::batch::{self, Group, Kernel, answers};
use crate::config::Config;
use crate::key::{Digests, mix, remix};
use crate::simd::cache::Level;
use crate::simd::{Engine, GROUP, LANES, LINE_BYTES, POSITION_BITS, Simd, UNUSED_LANES, Word};
use crate::sizing::Shape;

/// One section of a filter (see [`Shape`]), in which each key has one block.
///
/// Sections share nothing, so a batch passes through them one after another and still leaves the
/// bits and answers that single calls would.
#[derive(Clone, Copy)]
pub(crate) struct Section {
    salt: u64,
    first_block: u64,
    blocks: u32,
    /// 64 in the bytes of the lanes that a key leaves out, if its run of lanes starts at lane 0.
    unused_lanes: u64,
    /// Of the whole filter.
    footprint: usize,
}

impl Section {
    #[inline(always)]
    pub(crate) fn new(config: &Config, shape: Shape, index: u32) -> Self {
        let unused_lanes = match shape.uses_every_lane() {
            true => 0,
            false => UNUSED_LANES.unbounded_shl(8 * shape.lanes_in(index)),
        };
        Self {
            salt: config.hasher.salt(index as usize),
            first_block: u64::from(index) * u64::from(shape.section_blocks),
            blocks: shape.section_blocks,
            unused_lanes,
            footprint: shape.blocks() as usize * LINE_BYTES,
        }
    }

    #[inline(always)]
    pub(crate) fn all(config: &Config, shape: Shape) -> impl Iterator<Item = Self> {
        (0..shape.sections()).map(move |index| Self::new(config, shape, index))
    }

    /// The section of a filter that has only one, with every lane in use: the usual shape.
    #[inline(always)]
    pub(crate) fn only(config: &Config, shape: Shape) -> Option<Self> {
        if shape.k as usize != LANES {
            less_usual();
            return None;
        }
        Some(Self::new(config, shape, 0))
    }

    /// The section of a filter that has only one, where keys leave lanes out: the shape for high rates.
    #[inline(always)]
    pub(crate) fn few_lanes(config: &Config, shape: Shape) -> Option<Self> {
        (1..LANES as u32).contains(&shape.k).then(|| Self::new(config, shape, 0))
    }

    /// The section's blocks among the filter's.
    pub(crate) fn blocks(self) -> Range<usize> {
        self.first_block as usize..self.first_block as usize + self.blocks as usize
    }

    /// The section, counting blocks from its own number `first`, for keys that fall there or later.
    /// If they all fall within `cached` blocks that are in the cache, the pipeline need not prefetch.
    pub(crate) fn part(self, first: usize, cached: Option<usize>) -> Self {
        let footprint = cached.map_or(self.footprint, |blocks| blocks * LINE_BYTES);
        Self { first_block: (first as u64).wrapping_neg(), footprint, ..self }
    }

    /// The key's block among the filter's, and its [pattern](crate::simd::bits_of) there.
    ///
    /// The pattern does not depend on the number of blocks, which is what lets a filter be folded.
    #[inline(always)]
    pub(crate) fn locate<W: Word>(&self, digest: W) -> [W; 2] {
        let hash = mix(digest, self.salt);
        let [block, positions] = self.place(hash);
        let mut pattern = positions.and(hash.splat(POSITION_BITS));
        if self.unused_lanes != 0 {
            less_usual();
            let first_lane_bit = hash.shift_right(26).and(hash.splat(0x38));
            pattern = pattern.or(hash.splat(self.unused_lanes).rotate_left_by(first_lane_bit));
        }
        [block, pattern]
    }

    /// [`locate`](Self::locate) where every lane is used, leaving noise above each position.
    #[inline(always)]
    pub(crate) fn locate_eight(&self, digest: u64) -> [u64; 2] {
        self.place(mix(digest, self.salt))
    }

    #[inline(always)]
    fn place<W: Word>(&self, hash: W) -> [W; 2] {
        [hash.scale(self.blocks).plus(hash.splat(self.first_block)), remix(hash)]
    }

    /// Runs a slab through the pipeline, doing `action` to each key's block.
    #[inline(always)]
    pub(crate) fn run(
        self,
        engine: Engine,
        action: impl Action,
        slab: Digests<'_>,
        words: &mut [u64],
    ) {
        batch::run(engine, InSection { section: self, action }, slab, words);
    }
}

/// Keeps a branch off the straight path.
#[cold]
#[inline(always)]
fn less_usual() {}

/// Leaves in `words` the keys for which `pass` answers yes in every section.
#[inline(always)]
pub(crate) fn in_every(
    config: &Config,
    shape: Shape,
    slab: Digests<'_>,
    words: &mut [u64],
    mut pass: impl FnMut(Section, Digests<'_>, &mut [u64]),
) {
    #[inline(never)]
    fn any_shape(
        config: &Config,
        shape: Shape,
        slab: Digests<'_>,
        words: &mut [u64],
        mut pass: impl FnMut(Section, Digests<'_>, &mut [u64]),
    ) {
        pass(Section::new(config, shape, 0), slab, words);
        for section in Section::all(config, shape).skip(1) {
            answers::narrow(config.engine, slab, words, |slab, words| pass(section, slab, words));
        }
    }
    match Section::only(config, shape) {
        Some(section) => pass(section, slab, words),
        None => any_shape(config, shape, slab, words, pass),
    }
}

/// Leaves in `words` the keys for which `pass` answers yes in any section. It sees every key in each.
#[inline(always)]
pub(crate) fn in_any(
    config: &Config,
    shape: Shape,
    words: &mut [u64],
    mut pass: impl FnMut(Section, &mut [u64]),
) {
    pass(Section::new(config, shape, 0), words);
    let mut scratch = answers::SlabWords::new();
    for section in Section::all(config, shape).skip(1) {
        let more = scratch.zeroed(words.len());
        pass(section, more);
        words.iter_mut().zip(more).for_each(|(word, more)| *word |= *more);
    }
}

/// The part of a [`Kernel`] that is left once a section has located the key. Every method must be
/// `#[inline(always)]`.
pub(crate) trait Action {
    /// As [`Kernel::ANSWERS`].
    const ANSWERS: bool = true;

    /// As [`Kernel::REPEATABLE`].
    const REPEATABLE: bool = false;

    /// One cache line.
    type Block;

    /// All the filter's blocks.
    fn blocks(&self) -> &[Self::Block];

    /// As [`Kernel::apply`].
    fn apply<S: Simd>(&mut self, simd: S, block: usize, pattern: u64) -> bool;

    /// As [`Kernel::apply_group`], where the action has a faster way than key by key.
    #[inline(always)]
    fn apply_group<S: Simd>(
        &mut self,
        _simd: S,
        _blocks: &[u64; GROUP],
        _patterns: &[u64; GROUP],
    ) -> Option<u8> {
        None
    }
}

struct InSection<A> {
    section: Section,
    action: A,
}

impl<A: Action> Kernel<2> for InSection<A> {
    const ANSWERS: bool = A::ANSWERS;
    const REPEATABLE: bool = A::REPEATABLE;

    #[inline(always)]
    fn footprint(&self) -> usize {
        self.section.footprint
    }

    #[inline(always)]
    fn locate<W: Word>(&self, digest: W) -> [W; 2] {
        self.section.locate(digest)
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, [block, _]: [u64; 2]) {
        let blocks = self.action.blocks();
        level.prefetch(blocks, block as usize);
        // A view may start anywhere, and then each block ends in the line where the next begins.
        if align_of::<A::Block>() == 1 && !blocks.as_ptr().addr().is_multiple_of(LINE_BYTES) {
            less_usual();
            level.prefetch(blocks, block as usize + 1);
        }
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, [block, pattern]: [u64; 2]) -> bool {
        self.action.apply(simd, block as usize, pattern)
    }

    #[inline(always)]
    fn apply_group<S: Simd>(&mut self, simd: S, group: &Group<2>) -> u8 {
        match self.action.apply_group(simd, &group.fields[0], &group.fields[1]) {
            Some(answers) => answers,
            None => group.apply_each(simd, self),
        }
    }
}
