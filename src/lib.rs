//! Cache-line Bloom filters.
