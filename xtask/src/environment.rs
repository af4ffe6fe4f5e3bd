//! The variables that make a process use one driver, one loader and the built layer.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use vkfp_api::manifest;

use crate::cache;

#[derive(Clone, Debug, Default)]
pub struct Environment {
    variables: BTreeMap<&'static str, OsString>,
}

impl Environment {
    pub fn set(&mut self, name: &'static str, value: impl AsRef<OsStr>) {
        self.variables.insert(name, value.as_ref().to_owned());
    }

    /// Puts a folder first in a search path.
    pub fn prepend(&mut self, name: &'static str, folder: &Path) -> Result<()> {
        let folders = [folder.to_owned()].into_iter().chain(self.search_path(name)?);
        self.set(name, std::env::join_paths(folders)?);
        Ok(())
    }

    /// Puts a folder last in a search path.
    pub fn append(&mut self, name: &'static str, folder: &Path) -> Result<()> {
        let folders = self.search_path(name)?.into_iter().chain([folder.to_owned()]);
        self.set(name, std::env::join_paths(folders)?);
        Ok(())
    }

    fn search_path(&self, name: &str) -> Result<Vec<PathBuf>> {
        if let Some(value) = self.variables.get(name) {
            return Ok(std::env::split_paths(value).collect());
        }
        // What an outer `xtask with` chose must not leak into this choice.
        let cache = cache::root()?;
        let inherited = std::env::var_os(name).unwrap_or_default();
        let keep = |folder: &PathBuf| !folder.as_os_str().is_empty() && (name == "PATH" || !folder.starts_with(&cache));
        Ok(std::env::split_paths(&inherited).filter(keep).collect())
    }

    /// Makes the driver in this library the only one. Its manifest goes into `folder`.
    pub fn use_driver(&mut self, folder: &Path, library: &Path) -> Result<()> {
        let icd = serde_json::json!({ "library_path": library, "api_version": "1.3.0" });
        let manifest = folder.join("icd.json");
        cache::write(&manifest, serde_json::json!({ "file_format_version": "1.0.0", "ICD": icd }).to_string())?;
        self.set("VK_DRIVER_FILES", &manifest);
        self.set("VK_ICD_FILENAMES", &manifest);
        // With one driver, Mesa's implicit layer for choosing among them has nothing to do.
        self.set("NODEVICE_SELECT", "1");
        Ok(())
    }

    /// Makes the layers below `folder/vulkan` findable, ahead of installed ones of the same name.
    pub fn find_layers_in(&mut self, folder: &Path) -> Result<()> {
        if self.search_path("XDG_CONFIG_DIRS")?.is_empty() {
            self.set("XDG_CONFIG_DIRS", "/etc/xdg");
        }
        self.prepend("XDG_CONFIG_DIRS", folder)
    }

    /// Makes the vkfp layer in this library findable, but not on.
    pub fn with_layer(mut self, library: &Path) -> Result<Self> {
        let folder = library.with_file_name("manifests");
        for kind in manifest::Kind::ALL {
            let path = folder.join(kind.folder()).join(manifest::FILE_NAME);
            cache::write(&path, manifest::json(kind, &library.to_string_lossy()))?;
        }
        self.find_layers_in(&folder)?;
        Ok(self)
    }

    /// A command that runs `program` in this environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.envs(&self.variables);
        command
    }
}
