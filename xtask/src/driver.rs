//! The drivers that run without a GPU.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::debian::{self, Dependencies, Suite};
use crate::{Environment, Loader, cache, conda, radv};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Driver {
    /// 26 from conda-forge, or 25 from Debian's backports where the user has no micromamba.
    Lavapipe,
    Lavapipe22,
    SwiftShader,
    /// The test GPU: RADV 25 for a Navi 31, whose code runs in an emulator.
    Radv,
    Radv26,
    Radv26Gfx1201,
}

const NAMES: &[(&str, Driver)] = &[
    ("lavapipe", Driver::Lavapipe),
    ("lavapipe-22", Driver::Lavapipe22),
    ("swiftshader", Driver::SwiftShader),
    ("radv", Driver::Radv),
    ("radv-26", Driver::Radv26),
    ("radv-26-gfx1201", Driver::Radv26Gfx1201),
];

impl Driver {
    /// The drivers that run shaders on the CPU.
    pub const CPU: [Self; 3] = [Self::Lavapipe, Self::Lavapipe22, Self::SwiftShader];
    /// The test GPUs, which run compute work only.
    pub const RADV: [Self; 3] = [Self::Radv, Self::Radv26, Self::Radv26Gfx1201];

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, driver)| *driver == self).expect("every driver has a name").0
    }

    /// Fetches what is missing and gives the environment that selects this driver, without the vkfp layer.
    pub fn environment(self) -> Result<Environment> {
        self.environment_with(self.loader())
    }

    /// The loader of its age. SwiftShader refuses a program that asks for Vulkan 1.4, as many do under the new one.
    pub fn loader(self) -> Loader {
        if matches!(self, Self::Lavapipe22 | Self::SwiftShader) { Loader::Old } else { Loader::New }
    }

    /// The same under a chosen loader.
    pub fn environment_with(self, loader: Loader) -> Result<Environment> {
        let mut environment = loader.environment()?;
        match self {
            Self::Lavapipe => match conda::prefix()? {
                Some(prefix) => environment.use_driver(&prefix, &prefix.join("lib/libvulkan_lvp.so"))?,
                None => debian_lavapipe(&mut environment, "lavapipe-25", Suite::Backports)?,
            },
            Self::Lavapipe22 => debian_lavapipe(&mut environment, "lavapipe-22", Suite::Bookworm)?,
            Self::Radv => radv::use_25(&mut environment)?,
            Self::Radv26 => radv::use_26(&mut environment, "navi31")?,
            Self::Radv26Gfx1201 => radv::use_26(&mut environment, "gfx1201")?,
            Self::SwiftShader => {
                let folder = cache::provide("swiftshader", fetch_swiftshader)?;
                environment.use_driver(&folder, &folder.join(SWIFTSHADER))?;
            }
        }
        Ok(environment)
    }
}

fn debian_lavapipe(environment: &mut Environment, name: &str, suite: Suite) -> Result<()> {
    let folder =
        cache::provide(name, |folder| debian::unpack(folder, suite, &["mesa-vulkan-drivers"], Dependencies::Missing))?;
    for libraries in debian::library_folders(&folder) {
        environment.append("LD_LIBRARY_PATH", &libraries)?;
    }
    environment.use_driver(&folder, &debian::library(&folder, "libvulkan_lvp.so"))
}

const SWIFTSHADER: &str = "libvk_swiftshader.so";

fn fetch_swiftshader(folder: &Path) -> Result<()> {
    let chromium = tempfile::tempdir_in(folder)?;
    debian::unpack(chromium.path(), Suite::Bookworm, &["chromium-common"], Dependencies::None)?;
    let library = chromium.path().join("usr/lib/chromium").join(SWIFTSHADER);
    std::fs::rename(library, folder.join(SWIFTSHADER)).context("chromium-common holds no SwiftShader")
}

impl FromStr for Driver {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, driver)| driver);
        let names = || NAMES.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", ");
        found.with_context(|| format!("no driver is called `{text}`; there are: {}", names()))
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
