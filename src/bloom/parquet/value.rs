//! Values as the format hashes them: XXH64, with seed 0, of their plain little-endian bytes.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use bytemuck::cast_slice;
use twox_hash::XxHash64;

use crate::simd::Word;
use crate::{Digests, KeyHasher, Keys};

/// A value of one of Parquet's physical types.
///
/// | Physical type | Rust types |
/// | --- | --- |
/// | `INT32` | `i32`, `u32`, `i16`, `u16`, `i8`, `u8` |
/// | `INT64` | `i64`, `u64` |
/// | `FLOAT`, `DOUBLE` | `f32`, `f64` |
/// | `BYTE_ARRAY`, `FIXED_LEN_BYTE_ARRAY`, `INT96` | `str`, `String`, `[u8]`, `Vec<u8>`, `[u8; N]` |
///
/// Unlike a [`Key`](crate::Key), the type matters: the format hashes `7i32` and `7i64` differently.
/// Probe with the type of the column.
pub trait ParquetValue: Plain {}

impl<V: Plain + ?Sized> ParquetValue for V {}

/// The working part of [`ParquetValue`]. Users cannot name it.
pub trait Plain {
    const FORM: Form;

    /// The value, in its [`Form`].
    fn word(&self) -> u64;

    /// The slice itself, if its values are their own words.
    #[inline(always)]
    fn in_place(_values: &[Self]) -> Option<Digests<'_>>
    where
        Self: Sized,
    {
        None
    }
}

/// How a value travels to the kernels: a number as its bits, which they hash a vector at a time,
/// and anything longer as its hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Int32,
    Int64,
    Float,
    Double,
    Hash,
}

impl Form {
    #[inline(always)]
    pub(super) fn hash<W: Word>(self, word: W) -> W {
        match self {
            Self::Int32 | Self::Float => avalanche(absorb_four(start(word, 4), word)),
            Self::Int64 | Self::Double => avalanche(absorb_eight(start(word, 8), word)),
            Self::Hash => word,
        }
    }

    /// A float's sign bit, and the bits of its infinity.
    #[inline(always)]
    pub(super) fn sign_and_infinity(self) -> Option<(u64, u64)> {
        match self {
            Self::Float => Some((1 << 31, f32::INFINITY.to_bits().into())),
            Self::Double => Some((1 << 63, f64::INFINITY.to_bits())),
            Self::Int32 | Self::Int64 | Self::Hash => None,
        }
    }
}

/// The format's hash of a value, to probe many filters with or to take from another library.
///
/// It stands for the exact bytes: the hash of 0.0 does not find -0.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParquetHash(pub u64);

impl ParquetHash {
    /// Hashes a value.
    #[inline]
    pub fn of<V: ParquetValue + ?Sized>(value: &V) -> Self {
        Self(V::FORM.hash(value.word()))
    }
}

macro_rules! plain {
    ($([$($generics:tt)*] $type:ty: $form:ident, |$value:ident| $word:expr $(, $digests:ident)?;)+) => {$(
        impl<$($generics)*> Plain for $type {
            const FORM: Form = Form::$form;

            #[inline(always)]
            fn word(&self) -> u64 {
                let $value = self;
                $word
            }

            $(#[inline(always)]
            fn in_place(values: &[Self]) -> Option<Digests<'_>> {
                Some(Digests::$digests(cast_slice(values)))
            })?
        }
    )+};
}

plain! {
    [] i8: Int32, |value| i32::from(*value).word();
    [] u8: Int32, |value| i32::from(*value).word();
    [] i16: Int32, |value| i32::from(*value).word();
    [] u16: Int32, |value| i32::from(*value).word();
    [] i32: Int32, |value| value.cast_unsigned().into(), U32;
    [] u32: Int32, |value| (*value).into(), U32;
    [] i64: Int64, |value| value.cast_unsigned(), U64;
    [] u64: Int64, |value| *value, U64;
    [] f32: Float, |value| value.to_bits().into(), U32;
    [] f64: Double, |value| value.to_bits(), U64;
    [] ParquetHash: Hash, |hash| hash.0;
    [] [u8]: Hash, |bytes| XxHash64::oneshot(0, bytes);
    [] Vec<u8>: Hash, |bytes| bytes[..].word();
    [] str: Hash, |text| text.as_bytes().word();
    [] String: Hash, |text| text.as_bytes().word();
    [const N: usize] [u8; N]: Hash, |bytes| hash_of_array(bytes);
}

macro_rules! plain_behind {
    ($($pointer:ty),+) => {$(
        impl<V: Plain + ?Sized> Plain for $pointer {
            const FORM: Form = V::FORM;

            #[inline(always)]
            fn word(&self) -> u64 {
                (**self).word()
            }
        }
    )+};
}

plain_behind!(&V, Box<V>);

/// Values as a batch for the pipeline, which takes their words for digests.
pub(super) struct Words<'a, V>(pub(super) &'a [V]);

impl<V: Plain> Keys for Words<'_, V> {
    #[inline(always)]
    fn key_count(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn digest_at(&self, row: usize, _: &KeyHasher) -> u64 {
        self.0[row].word()
    }

    #[inline(always)]
    fn digests_in(&self, rows: Range<usize>, _: &KeyHasher) -> impl Iterator<Item = u64> {
        self.0[rows].iter().map(V::word)
    }

    #[inline(always)]
    fn as_digests(&self) -> Option<Digests<'_>> {
        V::in_place(self.0)
    }
}

// XXH64 (Yann Collet) for inputs under 32 bytes, in steps that work on vectors.
const PRIME_1: u64 = 0x9e37_79b1_85eb_ca87;
const PRIME_2: u64 = 0xc2b2_ae3d_27d4_eb4f;
const PRIME_3: u64 = 0x1656_67b1_9e37_79f9;
const PRIME_4: u64 = 0x85eb_ca77_c2b2_ae63;
const PRIME_5: u64 = 0x27d4_eb2f_1656_67c5;

#[inline(always)]
fn start<W: Word>(like: W, length: usize) -> W {
    like.splat(PRIME_5 + length as u64)
}

#[inline(always)]
fn rotate_and_multiply<W: Word>(word: W, bits: u64, prime: u64) -> W {
    word.rotate_left_by(word.splat(bits)).times(word.splat(prime))
}

#[inline(always)]
fn absorb_eight<W: Word>(state: W, bytes: W) -> W {
    let lane = rotate_and_multiply(bytes.times(bytes.splat(PRIME_2)), 31, PRIME_1);
    rotate_and_multiply(state.xor(lane), 27, PRIME_1).plus(state.splat(PRIME_4))
}

#[inline(always)]
fn absorb_four<W: Word>(state: W, bytes: W) -> W {
    let lane = bytes.times(bytes.splat(PRIME_1));
    rotate_and_multiply(state.xor(lane), 23, PRIME_2).plus(state.splat(PRIME_3))
}

#[inline(always)]
fn avalanche<W: Word>(state: W) -> W {
    let state = state.xor(state.shift_right(33)).times(state.splat(PRIME_2));
    let state = state.xor(state.shift_right(29)).times(state.splat(PRIME_3));
    state.xor(state.shift_right(32))
}

/// With the length known this unrolls, and the compiler vectorises a batch of UUIDs or decimals.
#[inline(always)]
fn hash_of_array<const N: usize>(bytes: &[u8; N]) -> u64 {
    if N >= 32 {
        return bytes[..].word();
    }
    let (eights, rest) = bytes.as_chunks();
    let (fours, ones) = rest.as_chunks();
    let mut state = start(0, N);
    for &eight in eights {
        state = absorb_eight(state, u64::from_le_bytes(eight));
    }
    for &four in fours {
        state = absorb_four(state, u32::from_le_bytes(four).into());
    }
    for &one in ones {
        state = rotate_and_multiply(state ^ u64::from(one).wrapping_mul(PRIME_5), 11, PRIME_1);
    }
    avalanche(state)
}
