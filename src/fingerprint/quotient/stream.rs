//! Reading and writing whole tables in order, which is how they grow and merge.

use core::cmp::Ordering;
use core::ops::Range;

use super::QuotientLayout;
use super::blocks::{BLOCK, Blocks, REACH};
use super::counter::MOST_KEYS;
use crate::Error;
use crate::fingerprint::bits;
use crate::fingerprint::filter::bytes_mut;
use crate::fingerprint::layout::Layout;
use crate::simd::Scalar;
use crate::storage::Buffer;

/// The table that holds the copies of both `tables`, if one can. It has the shape of `layout`, which
/// is empty, doubled as often as it must be. The copies take `slots` slots now.
pub(super) fn rewrite(
    mut layout: QuotientLayout,
    slots: u64,
    tables: [(Blocks, &[u8]); 2],
) -> Result<Option<(QuotientLayout, Buffer)>, Error> {
    loop {
        let doubled = layout.doubled();
        if slots <= layout.most_slots || doubled.is_none() {
            let mut buffer = Buffer::zeroed(layout.lines())?;
            let mut appender = Appender::new(layout, bytes_mut(&mut buffer));
            if merge(tables.map(Entries::new), &mut appender)? {
                return Ok(Some((appender.finish(), buffer)));
            }
            // No larger table would count more.
            if appender.layout.keys > MOST_KEYS {
                return Ok(None);
            }
        }
        let Some(doubled) = doubled else { return Ok(None) };
        layout = doubled;
    }
}

/// A quotient above its remainder. It is the same in a table of any size.
type Fingerprint = u128;

/// The fingerprints of a table in order, with their copies. An empty slice has none.
struct Entries<'a> {
    blocks: Blocks,
    table: &'a [u8],
    /// The first quotient of the next block whose occupied bits are to be read.
    next_block: u64,
    occupieds: u64,
    quotient: u64,
    /// What is left of that quotient's run.
    run: Range<u64>,
}

impl<'a> Entries<'a> {
    fn new((blocks, table): (Blocks, &'a [u8])) -> Self {
        let next_block = if table.is_empty() { blocks.homes.into() } else { 0 };
        Self { blocks, table, next_block, occupieds: 0, quotient: 0, run: 0..0 }
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<(Fingerprint, u64), Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.run.is_empty() {
            while self.occupieds == 0 {
                if self.next_block == u64::from(self.blocks.homes) {
                    return None;
                }
                self.occupieds = self.blocks.head(self.table, self.next_block).occupieds;
                self.next_block += 64;
            }
            self.quotient = self.next_block - 64 + u64::from(self.occupieds.trailing_zeros());
            self.occupieds &= self.occupieds - 1;
            let start = self.run.end.max(self.quotient);
            self.run = start..self.blocks.past_run_end(Scalar, self.table, start, 0);
            if self.run.is_empty() {
                return Some(Err(Error::Damaged("a run of its remainders has no end")));
            }
        }
        let (remainder, entry) = self.blocks.first_entry(self.table, self.run.clone());
        self.run.start = entry.slots.end;
        let quotient = Fingerprint::from(self.quotient) << self.blocks.width;
        Some(Ok((quotient | Fingerprint::from(remainder), entry.copies)))
    }
}

/// Appends both streams in order, and tells whether they fit.
fn merge(
    [mut left, mut right]: [Entries<'_>; 2],
    appender: &mut Appender<'_>,
) -> Result<bool, Error> {
    let (width, mut last) = (appender.layout.blocks.width, None);
    let mut heads = (left.next().transpose()?, right.next().transpose()?);
    loop {
        let order = match heads {
            (None, None) => return Ok(true),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(left), Some(right)) => left.0.cmp(&right.0),
        };
        let (mut fingerprint, mut copies) = (0, 0);
        if let Some(entry) = heads.0.filter(|_| order.is_le()) {
            (fingerprint, copies, heads.0) = (entry.0, entry.1, left.next().transpose()?);
        }
        if let Some(entry) = heads.1.filter(|_| order.is_ge()) {
            (fingerprint, copies, heads.1) = (entry.0, copies + entry.1, right.next().transpose()?);
        }
        if last.replace(fingerprint) >= Some(fingerprint) {
            return Err(Error::Damaged("its remainders are out of order"));
        }
        if !appender.push(
            (fingerprint >> width) as u64,
            fingerprint as u64 & bits::low(width),
            copies,
        ) {
            return Ok(false);
        }
    }
}

/// Fills an empty table from front to back.
pub(super) struct Appender<'a> {
    layout: QuotientLayout,
    table: &'a mut [u8],
    /// Of the last entry.
    quotient: u64,
    /// The byte that holds that entry's mark as the end of a run, and the mark.
    end_mark: (usize, u8),
    /// The slot past that entry.
    next: u64,
}

impl<'a> Appender<'a> {
    pub(super) fn new(layout: QuotientLayout, table: &'a mut [u8]) -> Self {
        Self { layout, table, quotient: 0, end_mark: (0, 0), next: 0 }
    }

    /// Appends a fingerprint that is above all earlier ones, and tells whether it fits.
    #[inline(always)]
    pub(super) fn push(&mut self, quotient: u64, remainder: u64, copies: u64) -> bool {
        let blocks = self.layout.blocks;
        if quotient / 64 != self.quotient / 64 {
            self.settle_offsets(quotient);
        }
        let (first, slots) = (self.next.max(quotient), blocks.slots_for(copies));
        self.next = first + slots;
        self.layout.used_slots += slots;
        self.layout.keys += copies;
        if self.next > blocks.slots.min(quotient + REACH)
            || self.layout.used_slots > self.layout.most_slots
            || self.layout.keys > MOST_KEYS
        {
            return false;
        }
        if copies == 1 {
            // Nothing has been written past here yet.
            let position = blocks.position(blocks.block_of(first), first as u32 % BLOCK);
            bits::append(self.table, position, remainder);
        } else {
            blocks.write_entry(self.table, first, remainder, copies);
        }
        let continues_run = u8::from(quotient == self.quotient);
        self.table[self.end_mark.0] ^= self.end_mark.1 * continues_run;
        (self.quotient, self.end_mark) = (quotient, blocks.run_end_bit(self.next - 1));
        for (byte, bit) in [self.end_mark, blocks.occupied_bit(quotient)] {
            self.table[byte] |= bit;
        }
        true
    }

    pub(super) fn finish(mut self) -> QuotientLayout {
        self.settle_offsets(self.layout.blocks.slots - 1);
        self.layout
    }

    /// Sets the offsets of the blocks after the last entry's home, up to that of `quotient`.
    #[inline(always)]
    fn settle_offsets(&mut self, quotient: u64) {
        for block in self.quotient / 64 + 1..(quotient + 1).min(self.next).div_ceil(64) {
            let offset = (self.next - 64 * block) as u16;
            self.layout.blocks.edit(self.table, 64 * block, |head| head.offset = offset);
        }
    }
}
