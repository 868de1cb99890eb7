//! Compiles the Boost.Bloom peer, where its headers can be found.

use std::env;

fn main() {
    const SOURCE: &str = "src/peers/boost.cpp";
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rerun-if-env-changed=BOOST_INCLUDE_DIR");
    println!("cargo::rustc-check-cfg=cfg(boost)");

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(3).flag("-march=native").define("NDEBUG", None);
    build.includes(env::var_os("BOOST_INCLUDE_DIR")).cargo_warnings(false).file(SOURCE);
    // Without the headers this fails, and the run says that it skipped the peer.
    if build.try_compile("boost_peer").is_ok() {
        println!("cargo::rustc-cfg=boost");
    }
}
