//! Up to 512 members of one class, stored transposed: a row holds one bit of each.

use crate::Error;
use crate::batch::{self, Kernel};
use crate::bloom::part::{Part, describe};
use crate::config::Config;
use crate::key::{Digests, mix};
use crate::simd::cache::Level;
use crate::simd::{LANES, LINE_BYTES, Line, Simd, Word, lanes_of};
use crate::sizing::TileSize;

/// One bit for each column of a tile.
pub(super) type Columns = [u64; LANES];

/// The hash that picks a key's row in one slice of every tile. Each slice mixes afresh: with double
/// hashing, keys that meet in two slices would meet in all, which small members would notice.
#[inline(always)]
pub(super) fn slice_hash<W: Word>(config: &Config, digest: W, slice: u32) -> W {
    let salt = |index| config.hasher.salt(index);
    mix(mix(digest, salt(0)), (salt(1) | 1).wrapping_mul(slice.into()))
}

#[derive(Clone)]
pub(super) struct Tile {
    pub(super) size: TileSize,
    /// The columns in use, from the first. There is at least one.
    pub(super) members: u32,
    pub(super) part: Part,
}

impl Tile {
    /// A tile with no members yet.
    pub(super) fn empty(size: TileSize) -> Result<Self, Error> {
        Ok(Self { size, members: 0, part: Part::zeroed(&[], size.lines())? })
    }

    /// The size and members that a stored tile's numbers describe.
    pub(super) fn described_by(k: u32, numbers: [u64; 3]) -> Option<(TileSize, u32)> {
        let [class, slice_rows, members] = numbers;
        let slice_rows = u32::try_from(slice_rows).ok().filter(|&rows| rows > 0)?;
        let members =
            u32::try_from(members).ok().filter(|n| (1..=TileSize::MAX_WIDTH).contains(n))?;
        Some((TileSize { k, class, slice_rows, width: 0 }.holding(members), members))
    }

    /// The member in each column that is in use, as little-endian bytes.
    #[inline(always)]
    pub(super) fn ids<'a>(&'a self, body: &'a [Line]) -> &'a [[u8; 4]] {
        &self.part.contents(body).as_flattened().as_chunks().0[..self.members as usize]
    }

    #[inline(always)]
    pub(super) fn rows<'a>(&'a self, body: &'a [Line]) -> &'a [u8] {
        self.part.contents(body)[self.size.id_lines()..].as_flattened()
    }

    /// The columns that are in use.
    #[inline(always)]
    pub(super) fn in_use(&self) -> Columns {
        let mut columns = [0; LANES];
        for (lane, columns) in columns.iter_mut().enumerate() {
            let unused = (64 * (lane as u64 + 1)).saturating_sub(self.members.into());
            *columns = if unused < 64 { u64::MAX >> unused } else { 0 };
        }
        columns
    }

    /// The AND of a key's rows. Bits beyond the tile's width are unspecified.
    #[inline(always)]
    pub(super) fn holding(&self, body: &[Line], hashes: &[u64]) -> Columns {
        // A load no wider than the row needs touches fewer cache lines.
        let rows = self.rows(body);
        match self.size.width {
            257.. => self.and_rows::<LINE_BYTES>(rows, hashes),
            65..=256 => self.and_rows::<32>(rows, hashes),
            _ => {
                let mut all = u64::MAX;
                for (slice, &hash) in hashes.iter().enumerate() {
                    all &= narrow_row(rows, self.first_bit(slice, hash));
                }
                [all, 0, 0, 0, 0, 0, 0, 0]
            }
        }
    }

    /// Starts loading a key's rows.
    #[inline(always)]
    pub(super) fn prefetch(&self, level: Level, body: &[Line], hashes: &[u64]) {
        let rows = self.rows(body);
        for (slice, &hash) in hashes.iter().enumerate() {
            let first = (self.first_bit(slice, hash) / 8) as usize;
            level.prefetch(rows, first);
            if !self.size.width.is_power_of_two() {
                level.prefetch(rows, first + self.size.width as usize / 8 - 1);
            }
        }
    }

    #[inline(always)]
    fn first_bit(&self, slice: usize, hash: u64) -> u64 {
        let TileSize { slice_rows, width, .. } = self.size;
        (slice as u64 * u64::from(slice_rows) + hash.scale(slice_rows)) * u64::from(width)
    }

    #[inline(always)]
    fn and_rows<const BYTES: usize>(&self, rows: &[u8], hashes: &[u64]) -> Columns {
        let mut all = [u8::MAX; BYTES];
        for (slice, &hash) in hashes.iter().enumerate() {
            let row = &rows[(self.first_bit(slice, hash) / 8) as usize..][..BYTES];
            for byte in 0..BYTES {
                all[byte] &= row[byte];
            }
        }
        let mut line = [0; LINE_BYTES];
        line[..BYTES].copy_from_slice(&all);
        lanes_of(&line)
    }

    /// Row number `row`. Bits beyond the tile's width are unspecified.
    #[inline(always)]
    pub(super) fn row(&self, rows: &[u8], row: u64) -> Columns {
        let first_bit = row * u64::from(self.size.width);
        let line = rows[(first_bit / 8) as usize..].first_chunk().expect("a spare line follows");
        let mut columns = lanes_of(line);
        columns[0] >>= first_bit % 8;
        columns
    }

    /// Makes sure of a free column, by copying the tile into a wider one if need be.
    pub(super) fn make_room(&mut self, body: &[Line]) -> Result<(), Error> {
        if self.members < self.size.width {
            return Ok(());
        }
        let size = self.size.holding(self.members + 1);
        let mut part = Part::zeroed(&[], size.lines())?;
        let (ids, rows) = part.contents_mut(&mut []).split_at_mut(size.id_lines());
        ids.as_flattened_mut().as_chunks_mut().0[..self.members as usize]
            .copy_from_slice(self.ids(body));
        let (old_rows, rows, in_use) = (self.rows(body), rows.as_flattened_mut(), self.in_use());
        if size.width <= 8 {
            for row in 0..size.rows() {
                let bits = narrow_row(old_rows, row * u64::from(self.size.width)) & in_use[0];
                let first_bit = row * u64::from(size.width);
                rows[(first_bit / 8) as usize] |= (bits as u8) << (first_bit % 8);
            }
        } else {
            for row in 0..size.rows() {
                // The zeros past this row's end are overwritten by the rows that follow.
                let bits = and(self.row(old_rows, row), in_use).map(u64::to_le);
                let first_byte = row as usize * (size.width as usize / 8);
                rows[first_byte..][..LINE_BYTES].copy_from_slice(bytemuck::bytes_of(&bits));
            }
        }
        *self = Self { size, members: self.members, part };
        Ok(())
    }

    /// Gives the free column to a member.
    pub(super) fn add(&mut self, config: &Config, body: &mut [Line], id: u32, keys: Digests<'_>) {
        let (size, column) = (self.size, self.members);
        self.members += 1;
        let numbers = [size.class, size.slice_rows.into(), self.members.into()];
        describe(&mut self.part.stored_mut(body)[0], &numbers);
        let (ids, rows) = self.part.contents_mut(body).split_at_mut(size.id_lines());
        ids.as_flattened_mut().as_chunks_mut().0[column as usize] = id.to_le_bytes();
        for slice in 0..size.k {
            let kernel = SetBits { config, size, slice, column, rows: rows.as_flattened_mut() };
            batch::run(config.engine, kernel, keys, &mut []);
        }
    }
}

/// The 57 or more bits that start at `first_bit`: all 64 if that starts a byte.
#[inline(always)]
fn narrow_row(rows: &[u8], first_bit: u64) -> u64 {
    let bytes = rows[(first_bit / 8) as usize..].first_chunk().expect("a spare line follows");
    u64::from_le_bytes(*bytes) >> (first_bit % 8)
}

#[inline(always)]
pub(super) fn and(mut left: Columns, right: Columns) -> Columns {
    for lane in 0..LANES {
        left[lane] &= right[lane];
    }
    left
}

/// Sets one column's bit in each key's row of one slice.
struct SetBits<'a> {
    config: &'a Config,
    size: TileSize,
    slice: u32,
    column: u32,
    rows: &'a mut [u8],
}

impl Kernel<1> for SetBits<'_> {
    const ANSWERS: bool = false;
    const REPEATABLE: bool = true;

    #[inline(always)]
    fn footprint(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    fn locate<W: Word>(&self, digest: W) -> [W; 1] {
        let (rows, width) = (self.size.slice_rows, u64::from(self.size.width));
        let row = slice_hash(self.config, digest, self.slice).scale(rows);
        let first = u64::from(self.slice) * u64::from(rows) * width + u64::from(self.column);
        [row.times_low_halves(row.splat(width)).plus(row.splat(first))]
    }

    #[inline(always)]
    fn prefetch(&self, level: Level, [bit]: [u64; 1]) {
        level.prefetch(self.rows, (bit / 8) as usize);
    }

    #[inline(always)]
    fn apply<S: Simd>(&mut self, _: S, [bit]: [u64; 1]) -> bool {
        self.rows[(bit / 8) as usize] |= 1 << (bit % 8);
        false
    }
}
