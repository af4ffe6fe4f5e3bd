//! The Vulkan loader, with the validation layer of its age.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::debian::{self, Dependencies, Suite};
use crate::{Environment, cache, conda};

const VALIDATION_MANIFEST: &str = "vulkan/explicit_layer.d/VkLayer_khronos_validation.json";
const VALIDATION_LIBRARY: &str = "libVkLayer_khronos_validation.so";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loader {
    /// 1.3.239, from Debian 12.
    Old,
    /// 1.4 from conda-forge, or the old one where the user has no micromamba.
    New,
}

impl Loader {
    pub const ALL: [Self; 2] = [Self::Old, Self::New];

    /// An environment with this loader, in which its validation layer is findable.
    pub fn environment(self) -> Result<Environment> {
        let conda = if self == Self::New { conda::prefix()? } else { None };
        let folder = match conda {
            Some(prefix) => cache::provide("loader-1.4", |folder| {
                // conda-forge's driver and layer need its C++ library, which must be the first that a process loads.
                let libraries = ["libvulkan.so.1", "libstdc++.so.6", "libgcc_s.so.1"];
                expose(folder, &prefix.join("lib"), &libraries, &prefix.join("share"))
            })?,
            None => cache::provide("loader-1.3", |folder| {
                debian::unpack(
                    folder,
                    Suite::Bookworm,
                    &["libvulkan1", "vulkan-validationlayers"],
                    Dependencies::None,
                )?;
                expose(folder, &debian::library_folders(folder)[0], &["libvulkan.so.1"], &folder.join("usr/share"))
            })?,
        };
        let mut environment = Environment::default();
        environment.prepend("LD_LIBRARY_PATH", &folder.join("exposed"))?;
        environment.find_layers_in(&folder)?;
        Ok(environment)
    }
}

/// Links only the named libraries, so that the others beside them do not replace the system's in every program.
fn expose(folder: &Path, libraries: &Path, names: &[&str], share: &Path) -> Result<()> {
    fs::create_dir(folder.join("exposed"))?;
    for name in names {
        std::os::unix::fs::symlink(libraries.join(name), folder.join("exposed").join(name))?;
    }
    // Some programs open the name that is meant for linking.
    std::os::unix::fs::symlink("libvulkan.so.1", folder.join("exposed/libvulkan.so"))?;
    let mut manifest: serde_json::Value = serde_json::from_slice(&fs::read(share.join(VALIDATION_MANIFEST))?)?;
    manifest["layer"]["library_path"] = serde_json::json!(libraries.join(VALIDATION_LIBRARY));
    cache::write(&folder.join(VALIDATION_MANIFEST), manifest.to_string())
}
