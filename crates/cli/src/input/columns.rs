//! Choosing a column by name.

use anyhow::{Result, bail};

use crate::quote::quote;

/// The most names that a message lists.
const LISTED: usize = 200;

/// The index of the column called `wanted`: exactly, or else in any letter case.
pub fn find(names: &[impl AsRef<str>], wanted: &str) -> Result<usize> {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&index| same(names[index], wanted)).collect()
    };
    match (&matching(|name, wanted| name == wanted)[..], &matching(same_name)[..]) {
        ([only], _) | (_, [only]) => Ok(*only),
        (_, []) => {
            let present = names.iter().filter(|name| !name.is_empty());
            let listed: Vec<_> =
                present.clone().take(LISTED).map(|name| quote(name.as_bytes())).collect();
            let more = if present.count() > LISTED { " and more" } else { "" };
            bail!("there is no column {wanted:?}; the columns are {}{more}", listed.join(", "))
        }
        (_, several) => bail!("{} columns are called {wanted:?}; rename the others", several.len()),
    }
}

pub(super) fn same_name(name: &str, wanted: &str) -> bool {
    name.trim().to_lowercase() == wanted.trim().to_lowercase()
}
