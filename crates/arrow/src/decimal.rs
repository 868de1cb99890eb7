//! The digest of a decimal, which depends on its value and not on its width or scale.
//!
//! A whole number is the integer key of the same value. Any other is the pair of its digits and
//! its scale, without trailing zeros.

use arrow_buffer::i256;
use bloomline::{Key, KeyHasher};

/// The digest of `digits / 10^scale`.
#[inline]
pub(crate) fn digest(digits: i128, scale: i8, hasher: &KeyHasher) -> u64 {
    // Nearly all decimals fit 64 bits, where dividing by ten is one multiplication.
    let (Ok(mut digits), mut scale @ 0..) = (i64::try_from(digits), scale) else {
        return wide_digest(i256::from_i128(digits), scale, hasher);
    };
    while scale > 0 && digits % 10 == 0 {
        (digits, scale) = (digits / 10, scale - 1);
    }
    scaled(digits.digest(hasher), scale, hasher)
}

/// The digest of the decimal `digits / 10^scale`, of any width and scale. As a `u64` key it stands
/// for that value in a column of decimals.
pub fn wide_digest(mut digits: i256, mut scale: i8, hasher: &KeyHasher) -> u64 {
    let ten = i256::from_i128(10);
    while scale > 0 && digits % ten == i256::ZERO {
        (digits, scale) = (digits / ten, scale - 1);
    }
    // Where the number outgrows 256 bits, every spelling of it stops at the same scale.
    while scale < 0
        && let Some(larger) = digits.checked_mul(ten)
    {
        (digits, scale) = (larger, scale + 1);
    }
    let digits = match digits.to_i128() {
        Some(narrow) => narrow.digest(hasher),
        None => digits.to_le_bytes().digest(hasher),
    };
    scaled(digits, scale, hasher)
}

#[inline]
fn scaled(digits: u64, scale: i8, hasher: &KeyHasher) -> u64 {
    if scale == 0 { digits } else { (digits, scale).digest(hasher) }
}
