//! How a layout's probe joins the batch pipeline.

use crate::batch::{self, Group, Kernel};
use crate::simd::cache::Level;
use crate::simd::{Engine, GROUP, Simd, Task, Word};
use crate::{Digests, key::mix};

/// Where a hash lives in a table, as `N` numbers, and whether it is there. Every method must be
/// `#[inline(always)]`.
pub(super) trait Lookup<const N: usize>: Copy {
    fn locate<W: Word>(&self, hash: W) -> [W; N];

    fn prefetch(&self, level: Level, table: &[u8], spot: [u64; N]);

    /// For a single probe: prefetches what [`holds`](Self::holds) would ask for only after a first load.
    #[inline(always)]
    fn prefetch_second_load(&self, _table: &[u8], _spot: [u64; N]) {}

    fn holds<S: Simd>(&self, simd: S, table: &[u8], spot: [u64; N]) -> bool;

    /// [`holds`](Self::holds) for a vector of keys, in the lowest bits, if the layout can do that.
    #[inline(always)]
    fn holds_each<W: Word>(&self, _table: &[u8], _spots: [W; N]) -> Option<u8> {
        None
    }
}

#[inline(always)]
pub(super) fn probe_slab<const N: usize>(
    engine: Engine,
    (layout, salt): (impl Lookup<N>, u64),
    table: &[u8],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    batch::run(engine, Probing { layout, salt, table }, slab, words);
}

/// Probes one hash, for a layout that needs the engine's instructions to do so quickly.
#[inline(always)]
pub(super) fn probe_one<L: Lookup<N>, const N: usize>(
    engine: Engine,
    layout: &L,
    table: &[u8],
    hash: u64,
) -> bool {
    struct One<'a, L, const N: usize>(&'a L, &'a [u8], u64);
    impl<L: Lookup<N>, const N: usize> Task for One<'_, L, N> {
        type Output = bool;
        #[inline(always)]
        fn run<S: Simd>(self, simd: S) -> bool {
            let Self(layout, table, hash) = self;
            let spot = layout.locate(hash);
            layout.prefetch_second_load(table, spot);
            layout.holds(simd, table, spot)
        }
    }
    engine.run(One(layout, table, hash))
}

struct Probing<'a, L> {
    layout: L,
    salt: u64,
    table: &'a [u8],
}

impl<L: Lookup<N>, const N: usize> Kernel<N> for Probing<'_, L> {
    const REPEATABLE: bool = true;

    #[inline(always)]
    fn footprint(&self) -> usize {
        self.table.len()
    }

    #[inline(always)]
    fn locate<W: Word>(&self, digest: W) -> [W; N] {
        self.layout.locate(mix(digest, self.salt))
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, spot: [u64; N]) {
        self.layout.prefetch(level, self.table, spot);
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, spot: [u64; N]) -> bool {
        self.layout.holds(simd, self.table, spot)
    }

    #[inline(always)]
    fn apply_group<S: Simd>(&mut self, simd: S, group: &Group<N>) -> u8 {
        let mut answers = 0;
        for part in 0..GROUP / S::Word::WIDTH {
            let key = part * S::Word::WIDTH;
            let mut spots = [simd.load(&[0; GROUP]); N];
            for (spot, field) in spots.iter_mut().zip(&group.fields) {
                *spot = simd.load(&field[key..]);
            }
            match self.layout.holds_each(self.table, spots) {
                Some(found) => answers |= found << key,
                None => return group.apply_each(simd, self),
            }
        }
        answers
    }
}
