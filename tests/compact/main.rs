//! The compact filters, and choosing among all kinds.

#[path = "../common/mod.rs"]
mod common;
#[path = "../reference"]
mod reference {
    pub mod cuckoo;
    pub mod hash;
    pub mod peeled;
    pub mod quotient;
    pub mod ribbon;
    pub mod stored;
}

/// Makes a module of these tests for each named filter, in which `F` is that filter.
macro_rules! for_each_filter {
    ([$($module:ident: $filter:ident),+] $tests:tt) => {
        $(for_each_filter!($module: $filter $tests);)+
    };
    ($module:ident: $filter:ident { $($test:item)+ }) => {
        mod $module {
            use super::*;
            type F<S = Buffer> = $filter<S>;
            $($test)+
        }
    };
}

mod choosing;
mod cuckoo;
mod dynamic;
mod every_kind;
mod quotient;
mod solved;
