//! Filters that store a short fingerprint of each key.
//!
//! They are one type, [`CompactFilter`], over five [layouts](layout::Layout). A layout knows the
//! shape of its table and how to probe it. Keys, sizing, building and storing are shared.

mod bits;
mod build;
mod change;
mod cuckoo;
mod filter;
mod layout;
mod lookup;
mod peeled;
mod quotient;
mod ribbon;
mod solve;

pub use build::CompactOptions;
pub(crate) use build::{Footprint, footprint};
pub use cuckoo::{CuckooFilter, CuckooLayout};
pub use filter::{CompactFilter, CompactStats};
pub use layout::{CompactLayout, DynamicLayout};
pub use peeled::{FuseFilter, FuseLayout, XorFilter, XorLayout};
pub use quotient::{QuotientFilter, QuotientLayout};
pub use ribbon::{RibbonFilter, RibbonLayout};
