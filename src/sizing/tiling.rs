//! The tiles of a bit-sliced index.
//!
//! Members of one *class* of sizes share tiles, so a small one does not pay for a large one (as in
//! COBS: Bingmann, Bradley, Gauger and Iqbal, 2019). A tile has a column for each of its members,
//! and `k` *slices* of rows, in each of which a key has one row.

use libm::{ceil, expm1, log1p, log2, pow, round};

use super::{Shape, Target, collision_rate, rate_budget};
use crate::Error;
use crate::simd::LINE_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TileSize {
    pub(crate) k: u32,
    /// The keys that each member may have.
    pub(crate) class: u64,
    pub(crate) slice_rows: u32,
    /// The bits in a row.
    pub(crate) width: u32,
}

/// The least number of the form 2^n or 3 * 2^n that is at least `count`, which must be below 2^63.
fn step_up(count: u64) -> u64 {
    let power = count.next_power_of_two();
    if count <= power / 4 * 3 { power / 4 * 3 } else { power }.max(1)
}

impl TileSize {
    /// A row of a full tile is one cache line.
    pub(crate) const MAX_WIDTH: u32 = 8 * LINE_BYTES as u32;
    /// A slice has at most 2^32 rows, and needs more rows than keys.
    pub(crate) const MAX_KEYS: u64 = 1 << 31;
    const TOO_MANY_KEYS: Error = Error::InvalidArgument("a member has too many keys for its rate");

    /// The `k` that takes the least memory, unless the user fixed one.
    pub(crate) fn k_for(rate: f64, fixed: Option<u32>) -> Result<u32, Error> {
        Target::Rate(rate).check()?;
        let k = fixed.unwrap_or((round(-log2(rate)) as u32).clamp(1, Shape::MAX_K));
        Shape::sections_for(k).map(|_| k)
    }

    /// The class of a member with this many distinct keys.
    pub(crate) fn class_of(keys: u64) -> Result<u64, Error> {
        // Smaller classes would save a few bytes for each member, and cost every query a tile each.
        const SMALLEST: u64 = 16;
        if keys > Self::MAX_KEYS {
            Err(Self::TOO_MANY_KEYS)
        } else {
            Ok(step_up(keys.max(SMALLEST)))
        }
    }

    /// The smallest tile for one member of a class that keeps to `rate`.
    pub(crate) fn new(k: u32, class: u64, rate: f64) -> Result<Self, Error> {
        let fill = pow(rate_budget(class, rate)?, 1.0 / f64::from(k));
        let rows = ceil(-1.0 / expm1(log1p(-fill) / class as f64)) as u64;
        let slice_rows = u32::try_from(rows.max(2)).map_err(|_| Self::TOO_MANY_KEYS)?;
        Ok(Self { k, class, slice_rows, width: 1 })
    }

    /// The narrowest such tile for `members` members. A row never crosses a byte unless it is whole bytes.
    pub(crate) fn holding(self, members: u32) -> Self {
        let width = if members <= 16 {
            members.next_power_of_two()
        } else {
            step_up(members.into()) as u32
        };
        Self { width, ..self }
    }

    /// The expected rate of a member with `keys` keys. Slices are independent, so this is exact.
    pub(crate) fn rate(self, keys: u64) -> f64 {
        let fill = -expm1(keys as f64 * log1p(-1.0 / f64::from(self.slice_rows)));
        pow(fill, self.k.into()) + collision_rate(keys)
    }

    #[inline(always)]
    pub(crate) fn rows(self) -> u64 {
        u64::from(self.k) * u64::from(self.slice_rows)
    }

    /// The lines that hold a 32-bit member id for each column.
    #[inline(always)]
    pub(crate) fn id_lines(self) -> usize {
        (4 * self.width as usize).div_ceil(LINE_BYTES)
    }

    /// The lines of ids and rows, and a spare one that lets any row be read as a whole line.
    pub(crate) fn lines(self) -> u64 {
        let row_lines = (self.rows() * u64::from(self.width)).div_ceil(Self::MAX_WIDTH.into());
        self.id_lines() as u64 + row_lines + 1
    }
}
