//! Names the target policy once, as checked `cfg` aliases, and records what the build targets.
//!
//! Everything comes from Cargo's description of the target. The build host is never probed, so
//! cross builds are right and a binary runs on other machines than the one that built it.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");

    let target = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let lists = |name: &str, item: &str| target(name).split(',').any(|listed| listed == item);
    let feature = |name: &str| env::var_os(format!("CARGO_FEATURE_{name}")).is_some();

    // Kernel targets turn SSE2 off, because they must leave the vector registers alone. The assembly
    // takes pointers as whole registers, which rules out the x32 ABI.
    let is_64_bit = target("POINTER_WIDTH") == "64";
    let x86_vectors = target("ARCH") == "x86_64" && is_64_bit && lists("FEATURE", "sse2");
    let baseline_vectors = ["sse2", "neon", "simd128"].iter().any(|set| lists("FEATURE", set));
    let atomic_words = lists("HAS_ATOMIC", "64");
    let virtual_memory = feature("STD") && (lists("FAMILY", "unix") || lists("FAMILY", "windows"));
    // A shared file is replaced by rename while it is mapped, which takes Unix. Read-only handles
    // load whole words from read-only pages, which Rust promises only on 64-bit targets.
    let shared_files = feature("MMAP") && lists("FAMILY", "unix") && is_64_bit;

    for (alias, enabled) in [
        ("x86_vectors", x86_vectors),
        ("baseline_vectors", baseline_vectors),
        ("atomic_words", atomic_words),
        ("virtual_memory", virtual_memory),
        ("shared_files", shared_files),
    ] {
        println!("cargo::rustc-check-cfg=cfg({alias})");
        if enabled {
            println!("cargo::rustc-cfg={alias}");
        }
    }

    let triple = env::var("TARGET").unwrap_or_default();
    println!("cargo::rustc-env=BLOOMLINE_TARGET={triple}");
    println!("cargo::rustc-env=BLOOMLINE_TARGET_FEATURES={}", target("FEATURE"));
}
