//! The instruction sets, and the one dispatch between them.
//!
//! An instruction set is a zero-sized token that only detection can make. Holding one proves that
//! its instructions exist, so its operations are safe to call. An algorithm is a [`Task`], written
//! once and generic over the token; [`Engine::run`] compiles it for each set and picks one per call.
//!
//! Everything that a task calls must be `#[inline(always)]`. A function that is not inlined loses
//! the task's target features, and each intrinsic in it becomes a call.

#[cfg(x86_vectors)]
mod avx2;
#[cfg(x86_vectors)]
mod avx512;
mod backend;
pub(crate) mod cache;
mod engine;
mod fields;
mod portable;
mod scalar;
mod slots;
pub(crate) mod split_block;
mod word;

pub use backend::Backend;
pub(crate) use engine::Engine;
pub(crate) use fields::FIELD_BITS;
pub(crate) use scalar::Scalar;
pub(crate) use slots::{Slots, nonzero_bytes};
pub(crate) use word::Word;

/// Bytes in a cache line, and so in a block.
pub(crate) const LINE_BYTES: usize = 64;
/// 64-bit lanes in a line.
pub(crate) const LANES: usize = 8;
/// Keys that the pipeline handles together: one 512-bit vector of digests.
pub(crate) const GROUP: usize = 8;

/// Eight little-endian lanes. Lines are bytes, so that kernels run on stored filters at any offset
/// and on any byte order; owned storage aligns them.
pub(crate) type Line = [u8; LINE_BYTES];

/// The lanes of a line as numbers.
#[inline(always)]
pub(crate) fn lanes_of(line: &Line) -> [u64; LANES] {
    bytemuck::cast::<Line, [u64; LANES]>(*line).map(u64::from_le)
}

/// The bits of a pattern that hold positions.
pub(crate) const POSITION_BITS: u64 = 0x3f3f_3f3f_3f3f_3f3f;

/// The bits of a pattern that leave lanes out.
pub(crate) const UNUSED_LANES: u64 = 0x4040_4040_4040_4040;

/// The bits that a pattern names, lane by lane. Byte `i` of a pattern is the position of a bit in
/// lane `i`, or 64 and up to leave that lane out.
#[inline(always)]
pub(crate) fn bits_of(pattern: u64) -> [u64; LANES] {
    // One load, where a shift that gives zero past 63 takes four scalar instructions.
    static BIT: [u64; 256] = {
        let mut table = [0; 256];
        let mut position = 0;
        while position < 64 {
            table[position] = 1 << position;
            position += 1;
        }
        table
    };
    pattern.to_le_bytes().map(|position| BIT[usize::from(position)])
}

/// The x86 byte shuffle that leaves byte `i` of a broadcast pattern alone in lane `i`. A widening
/// load does the same, but the compiler then adds a range check to the shift that follows.
#[cfg(x86_vectors)]
const BYTE_PER_LANE: [i64; LANES] = [-256, -255, -254, -253, -252, -251, -250, -249];

/// Work that is compiled once for each instruction set.
pub(crate) trait Task {
    type Output;

    /// Must be `#[inline(always)]`.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// The operations of one instruction set. All sets give the same results.
pub(crate) trait Simd: slots::LoadLanes + split_block::SplitBlocks {
    /// The widest run of 64-bit numbers that this set hashes at a profit.
    type Word: Word;

    /// Runs a task out of line, with this set's scalar instructions. It is for a kernel's long and rare paths,
    /// which are then compiled once and not at each place where the pipeline applies a key.
    #[inline(never)]
    fn apart<T: Task>(self, task: T) -> T::Output {
        task.run(self)
    }

    /// The first [`Word::WIDTH`] values.
    fn load(self, values: &[u64]) -> Self::Word;

    /// The first [`Word::WIDTH`] values, zero-extended.
    fn load_u32(self, values: &[u32]) -> Self::Word;

    /// The first [`Word::WIDTH`] values, sign-extended.
    fn load_i32(self, values: &[i32]) -> Self::Word;

    /// Whether the line has every bit of the pattern (see [`bits_of`]).
    fn has_all(self, line: &Line, pattern: u64) -> bool;

    /// Sets every bit of the pattern, and tells whether any was clear.
    fn set_all(self, line: &mut Line, pattern: u64) -> bool;

    /// Bit `i` tells whether `lines[indexes[i]]` has all of `patterns[i]`.
    #[inline(always)]
    fn has_all_group(self, lines: &[Line], indexes: &[u64; GROUP], patterns: &[u64; GROUP]) -> u8 {
        let mut answers = 0;
        for key in (0..GROUP).rev() {
            let found = self.has_all(&lines[indexes[key] as usize], patterns[key]);
            answers = answers << 1 | u8::from(found);
        }
        answers
    }

    /// Only set bit number `rank` of `word`, counting from 0, or zero if it has too few. `rank` must
    /// be below 64.
    #[inline(always)]
    fn nth_one(self, word: u64, rank: u32) -> u64 {
        fields::nth_one(word, rank)
    }

    /// Bit `i` is the parity of the bits that the masks pick from lane `i` of their lines.
    #[inline(always)]
    fn parities(self, lines: [&Line; 3], masks: [u64; 3]) -> u8 {
        let [a, b, c] = [lanes_of(lines[0]), lanes_of(lines[1]), lanes_of(lines[2])];
        let mut parities = 0;
        for lane in (0..LANES).rev() {
            let picked = a[lane] & masks[0] ^ b[lane] & masks[1] ^ c[lane] & masks[2];
            parities = parities << 1 | picked.count_ones() as u8 & 1;
        }
        parities
    }

    /// Bit `i` is bit `rows[i] - rows[0]` of `window`, unless any of those is past bit `reach`, which
    /// must be below 32.
    #[inline(always)]
    fn pick_bits(self, window: u32, reach: u32, rows: &[u32; 16]) -> Option<u16> {
        let (mut picked, mut furthest) = (0, 0);
        for (bit, row) in rows.iter().enumerate() {
            let offset = row.wrapping_sub(rows[0]);
            furthest = offset.max(furthest);
            picked |= (window.wrapping_shr(offset) & 1) << bit;
        }
        (furthest <= reach).then_some(picked as u16)
    }

    /// Writes the values whose bit is set in `keep` to the front of `kept`, in order. What follows them
    /// is unspecified.
    #[inline(always)]
    fn compress(self, values: [u32; 16], keep: u16, kept: &mut [u32; 16]) {
        let mut count = 0;
        for (bit, value) in values.into_iter().enumerate() {
            kept[count % 16] = value;
            count += usize::from(keep >> bit & 1);
        }
    }
}
