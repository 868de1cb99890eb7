//! Solving a ribbon filter's equations.
//!
//! *Banding* is Gaussian elimination as the equations come: each slot keeps one that starts there, and
//! a later one is reduced by it and moves on. *Back substitution* then sets the slots from the last to
//! the first. Slots without an equation are zero, which makes the table independent of the keys' order.
//!
//! Both run from the back of the table to the front, one bin of keys apart. So only two bins' worth of
//! equations exist at a time, and they stay in the cache.

use core::hint::select_unpredictable;

use super::{BLOCK, RibbonLayout};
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
    /// How far an equation moves cannot be predicted. So many move together, a step in each sweep,
    /// and no branch depends on whether one has arrived.
    #[inline(always)]
    fn band(&mut self, digests: &[u64], salt: u64, limit: u64) -> bool {
        const MOVING: usize = 128;
        let (layout, window) = (self.layout, &mut *self.window);
        let (mut moving, mut count) = ([[0; 4]; MOVING], 0);
        let (mut digests, wrap) = (digests.iter(), window.len() - 1);
        loop {
            for (place, &digest) in moving[count..].iter_mut().zip(&mut digests) {
                let row = layout.row(mix(digest, salt));
                let [first, second, third] = row.masks;
                let index = row.start as u32 % BLOCK;
                *place = [
                    row.start,
                    joined(first, second, index),
                    joined(second, third, index),
                    row.fingerprint,
                ];
                count += 1;
            }
            if count == 0 {
                return true;
            }
            for index in 0..core::mem::take(&mut count) {
                let [slot, mut low, mut high, mut fingerprint] = moving[index % MOVING];
                let held = &mut window[slot as usize & wrap];
                let (before, is_free) = (*held, held[0] == 0);
                held[0] = select_unpredictable(is_free, low, before[0]);
                held[1] = select_unpredictable(is_free, high, before[1]);
                held[2] = select_unpredictable(is_free, fingerprint, before[2]);
                (low, high, fingerprint) =
                    (low ^ before[0], high ^ before[1], fingerprint ^ before[2]);
                let mut next = slot;
                if low == 0 {
                    if high == 0 {
                        return false;
                    }
                    (next, low, high) = (slot + 64, high, 0);
                }
                let skip = low.trailing_zeros();
                next += u64::from(skip);
                if next >= limit {
                    return false;
                }
                moving[count % MOVING] = [next, joined(low, high, skip), high >> skip, fingerprint];
                count += usize::from(!is_free);
            }
        }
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
            let [mut low, mut high] = self.solved[run];
            for equation in equations.iter().rev() {
                let wanted = equation[2] >> (run * LANES);
                for lane in 0..LANES {
                    high[lane] = high[lane] << 1 | low[lane] >> 63;
                    low[lane] <<= 1;
                    let picked = low[lane] & equation[0] ^ high[lane] & equation[1];
                    low[lane] |= (u64::from(picked.count_ones()) ^ wanted >> lane) & 1;
                }
            }
            self.solved[run] = [low, high];
            for (word, column) in words.iter_mut().zip(low) {
                *word = column.to_le_bytes();
            }
        }
        equations.fill([0; 3]);
    }
}

/// The 64 bits from bit `skip` on of a pair of words.
#[inline(always)]
fn joined(low: u64, high: u64, skip: u32) -> u64 {
    ((u128::from(high) << 64 | u128::from(low)) >> (skip % 64)) as u64
}
