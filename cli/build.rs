//! Puts the layer's shared library inside the program, since `cargo install` delivers programs only.
//!
//! The library is not built yet when this runs. So the linker gets an assembly file that reads it at link time.

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let profile = out.ancestors().find(|folder| folder.join("deps").is_dir()).expect("cargo has a folder `deps`");
    let library = profile.join("deps/libvkfp_layer.so");
    let escaped: String = library.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    let assembly = format!(
        r#"
        .section .note.GNU-stack, "", %progbits
        .section .rodata.vkfp_layer, "a", %progbits
        .globl vkfp_layer_size, vkfp_layer_bytes
        .balign 8
        vkfp_layer_size: .quad 1f - vkfp_layer_bytes
        vkfp_layer_bytes: .incbin "{escaped}"
        1:
        "#
    );
    let path = out.join("layer.s");
    std::fs::write(&path, assembly)?;
    println!("cargo::rustc-link-arg-bins={}", path.display());
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
