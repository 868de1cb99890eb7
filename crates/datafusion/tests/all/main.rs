//! All tests are one program, since each program that links DataFusion is slow to build.

mod common;
mod execution;
mod functions;
mod parquet;
mod placement;
mod random_joins;
mod tpch;
