//! Bloom filters for [DataFusion](https://datafusion.apache.org): an optimizer rule that speeds up
//! hash joins, and the SQL functions `bloom_agg` and `bloom_contains`.
//!
//! ```
//! use datafusion::prelude::SessionContext;
//!
//! # #[tokio::main] async fn main() -> datafusion::error::Result<()> {
//! let context = SessionContext::new();
//! bloomline_datafusion::install(&context);
//!
//! let query = "SELECT count(*) FROM range(100000) a JOIN range(10) b ON a.value = 7 * b.value";
//! let plan = context.sql(&format!("EXPLAIN ANALYZE {query}")).await?.to_string().await?;
//! assert!(plan.contains("rows_dropped"));
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod join;
mod node;
mod options;
mod sql;

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};

use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;

pub use join::BloomJoinRule;
pub use options::BloomJoinOptions;
pub use sql::{BloomConstantRule, bloom_agg, bloom_contains};

/// Adds the [join rule](BloomJoinRule), its [options](BloomJoinOptions) and the SQL functions to a
/// context. A second call changes nothing.
///
/// Tables, functions and settings stay. DataFusion cannot carry prepared statements over to a
/// state with another rule, so call this before `PREPARE`.
pub fn install(context: &SessionContext) {
    context.register_udaf(bloom_agg());
    context.register_udf(bloom_contains());

    let state = context.state_ref();
    let mut state = state.write();
    let extensions = &mut state.config_mut().options_mut().extensions;
    if extensions.get::<BloomJoinOptions>().is_none() {
        extensions.insert(BloomJoinOptions::default());
    }
    if state.physical_optimizers().iter().all(|rule| rule.name() != BloomJoinRule::NAME) {
        *state = SessionStateBuilder::new_from_existing(state.clone())
            .with_session_id(state.session_id().to_owned())
            .with_physical_optimizer_rule(Arc::new(BloomJoinRule))
            .with_physical_optimizer_rule(Arc::new(BloomConstantRule))
            .build();
    }
}

/// A seed that outsiders cannot guess, and that is the same for the same `occasion` in this process.
fn random_seed(occasion: impl Hash) -> u64 {
    static SECRET: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    SECRET.hash_one(occasion)
}

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/joins.md")]
struct Manual;
