//! Reading and writing whole tables in order, which is how they grow and merge.

use core::cmp::Ordering;
use core::ops::Range;

use super::QuotientLayout;
use super::blocks::{Blocks, REACH};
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
            let appender = Appender { layout, table: bytes_mut(&mut buffer), last: None, next: 0 };
            if let Some(filled) = appender.merge(tables.map(Entries::new))? {
                return Ok(Some((filled, buffer)));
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

/// Fills an empty table from front to back.
struct Appender<'a> {
    layout: QuotientLayout,
    table: &'a mut [u8],
    last: Option<Fingerprint>,
    /// The slot past the last entry.
    next: u64,
}

impl Appender<'_> {
    /// The layout with both streams in it, if they fit.
    fn merge(
        mut self,
        [mut left, mut right]: [Entries<'_>; 2],
    ) -> Result<Option<QuotientLayout>, Error> {
        let mut heads = (left.next().transpose()?, right.next().transpose()?);
        loop {
            let order = match heads {
                (None, None) => break,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(left), Some(right)) => left.0.cmp(&right.0),
            };
            let (mut fingerprint, mut copies) = (0, 0);
            if let Some(entry) = heads.0.filter(|_| order.is_le()) {
                (fingerprint, copies, heads.0) = (entry.0, entry.1, left.next().transpose()?);
            }
            if let Some(entry) = heads.1.filter(|_| order.is_ge()) {
                (fingerprint, copies, heads.1) =
                    (entry.0, copies + entry.1, right.next().transpose()?);
            }
            if self.last >= Some(fingerprint) {
                return Err(Error::Damaged("its remainders are out of order"));
            }
            if !self.push(fingerprint, copies) {
                return Ok(None);
            }
        }
        self.end_run(self.layout.blocks.slots - 1);
        Ok(Some(self.layout))
    }

    #[inline(always)]
    fn push(&mut self, fingerprint: Fingerprint, copies: u64) -> bool {
        let blocks = self.layout.blocks;
        let quotient = (fingerprint >> blocks.width) as u64;
        if self.last_quotient() != Some(quotient) {
            self.end_run(quotient);
            blocks.edit(self.table, quotient, |head| head.occupieds |= 1 << (quotient % 64));
        }
        let (first, slots) = (self.next.max(quotient), blocks.slots_for(copies));
        (self.last, self.next) = (Some(fingerprint), first + slots);
        self.layout.used_slots += slots;
        self.layout.keys += copies;
        let fits = self.next <= blocks.slots.min(quotient + REACH)
            && self.layout.used_slots <= self.layout.most_slots
            && self.layout.keys <= MOST_KEYS;
        if fits {
            blocks.write_entry(
                self.table,
                first,
                fingerprint as u64 & bits::low(blocks.width),
                copies,
            );
        }
        fits
    }

    #[inline(always)]
    fn last_quotient(&self) -> Option<u64> {
        self.last.map(|last| (last >> self.layout.blocks.width) as u64)
    }

    /// Marks the end of the last run, and settles the offsets of the blocks up to `next_quotient`'s.
    #[inline(always)]
    fn end_run(&mut self, next_quotient: u64) {
        let Some(quotient) = self.last_quotient() else { return };
        let (blocks, last) = (self.layout.blocks, self.next - 1);
        blocks.edit(self.table, last, |head| head.run_ends |= 1 << (last % 64));
        for block in quotient / 64 + 1..next_quotient.min(last) / 64 + 1 {
            blocks
                .edit(self.table, 64 * block, |head| head.offset = (last + 1 - 64 * block) as u16);
        }
    }
}
