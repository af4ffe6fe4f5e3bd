fn main() {
    // The loader closes the library with each instance, but Rust's thread destructors must outlive that.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
