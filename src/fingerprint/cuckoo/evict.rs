//! Making room for a key whose buckets are both full.
//!
//! The paper evicts at random as it goes, and is left with a homeless fingerprint if it gives up. This
//! finds a whole chain of moves before making any, so a failure changes nothing.

use super::buckets::{Buckets, SLOTS};
use crate::fingerprint::layout::Refusal;

/// The longest chain. The search then sees 8,192 buckets, and fails only past a load of 97%.
const MOST_MOVES: u32 = 6;

impl Buckets {
    /// A bucket of the spot and a place in it, whose fingerprint now has a copy elsewhere.
    #[inline(always)]
    pub(super) fn make_room(
        &self,
        table: &mut [u8],
        spot: [u64; 3],
    ) -> Result<(u64, u32), Refusal> {
        if let Some(room) = self.vacate_by_one_move(table, [spot[0], spot[1]]) {
            return Ok(room);
        }
        if self.copies(table, spot) == 2 * SLOTS {
            return Err(Refusal::TooManyCopies);
        }
        // Shorter chains come first, so the one that is found never visits a bucket twice.
        for moves in 2..=MOST_MOVES {
            if let Some(room) = self.vacate(table, &spot[..2], moves) {
                return Ok(room);
            }
        }
        Err(Refusal::Full)
    }

    /// Frees a place in one of some full buckets by a chain of this many moves, if there is one.
    fn vacate(&self, table: &mut [u8], buckets: &[u64], moves: u32) -> Option<(u64, u32)> {
        for &bucket in buckets {
            let fingerprints = self.fingerprints(table, bucket);
            let partners = fingerprints.map(|fingerprint| self.partner(bucket, fingerprint));
            let freed = match moves {
                2 => self.vacate_by_one_move(table, partners),
                _ => self.vacate(table, &partners, moves - 1),
            };
            if let Some((partner, place)) = freed {
                let slot = partners.iter().position(|&each| each == partner)?;
                self.set(table, partner, place, fingerprints[slot]);
                return Some((bucket, slot as u32 * self.width));
            }
        }
        None
    }

    /// All partners are loaded before any is judged, so that their cache misses overlap.
    #[inline(always)]
    fn vacate_by_one_move<const N: usize>(
        &self,
        table: &mut [u8],
        buckets: [u64; N],
    ) -> Option<(u64, u32)> {
        let (last, mut movable) = (self.end() - self.width, 0u32);
        for &bucket in buckets.iter().rev() {
            for fingerprint in self.fingerprints(table, bucket).into_iter().rev() {
                let has_room = self.get(table, self.partner(bucket, fingerprint), last) == 0;
                movable = movable << 1 | u32::from(has_room);
            }
        }
        let index = movable.trailing_zeros();
        let (bucket, place) = (*buckets.get((index / SLOTS) as usize)?, index % SLOTS * self.width);
        let fingerprint = self.get(table, bucket, place);
        let partner = self.partner(bucket, fingerprint);
        self.set(table, partner, self.find(table, partner, 0), fingerprint);
        Some((bucket, place))
    }
}
