//! From users' files to the digests that filters take.

mod distinct;
mod parse;
mod source;
mod tidy;

use std::path::PathBuf;

use anyhow::{Result, bail};
use bloomline::{KeyHasher, KeyType};

use distinct::Distinct;
pub use parse::{KeyParser, Value};
pub use source::{Batch, Purpose, Source};
use tidy::TidyArgs;

use crate::{progress, values};

// The arguments of every command that reads keys. A doc comment here would replace the command's.
#[derive(clap::Args)]
pub struct KeyArgs {
    /// Files with one key on each line; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    pub files: Vec<PathBuf>,

    /// Take the keys from this column of CSV or Parquet files
    #[arg(long, value_name = "NAME")]
    column: Option<String>,

    /// Read the keys as this type, where the filter names none
    #[arg(long = "as", value_name = "TYPE", ignore_case = true)]
    #[arg(value_parser = values::one_of(&parse::TYPED, KeyType::name))]
    key_type: Option<KeyType>,

    #[command(flatten)]
    tidy: TidyArgs,
}

/// Each key of the inputs once.
pub struct KeySet {
    pub digests: Vec<u64>,
    pub key_type: KeyType,
}

impl KeyArgs {
    /// The type of key for an existing filter, which names `named`.
    pub fn key_type_for(&self, named: Option<KeyType>) -> Result<KeyType> {
        match (named, self.key_type) {
            (Some(named), Some(asked)) if named != asked => {
                bail!("the filter's keys are of type {named}, not {asked}; leave out --as")
            }
            (Some(key_type), _) | (_, Some(key_type)) => Ok(key_type),
            (None, None) => bail!(
                "the filter does not name the type of its keys; give it with --as TYPE, \
                 such as --as text or --as integer"
            ),
        }
    }

    /// Reads all the inputs. Without a `key_type`, `--as` or else the first input decides it.
    pub fn collect(&self, hasher: &KeyHasher, key_type: Option<KeyType>) -> Result<KeySet> {
        let mut key_type = key_type.or(self.key_type);
        let mut distinct = Distinct::new(hasher);
        for path in &self.files {
            let source = Source::open(path, self)?;
            let parser =
                KeyParser::new(*key_type.get_or_insert(source.key_type()), hasher.clone())?;
            source.for_each_batch(&parser, Purpose::Storing, |batch| {
                batch.keys().try_for_each(|run| distinct.extend(run))
            })?;
        }
        let digests = progress::during("counting the keys", || distinct.finish())?;
        Ok(KeySet { digests, key_type: key_type.unwrap_or(KeyType::Text) })
    }
}
