//! The stored form that Parquet files hold: the header, then the bitset.

use alloc::vec::Vec;

use super::{ParquetFilter, header};
use crate::Error;
use crate::simd::split_block::BLOCK_BYTES;

impl ParquetFilter {
    /// Copies the filter that starts `bytes`, as found at a column chunk's `bloom_filter_offset`.
    /// What follows the filter is ignored.
    ///
    /// # Errors
    /// If the header is damaged or names an unknown hash, or the bytes end early. The format has no
    /// checksum, so damage to the bitset goes unseen.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        ParquetFilter::view(bytes)?.to_owned_filter()
    }

    /// The length of the whole stored filter that starts with these bytes, for column chunks that
    /// give no `bloom_filter_length`. Today's headers take 15 to 19 bytes.
    pub fn serialized_size_of(start: &[u8]) -> Result<usize, Error> {
        header::decode(start).map(|(header, bitset)| header + bitset)
    }
}

impl<'a> ParquetFilter<&'a [u8]> {
    /// [`from_bytes`](ParquetFilter::from_bytes) without the copy. The bytes need no alignment.
    pub fn view(bytes: &'a [u8]) -> Result<Self, Error> {
        let (start, length) = header::decode(bytes)?;
        let truncated =
            Error::Truncated { expected: (start + length) as u64, found: bytes.len() as u64 };
        Self::view_bitset(bytes[start..].get(..length).ok_or(truncated)?)
    }

    /// The filter in a bitset that has no header.
    ///
    /// # Errors
    /// Unless the length is a positive multiple of 32 below 2 GiB.
    pub fn view_bitset(bitset: &'a [u8]) -> Result<Self, Error> {
        match i32::try_from(bitset.len()) {
            Ok(1..) if bitset.len().is_multiple_of(BLOCK_BYTES) => {
                Ok(Self { config: super::unseeded_config(), bytes: bitset.len(), storage: bitset })
            }
            _ => Err(Error::InvalidArgument(
                "a Parquet bitset's length is a positive multiple of 32 below 2 GiB",
            )),
        }
    }
}

impl<S: AsRef<[u8]>> ParquetFilter<S> {
    /// The exact length of the stored form, which is a column chunk's `bloom_filter_length`.
    pub fn serialized_size(&self) -> usize {
        header::encode(self.bytes).len() + self.bytes
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&header::encode(self.bytes), self.as_bytes()].concat()
    }

    /// Writes the stored form, straight from the filter's memory.
    #[cfg(feature = "std")]
    pub fn write_to(&self, mut writer: impl std::io::Write) -> Result<(), Error> {
        writer.write_all(&header::encode(self.bytes))?;
        writer.write_all(self.as_bytes())?;
        Ok(writer.flush()?)
    }
}
