//! What a key is.
//!
//! Every key reduces to a 64-bit *digest*, and filters see nothing else. An integer is its own
//! digest, so a column of integers reaches the kernels untouched; longer keys are hashed. Filters
//! then mix each digest with their seed. `docs/spec.md` defines the digests, which never change.

mod adapters;
mod batch;
mod hasher;
mod key_type;
mod prefix;
mod standard;

pub use adapters::{ByHash, HashedKey};
pub use batch::{Digests, Keys, KeysBy};
pub use hasher::KeyHasher;
pub(crate) use hasher::{GOLDEN_RATIO, mix, remix};
pub use key_type::KeyType;
pub use prefix::{BytePrefix, PrefixLengths};

/// A value that filters can hold.
///
/// Equal values are the same key: integers of any width and sign; `f32` and `f64`, with 0.0 and
/// -0.0 one key and every NaN another; `str`, `String` and bytes. Digests are the same on every
/// platform and compiler.
///
/// Give your own type the digest of the fields that identify it:
///
/// ```
/// use bloomline::*;
///
/// struct Order { shop: String, number: u64 }
///
/// impl Key for Order {
///     fn digest(&self, hasher: &KeyHasher) -> u64 {
///         (&self.shop, self.number).digest(hasher)
///     }
/// }
///
/// let mut filter = BloomFilter::new(100, 0.01)?;
/// filter.insert(&Order { shop: "north".into(), number: 7 });
/// assert!(filter.contains(&("north", 7)));
/// # Ok::<(), Error>(())
/// ```
///
/// A hash of your own is just a `u64` key. Filters mix it again, so it may be narrow or partitioned.
pub trait Key {
    /// The key as 64 bits. Equal keys must give equal digests, and unequal keys rarely should; the
    /// bits need not look random. A digest, used as a `u64` key, answers as the key itself does.
    fn digest(&self, hasher: &KeyHasher) -> u64;

    /// The slice itself, if its values are their own digests.
    #[doc(hidden)]
    #[inline(always)]
    fn slice_as_digests(_keys: &[Self]) -> Option<Digests<'_>>
    where
        Self: Sized,
    {
        None
    }
}
