//! Solving a ribbon filter's equations.
//!
//! *Banding* is Gaussian elimination as the equations come: each slot keeps one that starts there, and
//! a later one is reduced by it and moves on. *Back substitution* then sets the slots from the last to
//! the first. Slots without an equation are zero, which makes the table independent of the keys' order.
//!
//! Both run from the back of the table to the front, one bin of keys apart. So only two bins' worth of
//! equations exist at a time, and they stay in the cache.

use core::hint::select_unpredictable;
use core::num::NonZero;

use super::{BLOCK, RibbonLayout, Row};
use crate::Error;
use crate::config::Config;
use crate::fingerprint::filter::bytes_mut;
use crate::fingerprint::layout::Layout;
use crate::fingerprint::solve::{self, ByPlace, Source};
use crate::key::mix;
use crate::simd::{LANES, LINE_BYTES};
use crate::storage::Buffer;

/// Which of 128 slots an equation picks, in two words from its first, and its fingerprint. All zero
/// if there is none.
type Equation = [u64; 3];

const LANE_BITS: [u64; LANES] = [1, 2, 4, 8, 16, 32, 64, 128];

/// The table, if the equations are independent. Those of a repeated key are not.
pub(super) fn solve(
    layout: &RibbonLayout,
    config: &Config,
    source: &Source<'_>,
) -> Result<Option<Buffer>, Error> {
    let range = layout.starts * BLOCK;
    // An equation must find its slot within the next bin. 8,192 slots are plenty for that, and a
    // large table has larger bins so that there are few enough to sort into.
    let shift = (range.ilog2() + 2).min(13).max(range.ilog2().saturating_sub(10));
    let by = ByPlace { salt: solve::salt(config, layout.attempt), range, shift };
    let Some(bins) = source.sorted(config, by)? else { return Ok(None) };
    let mut table = Buffer::zeroed(layout.lines())?;
    let mut window =
        Buffer::zeroed((size_of::<Equation>() << (shift + 1)) as u64 / LINE_BYTES as u64)?;

    let window = bytemuck::cast_slice_mut(bytes_mut(&mut window));
    let mut solver = Solver { layout: *layout, window, solved: [[[0; LANES]; 2]; LANES] };
    let words = bytes_mut(&mut table).as_chunks_mut().0;
    let solved = config.engine.vectorize(
        #[inline(always)]
        || {
            let mut unsolved = layout.slots();
            for bin in (0..by.bins()).rev() {
                if !solver.band(bins.bin(bin), by.salt, unsolved) {
                    return false;
                }
                let open = if bin == 0 { 0 } else { (bin as u64 + 1) << shift };
                while unsolved > open {
                    unsolved -= u64::from(BLOCK);
                    solver.substitute(unsolved, words);
                }
            }
            true
        },
    );
    Ok(solved.then_some(table))
}

struct Solver<'a> {
    layout: RibbonLayout,
    /// The equation of each slot, modulo a length that is a power of two.
    window: &'a mut [Equation],
    /// For each run of eight columns, their last two solved words.
    solved: [[[u64; LANES]; 2]; LANES],
}

impl Solver<'_> {
    /// Finds each key's equation a slot below `limit`, or fails.
    ///
    /// How far an equation moves cannot be predicted. So several move together, a step in each sweep,
    /// and one that arrives gives its turn to the next without a branch.
    #[inline(always)]
    fn band(&mut self, digests: &[u64], salt: u64, limit: u64) -> bool {
        const TURNS: usize = 32;
        const BATCH: usize = 512;
        let (layout, window) = (self.layout, &mut *self.window);
        let (mut batch, mut count) = ([(0, [0; 3]); BATCH], 0);
        let mut digests = digests.iter();
        loop {
            for (place, &digest) in batch[count..].iter_mut().zip(&mut digests) {
                let Row { start, outer, inner, fingerprint } = layout.row(mix(digest, salt));
                let index = start as u32 % BLOCK;
                let inner = inner.rotate_right(index);
                let swapped = (outer ^ inner) & !(u64::MAX >> index);
                *place = (start, [outer ^ swapped, inner ^ swapped, fingerprint]);
                count += 1;
            }
            if count < 2 * TURNS {
                break;
            }
            let (mut turns, mut next): ([usize; TURNS], _) =
                (core::array::from_fn(|turn| turn), TURNS);
            while next + TURNS <= count {
                for turn in &mut turns {
                    let Some(arrived) = step(window, &mut batch[*turn % BATCH], limit) else {
                        return false;
                    };
                    *turn = select_unpredictable(arrived, next, *turn);
                    next += usize::from(arrived);
                }
            }
            let moving = turns.map(|turn| batch[turn]);
            batch.copy_within(next..count, TURNS);
            batch[..TURNS].copy_from_slice(&moving);
            count = TURNS + count - next;
        }
        for moving in &mut batch[..count] {
            loop {
                match step(window, moving, limit) {
                    None => return false,
                    Some(true) => break,
                    Some(false) => {}
                }
            }
        }
        true
    }

    /// Solves the block that starts at `slot`, and frees its part of the window.
    #[inline(always)]
    fn substitute(&mut self, slot: u64, words: &mut [[u8; 8]]) {
        let first = slot as usize & (self.window.len() - 1);
        let equations = &mut self.window[first..first + BLOCK as usize];
        let block = slot / u64::from(BLOCK);
        let columns =
            self.layout.first_word(block) as usize..self.layout.first_word(block + 1) as usize;
        for (run, words) in words[columns].chunks_mut(LANES).enumerate() {
            let (mut solved, [next, after]) = ([0; LANES], self.solved[run]);
            for (index, &[low, high, fingerprint]) in equations.iter().enumerate().rev() {
                let (here, wanted) = (low << index, fingerprint >> (run * LANES));
                let in_after = high >> 1 >> (63 - index);
                let in_next = high << index | low >> 1 >> (63 - index);
                for lane in 0..LANES {
                    let known =
                        next[lane] & in_next ^ after[lane] & in_after ^ wanted & LANE_BITS[lane];
                    solved[lane] |=
                        u64::from((solved[lane] & here ^ known).count_ones() & 1) << index;
                }
            }
            self.solved[run] = [solved, next];
            for (word, column) in words.iter_mut().zip(solved) {
                *word = column.to_le_bytes();
            }
        }
        equations.fill([0; 3]);
    }
}

/// Puts an equation in its slot if that is free, and else reduces it and moves it on. Tells which, or
/// nothing if it vanishes or passes `limit`.
#[inline(always)]
fn step(
    window: &mut [Equation],
    (slot, equation): &mut (u64, Equation),
    limit: u64,
) -> Option<bool> {
    let held = &mut window[*slot as usize & (window.len() - 1)];
    let is_free = held[0] == 0;
    let [mut low, mut high, fingerprint] = [0, 1, 2].map(
        #[inline(always)]
        |word| {
            let reduced = equation[word] ^ held[word];
            held[word] = select_unpredictable(is_free, reduced, held[word]);
            reduced
        },
    );
    if low == 0 {
        vanishing();
        (*slot, low, high) = (*slot + 64, NonZero::new(high)?.get(), 0);
    }
    let skip = low.trailing_zeros();
    *slot += u64::from(skip);
    *equation = [low >> skip | high << 1 << (63 - skip), high >> skip, fingerprint];
    (*slot < limit).then_some(is_free)
}

/// Marks the path of an equation that loses 64 slots at once.
#[cold]
fn vanishing() {}
