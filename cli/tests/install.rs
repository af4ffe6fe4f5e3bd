use std::fs;

use vkfp_suite::xtask::process;
use vkfp_suite::{Toolset, scratch};

use crate::{fails, file, program, succeeds, vkfp};

/// Whether a program that knows nothing of vkfp gets the extension, with these folders to search.
fn extension_works(data_folders: &str) -> bool {
    let mut vulkaninfo = program(Toolset::VulkanTools.program("vulkaninfo").unwrap(), &[]);
    vulkaninfo.env("VKFP_ENABLE", "1").env("XDG_DATA_DIRS", scratch().join(data_folders)).env_remove("DISPLAY");
    process::output(&mut vulkaninfo).unwrap().contains("VK_VKFP_function_pointers")
}

#[test]
fn the_default_place_is_searched_and_uninstall_leaves_only_what_was_there() {
    let before = succeeds(&["info"]);
    assert!(
        before.contains("not found") && before.contains(".local/share") && before.contains("maxStackSize"),
        "{before}"
    );
    let layers = scratch().join(".local/share/vulkan/implicit_layer.d");
    fs::create_dir_all(&layers).unwrap();
    fs::write(layers.join("other.txt"), "").unwrap();

    assert!(!succeeds(&["install"]).contains("does not search"));
    assert!(extension_works("none") && succeeds(&["info"]).contains(": found\n"));
    assert!(scratch().join(".local/share/vkfp/include/vkfp.glsl").exists());
    assert!(process::output(vkfp(&["info"]).env("VKFP_DISABLE", "1")).unwrap().contains("VKFP_DISABLE=1"));

    succeeds(&["uninstall"]);
    assert!(!extension_works("none") && !scratch().join(".local/share/vkfp").exists());
    assert_eq!(fs::read_dir(layers).unwrap().count(), 1);
    assert!(succeeds(&["uninstall"]).contains("Nothing is installed"));
}

#[test]
fn a_prefix_can_move() {
    assert!(succeeds(&["install", "--prefix", "first"]).contains("XDG_DATA_DIRS"));
    fs::rename(scratch().join("first"), scratch().join("my \"layers\"")).unwrap();
    assert!(extension_works("my \"layers\""));
}

#[test]
fn info_names_a_missing_library() {
    succeeds(&["install"]);
    fs::remove_file(scratch().join(".local/share/vkfp/libvkfp_layer.so")).unwrap();
    let report = succeeds(&["info"]);
    assert!(report.contains("libvkfp_layer.so is missing") && report.contains("Device 0"), "{report}");
}

#[test]
fn a_prefix_that_is_a_file_is_named() {
    file("taken", "");
    fails(&["install", "--prefix", "taken"], &["cannot create", "taken"]);
}
