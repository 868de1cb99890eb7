//! Buckets of four packed fingerprints, and what a key does in its two.
//!
//! A bucket fills from its first slot, and zero marks an empty one. Places in a bucket are counted
//! in bits from its start.

use core::hint::select_unpredictable;

use super::CuckooLayout;
use crate::fingerprint::bits::{self, Fields};
use crate::fingerprint::change::Update;
use crate::fingerprint::layout::Refusal;
use crate::fingerprint::lookup::Lookup;
use crate::key::{GOLDEN_RATIO, remix};
use crate::simd::cache::Level;
use crate::simd::{FIELD_BITS, Simd, Word};

/// Fingerprints in a bucket.
pub(super) const SLOTS: u32 = 4;

/// The widest fingerprints of which one load gives a bucket. That starts on a whole byte or, if the
/// width is odd, perhaps on a half.
const NARROW: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Buckets {
    /// Even.
    pub(super) count: u32,
    pub(super) width: u32,
    /// The bits of a bucket that one load gives: all, half or a quarter.
    part: u32,
    /// The fingerprints in those.
    fields: Fields,
}

impl Buckets {
    pub(super) fn new(count: u32, width: u32) -> Self {
        let together = if width <= NARROW { SLOTS } else { (FIELD_BITS / width).min(SLOTS / 2) };
        Self { count, width, part: together * width, fields: Fields::new(width, together) }
    }

    /// The bits of a bucket, which is also the place past its last slot.
    #[inline(always)]
    pub(super) fn end(&self) -> u32 {
        SLOTS * self.width
    }

    #[inline(always)]
    pub(super) fn position<W: Word>(&self, bucket: W) -> W {
        bucket.times_low_halves(bucket.splat(self.end().into()))
    }

    /// A fingerprint's other bucket.
    ///
    /// The two add up to a hash of the fingerprint, modulo the count. Unlike the paper's xor, that
    /// works for any count. The sum is odd and the count even, so the two always differ.
    #[inline(always)]
    pub(super) fn partner<W: Word>(&self, bucket: W, fingerprint: W) -> W {
        let hash = remix(fingerprint.times(bucket.splat(GOLDEN_RATIO)));
        let difference = hash.scale(self.count).or(bucket.splat(1)).minus(bucket);
        difference.plus(difference.shift_right(32).and(bucket.splat(self.count.into())))
    }

    #[inline(always)]
    pub(super) fn fingerprints(&self, table: &[u8], bucket: u64) -> [u64; SLOTS as usize] {
        let mut fingerprints = [0; SLOTS as usize];
        for (slot, fingerprint) in (0..).zip(&mut fingerprints) {
            *fingerprint = self.get(table, bucket, slot * self.width);
        }
        fingerprints
    }

    #[inline(always)]
    pub(super) fn get(&self, table: &[u8], bucket: u64, place: u32) -> u64 {
        bits::read(table, self.position(bucket) + u64::from(place)) & bits::low(self.width)
    }

    #[inline(always)]
    pub(super) fn set(&self, table: &mut [u8], bucket: u64, place: u32, fingerprint: u64) {
        let position = self.position(bucket) + u64::from(place);
        bits::write(table, position, bits::low(self.width), fingerprint);
    }

    /// The place of the first slot that holds `value`, or else [`end`](Self::end).
    #[inline(always)]
    pub(super) fn find(&self, table: &[u8], bucket: u64, value: u64) -> u32 {
        let (position, wanted) = (self.position(bucket), self.fields.repeat(value));
        let in_part = |start: u32, otherwise: u32| {
            let equal =
                self.fields.first_zero(bits::read(table, position + u64::from(start)) ^ wanted);
            select_unpredictable(
                equal == 0,
                otherwise,
                start + equal.trailing_zeros() + 1 - self.width,
            )
        };
        let (mut start, mut found) = (self.end() - self.part, self.end());
        while start > 0 {
            found = in_part(start, found);
            start -= self.part;
        }
        in_part(0, found)
    }

    pub(super) fn copies(&self, table: &[u8], [first, second, fingerprint]: [u64; 3]) -> u32 {
        if self.matches(table, [first, second, fingerprint]) == 0 {
            return 0;
        }
        let mut copies = 0;
        for place in (0..SLOTS).map(|slot| slot * self.width) {
            copies += u32::from(self.get(table, first, place) == fingerprint);
            copies += u32::from(self.get(table, second, place) == fingerprint);
        }
        copies
    }

    /// Whether one load gives a whole bucket, as it does at rates down to about 1e-4.
    #[inline(always)]
    fn is_narrow(&self) -> bool {
        self.width <= NARROW
    }

    /// Not zero where either bucket has the fingerprint.
    #[inline(always)]
    fn matches<W: Word>(&self, table: &[u8], [first, second, fingerprint]: [W; 3]) -> W {
        let wanted = self.fields.repeat(fingerprint);
        let (first, second) = (self.position(first), self.position(second));
        let mut equal = self.matches_at(table, [first, second], wanted);
        if !self.is_narrow() {
            let mut start = self.part;
            while start < self.end() {
                let step = first.splat(start.into());
                equal =
                    equal.or(self.matches_at(table, [first.plus(step), second.plus(step)], wanted));
                start += self.part;
            }
        }
        equal
    }

    #[inline(always)]
    fn matches_at<W: Word>(&self, table: &[u8], [first, second]: [W; 2], wanted: W) -> W {
        let in_first = self.fields.first_zero(first.read_fields(table).xor(wanted));
        in_first.or(self.fields.first_zero(second.read_fields(table).xor(wanted)))
    }

    /// [`find_in_either`](Self::find_in_either) for narrow buckets. It gives the bucket's position.
    #[inline(always)]
    fn find_quickly(&self, table: &[u8], [first, second, value]: [u64; 3]) -> Option<(u64, u32)> {
        let ([first, second], wanted) =
            ([self.position(first), self.position(second)], self.fields.repeat(value));
        let top_in = |at| self.fields.first_zero(bits::read(table, at) ^ wanted).trailing_zeros();
        let (in_first, in_second) = (top_in(first), top_in(second));
        let top = in_first.min(in_second);
        let position = select_unpredictable(in_first <= in_second, first, second);
        (top < u64::BITS).then_some((position, top + 1 - self.width))
    }

    /// [`add`](Self::add) for narrow buckets of which one has room.
    #[inline(always)]
    fn add_quickly(&self, table: &mut [u8], spot: [u64; 3]) -> Option<bool> {
        let was_new = self.matches(table, spot) == 0;
        let (position, place) = self.find_quickly(table, [spot[0], spot[1], 0])?;
        bits::flip(table, position, spot[2] << place);
        Some(was_new)
    }

    /// [`take`](Self::take) for narrow buckets, with one store.
    #[inline(always)]
    fn take_quickly(&self, table: &mut [u8], spot: [u64; 3]) -> Option<()> {
        let (position, place) = self.find_quickly(table, spot)?;
        let held = bits::read(table, position);
        let empty_top = self.fields.first_zero(held).trailing_zeros();
        let past_last =
            select_unpredictable(empty_top == u64::BITS, self.end(), empty_top + 1 - self.width);
        let last = past_last.saturating_sub(self.width).max(place);
        let moved = held >> last & bits::low(self.width);
        bits::flip(table, position, (spot[2] ^ moved) << place ^ moved << last);
        Some(())
    }

    /// Takes out a fingerprint, if there is one. The last of its bucket fills the hole.
    #[inline(never)]
    fn take(&self, table: &mut [u8], spot: [u64; 3]) -> Option<()> {
        let (bucket, place) = self.find_in_either(table, spot)?;
        let last = self.find(table, bucket, 0).saturating_sub(self.width).max(place);
        self.set(table, bucket, place, self.get(table, bucket, last));
        self.set(table, bucket, last, 0);
        Some(())
    }

    /// Puts a fingerprint in the emptier of its buckets, which puts off the time when both are full.
    /// Tells whether it was new.
    #[inline(never)]
    fn add(&self, table: &mut [u8], spot: [u64; 3]) -> Result<bool, Refusal> {
        let was_new = self.matches(table, spot) == 0;
        let (bucket, place) = match self.find_in_either(table, [spot[0], spot[1], 0]) {
            Some(room) => room,
            None => self.make_room(table, spot)?,
        };
        self.set(table, bucket, place, spot[2]);
        Ok(was_new)
    }

    /// The bucket that has `value` at the lower place, and that place.
    #[inline(always)]
    fn find_in_either(&self, table: &[u8], [first, second, value]: [u64; 3]) -> Option<(u64, u32)> {
        let (in_first, in_second) =
            (self.find(table, first, value), self.find(table, second, value));
        let place = in_first.min(in_second);
        (place < self.end())
            .then_some((select_unpredictable(in_first <= in_second, first, second), place))
    }
}

/// A spot is two buckets and a fingerprint.
impl Lookup<3> for CuckooLayout {
    #[inline(always)]
    fn locate<W: Word>(&self, hash: W) -> [W; 3] {
        let bits = remix(hash).shift_right(64 - self.buckets.width);
        let fingerprint = bits.or(bits.minus(hash.splat(1)).shift_right(63));
        let first = hash.scale(self.buckets.count);
        [first, self.buckets.partner(first, fingerprint), fingerprint]
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, table: &[u8], [first, second, _]: [u64; 3]) {
        for bucket in [first, second] {
            // An eighth of the loads reach into a second cache line.
            let position = self.buckets.position(bucket);
            bits::prefetch(level, table, position);
            bits::prefetch(
                level,
                table,
                position + u64::from(self.buckets.end() - self.buckets.part) + 56,
            );
        }
    }

    #[inline(always)]
    fn holds<S: Simd>(&self, _: S, table: &[u8], spot: [u64; 3]) -> bool {
        #[inline(never)]
        fn wide(
            buckets: &Buckets,
            table: &[u8],
            first: u64,
            second: u64,
            fingerprint: u64,
        ) -> bool {
            buckets.matches(table, [first, second, fingerprint]) != 0
        }
        if self.buckets.is_narrow() {
            self.buckets.matches(table, spot) != 0
        } else {
            wide(&self.buckets, table, spot[0], spot[1], spot[2])
        }
    }

    #[inline(always)]
    fn holds_each<W: Word>(&self, table: &[u8], spots: [W; 3]) -> Option<u8> {
        Some(self.buckets.matches(table, spots).zeros() ^ bits::low(W::WIDTH as u32) as u8)
    }
}

impl Update<3> for CuckooLayout {
    #[inline(always)]
    fn add<S: Simd>(&mut self, _: S, table: &mut [u8], spot: [u64; 3]) -> Result<bool, Refusal> {
        let quickly =
            if self.buckets.is_narrow() { self.buckets.add_quickly(table, spot) } else { None };
        let was_new = match quickly {
            Some(was_new) => was_new,
            None => self.buckets.add(table, spot)?,
        };
        self.keys += 1;
        Ok(was_new)
    }

    #[inline(always)]
    fn take<S: Simd>(&mut self, _: S, table: &mut [u8], spot: [u64; 3]) -> bool {
        let taken = match self.buckets.is_narrow() {
            true => self.buckets.take_quickly(table, spot),
            false => self.buckets.take(table, spot),
        };
        self.keys = self.keys.saturating_sub(taken.is_some().into());
        taken.is_some()
    }
}
