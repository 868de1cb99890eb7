//! Setting and testing the format's bits. The slab functions are not generic, so the kernels are
//! compiled once, here.

use super::value::Form;
use crate::batch::{self, Group, Kernel, WORD_BITS};
use crate::key::Digests;
use crate::simd::cache::Level;
use crate::simd::split_block::Block;
use crate::simd::{Engine, Simd, Word};

/// A value's block, and its hash.
#[inline(always)]
fn locate<W: Word>(form: Form, blocks: &[Block], word: W) -> [W; 2] {
    let hash = form.hash(word);
    [hash.shift_right(32).times_low_halves(hash.splat(blocks.len() as u64)).shift_right(32), hash]
}

/// Whether exactly these bits of a value may have been inserted.
#[inline(always)]
fn has_word(engine: Engine, form: Form, blocks: &[Block], word: u64) -> bool {
    let [block, hash] = locate(form, blocks, word);
    engine.block_has(&blocks[block as usize], hash as u32)
}

/// Writers hash a float's bits as they are. So a zero is looked for under both signs, and a NaN,
/// which has millions of spellings, may always be there.
#[inline(always)]
pub(super) fn probe_one(engine: Engine, form: Form, blocks: &[Block], word: u64) -> bool {
    has_word(engine, form, blocks, word)
        || form.sign_and_infinity().is_some_and(|(sign, infinity)| match word & !sign {
            0 => has_word(engine, form, blocks, word ^ sign),
            magnitude => magnitude > infinity,
        })
}

#[inline(always)]
pub(super) fn insert_one(engine: Engine, form: Form, blocks: &mut [Block], word: u64) -> bool {
    let [block, hash] = locate(form, blocks, word);
    engine.block_test_and_set(&mut blocks[block as usize], hash as u32)
}

pub(super) fn probe_slab(
    engine: Engine,
    form: Form,
    blocks: &[Block],
    slab: Digests<'_>,
    words: &mut [u64],
) {
    batch::run(engine, Test { form, blocks }, slab, words);
    if let Some((sign, infinity)) = form.sign_and_infinity() {
        // Taking 1 from a magnitude sends zero to the top, beside the NaNs.
        let zero = u64::from(probe_one(engine, form, blocks, 0));
        let also_passes = move |bits: u64| (bits & !sign).wrapping_sub(zero) > infinity - zero;
        engine.vectorize(
            #[inline(always)]
            || match slab {
                Digests::U32(floats) => mark(floats, words, |bits| also_passes(bits.into())),
                Digests::U64(floats) => mark(floats, words, also_passes),
                _ => unreachable!("floats travel as unsigned bits"),
            },
        );
    }
}

/// Sets the bit of each value that is `chosen`.
#[inline(always)]
fn mark<T: Copy>(values: &[T], words: &mut [u64], chosen: impl Fn(T) -> bool) {
    for (values, word) in values.chunks(WORD_BITS).zip(words) {
        for (bit, &value) in values.iter().enumerate() {
            *word |= u64::from(chosen(value)) << bit;
        }
    }
}

pub(super) fn insert_slab(engine: Engine, form: Form, blocks: &mut [Block], slab: Digests<'_>) {
    batch::run(engine, Set { form, blocks }, slab, &mut []);
}

// The form is a field and not a type: its branch is predicted, and the kernels stay two.
struct Test<'a> {
    form: Form,
    blocks: &'a [Block],
}

impl Kernel<2> for Test<'_> {
    const REPEATABLE: bool = true;

    #[inline(always)]
    fn footprint(&self) -> usize {
        size_of_val(self.blocks)
    }

    #[inline(always)]
    fn locate<W: Word>(&self, word: W) -> [W; 2] {
        locate(self.form, self.blocks, word)
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, [block, _]: [u64; 2]) {
        level.prefetch(self.blocks, block as usize);
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, [block, hash]: [u64; 2]) -> bool {
        simd.block_has(&self.blocks[block as usize], hash as u32)
    }

    #[inline(always)]
    fn apply_group<S: Simd>(&mut self, simd: S, group: &Group<2>) -> u8 {
        simd.block_has_group(self.blocks, &group.fields[0], &group.fields[1])
    }
}

struct Set<'a> {
    form: Form,
    blocks: &'a mut [Block],
}

impl Kernel<2> for Set<'_> {
    const ANSWERS: bool = false;
    const REPEATABLE: bool = true;

    #[inline(always)]
    fn footprint(&self) -> usize {
        size_of_val(self.blocks)
    }

    #[inline(always)]
    fn locate<W: Word>(&self, word: W) -> [W; 2] {
        locate(self.form, self.blocks, word)
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, [block, _]: [u64; 2]) {
        level.prefetch(self.blocks, block as usize);
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, [block, hash]: [u64; 2]) -> bool {
        simd.block_set(&mut self.blocks[block as usize], hash as u32);
        false
    }
}
