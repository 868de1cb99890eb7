//! Making room for a key whose buckets are both full.
//!
//! The paper evicts at random as it goes, and is left with a homeless fingerprint if it gives up. This
//! finds a whole chain of moves before making any, so a failure changes nothing.

use core::hint::select_unpredictable;

use super::buckets::{Buckets, SLOTS};
use crate::fingerprint::layout::Refusal;

/// The longest chain. The search then sees 8,192 buckets, and fails only past a load of 97%.
const MOST_MOVES: u32 = 6;

impl Buckets {
    /// A bucket of the spot and a place in it, whose fingerprint now has a copy elsewhere.
    #[inline(never)]
    pub(super) fn make_room(
        &self,
        table: &mut [u8],
        spot: [u64; 3],
    ) -> Result<(u64, u32), Refusal> {
        // Shorter chains come first, so the one that is found never visits a bucket twice.
        for moves in 1..=MOST_MOVES {
            for bucket in [spot[0], spot[1]] {
                if let Some(place) = self.vacate(table, bucket, moves) {
                    return Ok((bucket, place));
                }
            }
        }
        Err(if self.copies(table, spot) == 2 * SLOTS {
            Refusal::TooManyCopies
        } else {
            Refusal::Full
        })
    }

    /// Frees a place in a full bucket by a chain of this many moves, if there is one.
    fn vacate(&self, table: &mut [u8], bucket: u64, moves: u32) -> Option<u32> {
        let fingerprints = self.fingerprints(table, bucket);
        let partners = fingerprints.map(|fingerprint| self.partner(bucket, fingerprint));
        let (slot, room) = if moves == 1 {
            // All four are loaded before any is judged, so that their cache misses overlap.
            let mut emptiest = (0, self.end());
            for (slot, &partner) in partners.iter().enumerate() {
                let room = self.find(table, partner, 0);
                emptiest = select_unpredictable(room < emptiest.1, (slot, room), emptiest);
            }
            Some(emptiest).filter(|&(_, room)| room < self.end())?
        } else {
            let onward = |slot| Some((slot, self.vacate(table, partners[slot], moves - 1)?));
            (0..partners.len()).find_map(onward)?
        };
        self.set(table, partners[slot], room, fingerprints[slot]);
        Some(slot as u32 * self.width)
    }
}
