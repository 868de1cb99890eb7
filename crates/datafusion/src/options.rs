//! The settings under `bloomline.`.

use datafusion::common::config::ConfigExtension;
use datafusion::common::extensions_options;

extensions_options! {
    /// The join rule's settings. Change one with `SET bloomline.enabled = false`.
    pub struct BloomJoinOptions {
        /// Whether hash joins get Bloom filters.
        pub enabled: bool, default = true
        /// A join with more build rows than this gets no filter.
        pub max_build_rows: usize, default = 50_000_000
        /// Whether a join whose build side turns out large may read its probe side first, and
        /// filter the build side by that.
        pub read_ahead: bool, default = true
        /// A build side with fewer rows than this never makes its join read ahead.
        pub min_read_ahead_rows: usize, default = 65_536
        /// The most memory that a join holds while it reads ahead.
        pub max_read_ahead_bytes: usize, default = 1 << 30
    }
}

impl ConfigExtension for BloomJoinOptions {
    const PREFIX: &'static str = "bloomline";
}
