//! Insert and probe [Arrow](https://arrow.apache.org) arrays in [`bloomline`]'s filters.
//!
//! ```
//! use arrow_array::{BooleanArray, Int32Array, Int64Array};
//! use bloomline::BloomFilter;
//! use bloomline_arrow::{ArrowKeys, InsertArrow, ProbeArrow};
//!
//! let mut filter = BloomFilter::builder(1_000).seed(7).build()?;
//! filter.insert_arrow(&ArrowKeys::new(&Int64Array::from(vec![1, 2, 3]))?)?;
//!
//! let probes = Int32Array::from(vec![Some(3), None, Some(4)]);
//! let hits = filter.contains_arrow(&ArrowKeys::new(&probes)?)?;
//! assert_eq!(hits, BooleanArray::from(vec![true, false, false]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`ArrowKeys`] says which values are the same key.

#![forbid(unsafe_code)]

mod decimal;
mod digester;
mod error;
mod filter;
mod key_type;
mod keys;
#[cfg(feature = "parquet")]
pub mod parquet;

pub use decimal::wide_digest as decimal_digest;
pub use error::Error;
pub use filter::{InsertArrow, ProbeArrow};
pub use key_type::key_type_of;
pub use keys::ArrowKeys;
