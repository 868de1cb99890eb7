//! How a run holds the copies of a remainder.
//!
//! Up to seven copies are that many slots. More are eight slots of the remainder and then the excess
//! as a number: a slot for each digit from the lowest, whose top bit says that another follows. So a
//! key that comes a million times does not push its neighbours a million slots away.

use core::ops::Range;

use super::blocks::Blocks;
use crate::fingerprint::bits;

/// The most copies that need no counter.
pub(super) const PLAIN_COPIES: u64 = 7;
const MARK: u64 = PLAIN_COPIES + 1;

/// The most copies of all keys together. Two such counts can be added.
pub(super) const MOST_KEYS: u64 = 1 << 62;

/// The copies of one remainder in a run.
pub(super) struct Entry {
    /// If there is no copy, the empty range where the first would go.
    pub(super) slots: Range<u64>,
    pub(super) copies: u64,
}

impl Blocks {
    /// The remainder that starts these slots of a run, and its entry.
    #[inline(always)]
    pub(super) fn first_entry(&self, table: &[u8], run: Range<u64>) -> (u64, Entry) {
        let (remainder, mut slot) = (self.get(table, run.start), run.start + 1);
        while slot < run.end.min(run.start + MARK) && self.get(table, slot) == remainder {
            slot += 1;
        }
        let (mut copies, mut shift) = (slot - run.start, 0);
        let mut more = copies == MARK;
        while more && slot < run.end && shift < 64 {
            let digit = self.get(table, slot);
            copies = copies.saturating_add((digit & bits::low(self.width - 1)) << shift);
            (slot, shift, more) =
                (slot + 1, shift + self.width - 1, digit >> (self.width - 1) == 1);
        }
        (remainder, Entry { slots: run.start..slot, copies: copies.min(MOST_KEYS) })
    }

    #[inline(always)]
    pub(super) fn search(&self, table: &[u8], mut run: Range<u64>, wanted: u64) -> Entry {
        while !run.is_empty() {
            match self.first_entry(table, run.clone()) {
                (remainder, entry) if remainder == wanted => return entry,
                (remainder, entry) if remainder < wanted => run.start = entry.slots.end,
                _ => break,
            }
        }
        Entry { slots: run.start..run.start, copies: 0 }
    }

    /// The slots that this many copies take.
    #[inline(always)]
    pub(super) fn slots_for(&self, copies: u64) -> u64 {
        match copies.checked_sub(MARK) {
            None => copies,
            Some(excess) => MARK + 1 + u64::from(excess.max(1).ilog2() / (self.width - 1)),
        }
    }

    /// Writes an entry into the [slots that it takes](Self::slots_for), from `first` on.
    #[inline(always)]
    pub(super) fn write_entry(&self, table: &mut [u8], first: u64, remainder: u64, copies: u64) {
        for slot in first..first + copies.min(MARK) {
            self.set(table, slot, remainder);
        }
        let (mut excess, digit_bits) = (copies.saturating_sub(MARK), self.width - 1);
        for slot in first + MARK..first + self.slots_for(copies) {
            let digit = excess & bits::low(digit_bits);
            excess >>= digit_bits;
            self.set(table, slot, digit | u64::from(excess > 0) << digit_bits);
        }
    }
}
