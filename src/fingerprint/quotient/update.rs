//! Inserting into a run and removing from it, which moves the runs behind.

use core::hint::select_unpredictable;
use core::ops::Range;

use super::QuotientLayout;
use super::blocks::{BLOCK, Blocks, Head, REACH};
use super::counter::MOST_KEYS;
use crate::fingerprint::bits;
use crate::fingerprint::change::Update;
use crate::fingerprint::layout::Refusal;
use crate::simd::{Simd, Task};

impl Update<3> for QuotientLayout {
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, table: &mut [u8], spot: [u64; 3]) -> Result<bool, Refusal> {
        if self.keys == MOST_KEYS {
            return Err(Refusal::Full);
        }
        if self.used_slots < self.most_slots && self.blocks.add_within_block(simd, table, spot) {
            self.keys += 1;
            self.used_slots += 1;
            return Ok(true);
        }
        simd.apart(Adding(self, table, spot))
    }

    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, table: &mut [u8], spot: [u64; 3]) -> bool {
        simd.apart(Taking(self, table, spot))
    }
}

struct Adding<'a>(&'a mut QuotientLayout, &'a mut [u8], [u64; 3]);

impl Task for Adding<'_> {
    type Output = Result<bool, Refusal>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        let Self(layout, table, spot) = self;
        let ([quotient, _, remainder], blocks) = (spot, &layout.blocks);
        let mut run = blocks.run(simd, table, quotient);
        let entry = blocks.search(table, run.clone(), remainder);
        let held = entry.slots.end - entry.slots.start;
        let more = blocks.slots_for(entry.copies + 1).saturating_sub(held);
        // Every slot is found before any is opened, so that a refusal changes nothing.
        let (mut frees, mut from, limit) = ([0; 2], run.end, blocks.slots.min(quotient + REACH));
        for free in frees.iter_mut().take(more as usize) {
            *free = blocks.first_free(simd, table, from..limit);
            from = *free + 1;
        }
        let has_room = layout.used_slots + more <= layout.most_slots && more <= 2;
        if !has_room || from > limit {
            return Err(Refusal::Full);
        }
        for &free in &frees[..more as usize] {
            blocks.open(table, quotient, &run, entry.slots.end..free);
            run.end += 1;
        }
        blocks.write_entry(table, entry.slots.start, remainder, entry.copies + 1);
        layout.keys += 1;
        layout.used_slots += more;
        Ok(entry.copies == 0)
    }
}

struct Taking<'a>(&'a mut QuotientLayout, &'a mut [u8], [u64; 3]);

impl Task for Taking<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Self(layout, table, [quotient, _, remainder]) = self;
        let blocks = &layout.blocks;
        let mut run = blocks.run(simd, table, quotient);
        let entry = blocks.search(table, run.clone(), remainder);
        let Some(copies) = entry.copies.checked_sub(1) else { return false };
        let kept = blocks.slots_for(copies);
        if kept > entry.slots.end - entry.slots.start {
            // Only a damaged table has a counter without its digits.
            return false;
        }
        blocks.write_entry(table, entry.slots.start, remainder, copies);
        for slot in (entry.slots.start + kept..entry.slots.end).rev() {
            let fixed = blocks.first_fixed(simd, table, run.end);
            blocks.close(table, quotient, &run, slot..fixed);
            run.end -= 1;
            layout.used_slots = layout.used_slots.saturating_sub(1);
        }
        layout.keys = layout.keys.saturating_sub(1);
        true
    }
}

impl Blocks {
    /// Adds a key, if it is new, its run is short and nothing moves out of its home block.
    #[inline(always)]
    fn add_within_block<S: Simd>(&self, simd: S, table: &mut [u8], spot: [u64; 3]) -> bool {
        let (home, block, remainder) = (spot[0] as u32 % BLOCK, spot[1] as usize, spot[2]);
        let mut head = Head::read(table, block);
        let occupied = head.occupieds >> home & 1;
        let (start, stop) = head.run(simd, home);
        let stop = select_unpredictable(occupied == 1, stop, start);

        // A free slot is zero, and few others are. So the first zero is a good guess.
        let mut free = stop;
        while free < BLOCK - 1 {
            let zero = self.fields.first_zero(bits::read(table, self.position(block, free)));
            free += (self.fields.tops & !zero & zero.wrapping_sub(1)).count_ones();
            if zero != 0 {
                break;
            }
        }
        // It is free if the runs of the quotients up to it stop no later.
        let runs = (head.occupieds << (63 - free.min(62))).count_ones();
        let is_free =
            (free < BLOCK - 1) & (simd.nth_one(head.stops(), runs).trailing_zeros() <= free);

        let length = stop.wrapping_sub(start);
        let (held, wanted) =
            (bits::read(table, self.position(block, start)), self.fields.repeat(remainder));
        let in_run = self.first_fields(length);
        if !is_free | (length > self.window) | (self.fields.first_zero(held ^ wanted) & in_run != 0)
        {
            return false;
        }
        let index = start + (self.fields.below(held, wanted) & in_run).count_ones();
        self.move_up(table, block, index..free, remainder);
        let is_last = u64::from(index == stop);
        head.run_ends =
            moved_up(head.run_ends, index..free, is_last) ^ (is_last & occupied) << index >> 1;
        head.occupieds |= 1 << home;
        head.write(table, block);
        true
    }

    /// The first unused one of these slots, or else one past them.
    #[inline(always)]
    fn first_free<S: Simd>(&self, simd: S, table: &[u8], slots: Range<u64>) -> u64 {
        self.first_uncovered(simd, table, slots, true)
    }

    /// The first slot from `slot` on that cannot move down, as it is unused or starts a run at home.
    #[inline(always)]
    fn first_fixed<S: Simd>(&self, simd: S, table: &[u8], slot: u64) -> u64 {
        self.first_uncovered(simd, table, slot..self.slots, false)
    }

    #[inline(always)]
    fn first_uncovered<S: Simd>(
        &self,
        simd: S,
        table: &[u8],
        slots: Range<u64>,
        inclusive: bool,
    ) -> u64 {
        let mut slot = slots.start;
        while slot < slots.end {
            let past = self.past_runs(simd, table, slot, inclusive);
            if past <= slot {
                break;
            }
            slot = past;
        }
        slot
    }

    /// Gives the quotient's run one more slot at `moving.start`, by moving those slots up.
    #[inline(never)]
    fn open(&self, table: &mut [u8], quotient: u64, run: &Range<u64>, moving: Range<u64>) {
        let is_last = moving.start == run.end;
        if is_last && !run.is_empty() {
            self.edit(table, run.end - 1, |head| head.run_ends &= !(1 << ((run.end - 1) % 64)));
        }
        self.edit(table, quotient, |head| head.occupieds |= 1 << (quotient % 64));
        self.change_offsets(table, quotient, moving.end, 1);

        // What leaves the top of one block enters the next.
        let (mut slot, mut entering) = (moving.start, (0, u64::from(is_last)));
        while slot <= moving.end {
            let last = moving.end.min(slot | 63);
            let indexes = slot as u32 % BLOCK..last as u32 % BLOCK;
            let leaving =
                (self.get(table, last), self.head(table, last).run_ends >> indexes.end & 1);
            self.move_up(table, self.block_of(slot), indexes.clone(), entering.0);
            self.edit(table, slot, |head| {
                head.run_ends = moved_up(head.run_ends, indexes, entering.1)
            });
            (slot, entering) = (last + 1, leaving);
        }
    }

    /// Takes the slot at `moving.start` out of the quotient's run, by moving the others of those down.
    #[inline(never)]
    fn close(&self, table: &mut [u8], quotient: u64, run: &Range<u64>, moving: Range<u64>) {
        if run.end - run.start == 1 {
            self.edit(table, quotient, |head| head.occupieds &= !(1 << (quotient % 64)));
        } else if moving.start + 1 == run.end {
            self.edit(table, moving.start - 1, |head| {
                head.run_ends |= 1 << ((moving.start - 1) % 64)
            });
        }
        self.change_offsets(table, quotient, moving.end - 1, -1);

        let mut slot = moving.start;
        while slot < moving.end {
            let next = moving.end.min((slot | 63) + 1);
            let indexes = slot as u32 % BLOCK..(next - 1) as u32 % BLOCK;
            let entering = match next < moving.end {
                true => (self.get(table, next), self.head(table, next).run_ends & 1),
                false => (0, 0),
            };
            self.move_down(table, self.block_of(slot), indexes.clone());
            self.set(table, next - 1, entering.0);
            self.edit(table, slot, |head| {
                head.run_ends = moved_down(head.run_ends, indexes, entering.1)
            });
            slot = next;
        }
    }

    /// Adds to the offset of each block that starts after `quotient` and no later than `last`.
    fn change_offsets(&self, table: &mut [u8], quotient: u64, last: u64, change: i16) {
        for block in quotient / 64 + 1..=last / 64 {
            self.edit(table, 64 * block, |head| {
                head.offset = head.offset.wrapping_add_signed(change)
            });
        }
    }

    /// Moves some remainders of a block up by one, and puts `entering` in the first one's place.
    #[inline(always)]
    fn move_up(&self, table: &mut [u8], block: usize, indexes: Range<u32>, entering: u64) {
        let mut end = indexes.end;
        while end - indexes.start >= self.window {
            end -= self.window;
            let moved = bits::read(table, self.position(block, end));
            bits::write(
                table,
                self.position(block, end + 1),
                bits::low(self.window * self.width),
                moved,
            );
        }
        let position = self.position(block, indexes.start);
        let moved = bits::read(table, position) << self.width | entering;
        bits::write(table, position, bits::low((end - indexes.start + 1) * self.width), moved);
    }

    /// Fills some remainders of a block, each from the one above it.
    fn move_down(&self, table: &mut [u8], block: usize, indexes: Range<u32>) {
        let mut start = indexes.start;
        while start < indexes.end {
            let count = self.window.min(indexes.end - start);
            let moved = bits::read(table, self.position(block, start + 1));
            bits::write(table, self.position(block, start), bits::low(count * self.width), moved);
            start += count;
        }
    }
}

/// `word` with these bits moved up by one, and `entering` in the first one's place.
#[inline(always)]
fn moved_up(word: u64, indexes: Range<u32>, entering: u64) -> u64 {
    let moving = bits::low(indexes.end) & !bits::low(indexes.start);
    word & !(moving | 1 << indexes.end) | (word & moving) << 1 | entering << indexes.start
}

/// `word` with these bits filled from above, and `entering` in the place of the last that moved.
#[inline(always)]
fn moved_down(word: u64, indexes: Range<u32>, entering: u64) -> u64 {
    let filled = bits::low(indexes.end) & !bits::low(indexes.start);
    word & !(filled | 1 << indexes.end) | (word >> 1) & filled | entering << indexes.end
}
