//! The blocks of a quotient filter, and how to find a run in them.
//!
//! A *run* is the remainders of one quotient. A block has 64 slots, and says which of its quotients
//! have a run (`occupieds`), which of its slots end one (`run_ends`), and how many slots from its
//! start belong to earlier blocks' runs (`offset`). The nth occupied quotient of a block owns the nth
//! run that ends past that offset.
//!
//! Stored blocks may be nonsense. Then answers are too, but every slot that comes out of here is
//! within the table, and a probe or an insert looks no further than [`REACH`] allows.

use core::ops::Range;

use super::QuotientLayout;
use crate::fingerprint::bits::{self, Fields};
use crate::fingerprint::lookup::Lookup;
use crate::simd::cache::Level;
use crate::simd::{FIELD_BITS, Simd, Task, Word};

/// Slots in a block.
pub(super) const BLOCK: u32 = 64;

/// How far past its home a run may end, since an offset has 16 bits.
pub(super) const REACH: u64 = u16::MAX as u64;

// Where the parts of a block start.
const OCCUPIEDS_AT: usize = 2;
const RUN_ENDS_AT: usize = 10;
const HEAD_BYTES: usize = 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Blocks {
    /// The slots that can be a home, in whole blocks.
    pub(super) homes: u32,
    /// The bits of a remainder.
    pub(super) width: u32,
    /// The home slots, and those after them into which the last runs spill.
    pub(super) slots: u64,
    /// The remainders that one load gives, but fewer than a counter takes.
    pub(super) window: u32,
    pub(super) fields: Fields,
}

/// What a block holds before its remainders.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) offset: u16,
    pub(super) occupieds: u64,
    pub(super) run_ends: u64,
}

impl Head {
    #[inline(always)]
    pub(super) fn read(table: &[u8], at: usize) -> Self {
        let bytes = &table[at..at + HEAD_BYTES];
        let word = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap());
        let offset = u16::from_le_bytes([bytes[0], bytes[1]]);
        Self { offset, occupieds: word(OCCUPIEDS_AT), run_ends: word(RUN_ENDS_AT) }
    }

    #[inline(always)]
    pub(super) fn write(self, table: &mut [u8], at: usize) {
        let bytes = &mut table[at..at + HEAD_BYTES];
        bytes[..OCCUPIEDS_AT].copy_from_slice(&self.offset.to_le_bytes());
        bytes[OCCUPIEDS_AT..RUN_ENDS_AT].copy_from_slice(&self.occupieds.to_le_bytes());
        bytes[RUN_ENDS_AT..].copy_from_slice(&self.run_ends.to_le_bytes());
    }

    /// A bit at the offset, and one past each of the block's own runs. So bit number `n` is where
    /// its first `n` runs stop. Those that stop at 64 or later are missing.
    #[inline(always)]
    pub(super) fn stops(self) -> u64 {
        let offset = 1 << self.offset.min(63);
        (self.run_ends & u64::wrapping_neg(offset)) << 1 | offset
    }

    /// Where the run of the block's quotient `home` starts or would start, and where it stops if it
    /// exists. Either is 64 if this block cannot tell.
    #[inline(always)]
    pub(super) fn run<S: Simd>(self, simd: S, home: u32) -> (u32, u32) {
        let stops = self.stops();
        let earlier = simd.nth_one(stops, (self.occupieds & bits::low(home)).count_ones());
        let later = stops & earlier.wrapping_neg() ^ earlier;
        // The later of that stop and the home. Written as a maximum, it is compiled to a branch.
        let start = (earlier.wrapping_neg() & u64::MAX << home).trailing_zeros();
        (start, later.trailing_zeros())
    }
}

impl Blocks {
    pub(super) fn new(homes: u32, width: u32) -> Self {
        let blocks = homes / BLOCK;
        let spill = blocks.min(4 + blocks / 16).min(32);
        let slots = u64::from(homes) + u64::from(spill * BLOCK);
        let window = (FIELD_BITS / width).min(super::counter::PLAIN_COPIES as u32);
        Self { homes, width, slots, window, fields: Fields::new(width, window) }
    }

    #[inline(always)]
    fn block_bytes(&self) -> u64 {
        HEAD_BYTES as u64 + 8 * u64::from(self.width)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.slots / 64 * self.block_bytes()
    }

    /// The first byte of a slot's block.
    #[inline(always)]
    pub(super) fn block_of(&self, slot: u64) -> usize {
        (slot / 64 * self.block_bytes()) as usize
    }

    #[inline(always)]
    pub(super) fn head(&self, table: &[u8], slot: u64) -> Head {
        Head::read(table, self.block_of(slot))
    }

    /// The byte that says whether a quotient has a run, and its bit.
    #[inline(always)]
    pub(super) fn occupied_bit(&self, quotient: u64) -> (usize, u8) {
        (self.block_of(quotient) + OCCUPIEDS_AT + quotient as usize % 64 / 8, 1 << (quotient % 8))
    }

    /// The byte that says whether a slot ends a run, and its bit.
    #[inline(always)]
    pub(super) fn run_end_bit(&self, slot: u64) -> (usize, u8) {
        let (byte, bit) = self.occupied_bit(slot);
        (byte + RUN_ENDS_AT - OCCUPIEDS_AT, bit)
    }

    /// Changes the head of a slot's block.
    #[inline(always)]
    pub(super) fn edit(&self, table: &mut [u8], slot: u64, change: impl FnOnce(&mut Head)) {
        let mut head = self.head(table, slot);
        change(&mut head);
        head.write(table, self.block_of(slot));
    }

    /// The first bit of remainder number `index` in the block that starts at byte `block`.
    #[inline(always)]
    pub(super) fn position(&self, block: usize, index: u32) -> u64 {
        8 * (block + HEAD_BYTES) as u64 + u64::from(index * self.width)
    }

    #[inline(always)]
    pub(super) fn get(&self, table: &[u8], slot: u64) -> u64 {
        bits::read(table, self.position(self.block_of(slot), slot as u32 % BLOCK))
            & bits::low(self.width)
    }

    #[inline(always)]
    pub(super) fn set(&self, table: &mut [u8], slot: u64, remainder: u64) {
        let position = self.position(self.block_of(slot), slot as u32 % BLOCK);
        bits::write(table, position, bits::low(self.width), remainder);
    }

    /// The slot past the run end number `rank` among those from slot `from` on, or `from` if there is
    /// none in reach.
    #[inline(always)]
    pub(super) fn past_run_end<S: Simd>(
        &self,
        simd: S,
        table: &[u8],
        from: u64,
        mut rank: u32,
    ) -> u64 {
        let mut slot = from;
        while slot < self.slots.min(from + REACH + 64) {
            let ends = self.head(table, slot).run_ends >> (slot % 64);
            if rank < ends.count_ones() {
                return slot + u64::from(simd.nth_one(ends, rank).trailing_zeros()) + 1;
            }
            rank -= ends.count_ones();
            slot = (slot | 63) + 1;
        }
        from
    }

    /// The slot past the runs of all quotients below `slot` or, with `inclusive`, up to it. If that
    /// is before the start of the slot's block, that start.
    #[inline(always)]
    pub(super) fn past_runs<S: Simd>(
        &self,
        simd: S,
        table: &[u8],
        slot: u64,
        inclusive: bool,
    ) -> u64 {
        let (head, home) = (self.head(table, slot), slot as u32 % BLOCK);
        let from = self.slots.min((slot & !63) + u64::from(head.offset));
        match (head.occupieds & (bits::low(home) | u64::from(inclusive) << home)).count_ones() {
            0 => from,
            runs => self.past_run_end(simd, table, from, runs - 1),
        }
    }

    /// The slots of a quotient's run. If it has none, the empty range where that would start.
    #[inline(always)]
    pub(super) fn run<S: Simd>(&self, simd: S, table: &[u8], quotient: u64) -> Range<u64> {
        let start = self.past_runs(simd, table, quotient, false).max(quotient);
        match self.head(table, quotient).occupieds >> (quotient % 64) & 1 {
            0 => start..start,
            _ => start..self.past_run_end(simd, table, start, 0),
        }
    }

    /// The top bit of each of the first `count` fields, for a count up to the window.
    #[inline(always)]
    pub(super) fn first_fields(&self, count: u32) -> u64 {
        self.fields.tops & !u64::MAX.wrapping_shl(count.wrapping_mul(self.width))
    }
}

/// A spot is the quotient, the first byte of its block, and the remainder.
impl Lookup<3> for QuotientLayout {
    /// The fingerprint is the hash scaled to the number of fingerprints, which doubling keeps.
    #[inline(always)]
    fn locate<W: Word>(&self, hash: W) -> [W; 3] {
        let Blocks { homes, width, .. } = self.blocks;
        let quotient = hash.scale(homes);
        let block = quotient.shift_right(6).times_low_halves(hash.splat(self.blocks.block_bytes()));
        [quotient, block, hash.times(hash.splat(homes.into())).shift_right(64 - width)]
    }

    /// The head, and the remainders a little past the home, which for a late home is the next head.
    #[inline(always)]
    fn prefetch(&self, level: Level, table: &[u8], [quotient, block, _]: [u64; 3]) {
        let home = (self.blocks.position(block as usize, quotient as u32 % BLOCK) / 8) as usize;
        level.prefetch(table, block as usize);
        level.prefetch(table, home);
        level.prefetch(table, home + 32);
    }

    #[inline(always)]
    fn prefetch_second_load(&self, table: &[u8], [quotient, block, _]: [u64; 3]) {
        bits::prefetch(
            Level::best(),
            table,
            self.blocks.position(block as usize, quotient as u32 % BLOCK + 8),
        );
    }

    /// Nearly every run lies within its home block and one load, and then nothing branches.
    #[inline(always)]
    fn holds<S: Simd>(
        &self,
        simd: S,
        table: &[u8],
        [quotient, block, remainder]: [u64; 3],
    ) -> bool {
        let (blocks, home) = (&self.blocks, quotient as u32 % BLOCK);
        let head = Head::read(table, block as usize);
        let (start, stop) = head.run(simd, home);
        let occupied = (head.occupieds >> home & 1) as u32;
        let length = (stop.wrapping_sub(start) | stop & BLOCK) & occupied.wrapping_neg();
        if length > blocks.window {
            return simd.apart(Counting(blocks, table, [quotient, remainder])) > 0;
        }
        let held = bits::read(table, blocks.position(block as usize, start));
        blocks.fields.first_zero(held ^ blocks.fields.repeat(remainder))
            & blocks.first_fields(length)
            != 0
    }
}

/// Counts the copies of a quotient and a remainder.
pub(super) struct Counting<'a>(pub(super) &'a Blocks, pub(super) &'a [u8], pub(super) [u64; 2]);

impl Task for Counting<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> u64 {
        let Self(blocks, table, [quotient, remainder]) = self;
        blocks.search(table, blocks.run(simd, table, quotient), remainder).copies
    }
}
