//! Arithmetic that reads the same on one key and on a vector of keys.

/// One or more 64-bit numbers, with wrapping arithmetic on each.
///
/// Hashing and addressing are written once over this trait: single calls use `u64`, and batches use
/// the vector type of their instruction set. A vector value can only come from a token, so having
/// one proves that its instructions exist.
pub(crate) trait Word: Copy {
    /// How many numbers.
    const WIDTH: usize;

    /// Whether one instruction takes a whole group. Each step of hashing is then a few instructions,
    /// and not a dozen.
    const WHOLE_GROUP: bool = false;

    /// A word of the same kind with `value` in every place.
    fn splat(self, value: u64) -> Self;

    /// Writes the first [`Self::WIDTH`] places of `out`.
    fn store(self, out: &mut [u64]);

    fn xor(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

    /// `(self ^ self >> 32) * factor`: one round of mixing.
    #[inline(always)]
    fn fold_and_multiply(self, factor: u64) -> Self {
        self.xor(self.shift_right(32)).times(self.splat(factor))
    }

    /// The 64-bit product of the low halves.
    fn times_low_halves(self, other: Self) -> Self;

    /// `bits` must be below 64.
    fn shift_right(self, bits: u32) -> Self;

    /// Rotates each number by the matching one in `bits`, which must be below 64.
    fn rotate_left_by(self, bits: Self) -> Self;

    fn minus(self, other: Self) -> Self;

    /// Shifts each number by the matching one in `bits`, which must be below 64.
    fn shift_left_by(self, bits: Self) -> Self;

    /// Bit `i` tells whether number `i` is zero.
    fn zeros(self) -> u8;

    /// Takes each number as the position of a bit in `bytes`, and reads at least
    /// [`FIELD_BITS`](super::FIELD_BITS) bits from there up. Eight bytes must follow each position;
    /// where they do not, the result is unspecified or a panic.
    fn read_fields(self, bytes: &[u8]) -> Self;

    /// Maps a hash onto `0..range` by its top bits: `self * range / 2^64` (Lemire's reduction).
    #[inline(always)]
    fn scale(self, range: u32) -> Self {
        self.scale_with_fraction(range).shift_right(32)
    }

    /// [`scale`](Self::scale) in the high half, and 32 bits of its fraction in the low half.
    #[inline(always)]
    fn scale_with_fraction(self, range: u32) -> Self {
        let range = self.splat(range.into());
        let carry = self.times_low_halves(range).shift_right(32);
        self.shift_right(32).times_low_halves(range).plus(carry)
    }
}

impl Word for u64 {
    const WIDTH: usize = 1;

    #[inline(always)]
    fn splat(self, value: u64) -> Self {
        value
    }

    #[inline(always)]
    fn store(self, out: &mut [u64]) {
        out[0] = self;
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self & other
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        self | other
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    #[inline(always)]
    fn times_low_halves(self, other: Self) -> Self {
        u64::from(self as u32) * u64::from(other as u32)
    }

    #[inline(always)]
    fn shift_right(self, bits: u32) -> Self {
        self >> bits
    }

    #[inline(always)]
    fn rotate_left_by(self, bits: Self) -> Self {
        self.rotate_left(bits as u32)
    }

    #[inline(always)]
    fn minus(self, other: Self) -> Self {
        self.wrapping_sub(other)
    }

    #[inline(always)]
    fn shift_left_by(self, bits: Self) -> Self {
        self << bits
    }

    #[inline(always)]
    fn zeros(self) -> u8 {
        (self == 0).into()
    }

    #[inline(always)]
    fn read_fields(self, bytes: &[u8]) -> Self {
        let first = (self / 8) as usize;
        u64::from_le_bytes(bytes[first..first + 8].try_into().unwrap()) >> (self % 8)
    }

    #[inline(always)]
    fn scale_with_fraction(self, range: u32) -> Self {
        ((u128::from(self) * u128::from(range)) >> 32) as u64
    }

    #[inline(always)]
    fn scale(self, range: u32) -> Self {
        ((u128::from(self) * u128::from(range)) >> 64) as u64
    }
}
