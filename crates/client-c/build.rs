fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The library is never unloaded: a thread of its own may outlive the last call.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libshaderd.so.1,-z,nodelete");
}
