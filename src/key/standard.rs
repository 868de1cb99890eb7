//! The standard library's types as keys.

use alloc::borrow::{Cow, ToOwned};
use alloc::boxed::Box;
use alloc::rc::Rc;
use alloc::string::String;
#[cfg(target_has_atomic = "ptr")]
use alloc::sync::Arc;
use alloc::vec::Vec;

use bytemuck::{cast_slice, try_cast_slice};

use super::{Digests, Key, KeyHasher};

/// An integer's digest is its value modulo 2^64.
macro_rules! integer_keys {
    ($($integer:ty $(: |$keys:ident| $in_place:expr)?,)+) => {$(
        impl Key for $integer {
            #[inline(always)]
            fn digest(&self, _: &KeyHasher) -> u64 {
                *self as u64
            }

            $(#[inline(always)]
            fn slice_as_digests($keys: &[Self]) -> Option<Digests<'_>> {
                Some($in_place)
            })?
        }
    )+};
}

integer_keys! {
    bool, u8, i8, u16, i16, char,
    u32: |keys| Digests::U32(keys),
    i32: |keys| Digests::I32(keys),
    u64: |keys| Digests::U64(keys),
    i64: |keys| Digests::U64(cast_slice(keys)),
    usize: |keys| pointer_sized(keys)?,
    isize: |keys| pointer_sized(keys)?,
}

#[inline(always)]
fn pointer_sized<T: bytemuck::Pod>(keys: &[T]) -> Option<Digests<'_>> {
    try_cast_slice(keys).ok().filter(|_| size_of::<T>() == 8).map(Digests::U64)
}

impl Key for u128 {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        let (low, high) = (*self as u64, (*self >> 64) as u64);
        if high == 0 { low } else { hasher.combine(low, high) }
    }
}

impl Key for i128 {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        match i64::try_from(*self) {
            Ok(narrow) => narrow.digest(hasher),
            Err(_) => (*self as u128).digest(hasher),
        }
    }
}

impl Key for f64 {
    #[inline(always)]
    fn digest(&self, _: &KeyHasher) -> u64 {
        // Spelled out, since `f64::NAN` promises no particular bits.
        const NAN: u64 = 0x7ff8_0000_0000_0000;
        // Adding zero turns -0.0 into 0.0 and changes nothing else.
        if self.is_nan() { NAN } else { (self + 0.0).to_bits() }
    }
}

impl Key for f32 {
    #[inline(always)]
    fn digest(&self, hasher: &KeyHasher) -> u64 {
        f64::from(*self).digest(hasher)
    }
}

macro_rules! byte_keys {
    ($([$($generics:tt)*] $bytes:ty,)+) => {$(
        impl<$($generics)*> Key for $bytes {
            #[inline(always)]
            fn digest(&self, hasher: &KeyHasher) -> u64 {
                hasher.bytes(self.as_ref())
            }
        }
    )+};
}

byte_keys! { [] [u8], [const N: usize] [u8; N], [] Vec<u8>, [] str, [] String, }

macro_rules! pointer_keys {
    ($($(#[$condition:meta])? $pointer:ty $(: $bound:ident)?,)+) => {$(
        $(#[$condition])?
        impl<K: Key + ?Sized $(+ $bound)?> Key for $pointer {
            #[inline(always)]
            fn digest(&self, hasher: &KeyHasher) -> u64 {
                (**self).digest(hasher)
            }
        }
    )+};
}

pointer_keys! {
    &K, &mut K, Box<K>, Rc<K>, Cow<'_, K>: ToOwned,
    #[cfg(target_has_atomic = "ptr")] Arc<K>,
}

macro_rules! tuple_keys {
    ($(($($part:ident $index:tt),*))+) => {$(
        impl<A: Key, $($part: Key),*> Key for (A, $($part),*) {
            #[inline(always)]
            fn digest(&self, hasher: &KeyHasher) -> u64 {
                let digest = self.0.digest(hasher);
                $(let digest = hasher.combine(digest, self.$index.digest(hasher));)*
                digest
            }
        }
    )+};
}

tuple_keys! {
    (B 1)
    (B 1, C 2)
    (B 1, C 2, D 3)
    (B 1, C 2, D 3, E 4)
    (B 1, C 2, D 3, E 4, F 5)
    (B 1, C 2, D 3, E 4, F 5, G 6)
    (B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
