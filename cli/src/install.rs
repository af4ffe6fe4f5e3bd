//! `vkfp install` and `uninstall`, and the copy of the layer that this program carries.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};
use tempfile::TempDir;
use vkfp_api::{HEADERS, LAYER_NAME, manifest};

use crate::output::{self, Draft};

#[derive(clap::Args)]
pub struct Arguments {
    /// A data folder, such as /usr/local/share [default: $XDG_DATA_HOME, or ~/.local/share]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

const INCLUDE_FOLDER: &str = "vkfp/include";

fn library() -> &'static [u8] {
    unsafe extern "C" {
        static vkfp_layer_size: u64;
        static vkfp_layer_bytes: [u8; 0];
    }
    // SAFETY: build.rs defines both, in read-only memory.
    unsafe { std::slice::from_raw_parts((&raw const vkfp_layer_bytes).cast(), vkfp_layer_size as usize) }
}

/// Each file's path below the prefix, and its contents. Paths in the manifests are relative, so the prefix can move.
fn files() -> Vec<(PathBuf, Vec<u8>)> {
    let library_path = format!("vkfp/{}", manifest::LIBRARY_FILE_NAME);
    let manifests = manifest::Kind::ALL.map(|kind| {
        (
            Path::new(kind.folder()).join(manifest::FILE_NAME),
            manifest::json(kind, &format!("../../{library_path}")).into(),
        )
    });
    let headers = HEADERS.iter().map(|(path, text)| (Path::new(INCLUDE_FOLDER).join(path), text.as_bytes().to_vec()));
    headers.chain([(library_path.into(), library().to_vec())]).chain(manifests).collect()
}

fn write_all<'a>(folder: &Path, files: impl Iterator<Item = (&'a Path, &'a [u8])>) -> Result<()> {
    let files: Vec<_> = files.map(|(path, bytes)| (folder.join(path), bytes)).collect();
    let drafts = files.iter().map(|(path, bytes)| {
        let folder = path.with_file_name("");
        fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Draft::new(path, bytes)
    });
    drafts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Draft::commit)
}

pub fn write_headers(folder: &Path) -> Result<()> {
    write_all(folder, HEADERS.iter().map(|(path, text)| (Path::new(path), text.as_bytes())))
}

fn write_files(prefix: &Path) -> Result<()> {
    write_all(prefix, files().iter().map(|(path, bytes)| (path.as_path(), bytes.as_slice())))
}

pub fn install(arguments: &Arguments) -> Result<()> {
    let prefix = arguments.prefix()?;
    write_files(&prefix)?;
    let mut text = format!("Installed in {}\nHeaders: {}\n", prefix.display(), prefix.join(INCLUDE_FOLDER).display());
    if !searched_folders().iter().any(|folder| fs::canonicalize(folder).ok() == fs::canonicalize(&prefix).ok()) {
        let word = prefix.to_string_lossy().replace('\'', r"'\''");
        text += "The Vulkan loader does not search that folder until you add it:\n";
        text += &format!("  export XDG_DATA_DIRS='{word}':\"${{XDG_DATA_DIRS:-{DATA_DIRS}}}\"\n");
    }
    output::print(text + "Turn the layer on with VKFP_ENABLE=1.\n")
}

pub fn uninstall(arguments: &Arguments) -> Result<()> {
    let (prefix, mut removed) = (arguments.prefix()?, false);
    for (path, _) in files().iter().rev() {
        let file = prefix.join(path);
        match fs::remove_file(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            other => other.with_context(|| format!("cannot remove {}", file.display()))?,
        }
        removed = true;
        // This fails, as it should, for a folder that holds other files.
        let _ = file.ancestors().skip(1).take_while(|folder| *folder != prefix).try_for_each(fs::remove_dir);
    }
    output::print(format!(
        "{} {}\n",
        if removed { "Removed from" } else { "Nothing is installed in" },
        prefix.display()
    ))
}

impl Arguments {
    fn prefix(&self) -> Result<PathBuf> {
        let chosen = self.prefix.clone().or_else(|| home_folder("XDG_DATA_HOME", ".local/share"));
        Ok(std::path::absolute(chosen.context("neither XDG_DATA_HOME nor HOME is set; give --prefix")?)?)
    }
}

const DATA_DIRS: &str = "/usr/local/share:/usr/share";

fn home_folder(variable: &str, default: &str) -> Option<PathBuf> {
    let chosen = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(env::home_dir()?.join(default)))
}

fn folder_list(variable: &str, default: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).filter(|value| !value.is_empty()).unwrap_or(default.into())).collect()
}

/// The prefixes in which the loader looks for manifests, in its order.
pub fn searched_folders() -> Vec<PathBuf> {
    let config =
        home_folder("XDG_CONFIG_HOME", ".config").into_iter().chain(folder_list("XDG_CONFIG_DIRS", "/etc/xdg"));
    let data = home_folder("XDG_DATA_HOME", ".local/share").into_iter().chain(folder_list("XDG_DATA_DIRS", DATA_DIRS));
    config.chain(["/etc".into()]).chain(data).collect()
}

pub fn loader_finds_layer() -> Result<bool> {
    Ok(vkfp_host::available_layers()?.iter().any(|name| name.as_c_str() == LAYER_NAME))
}

/// Makes the carried layer findable in this process, for as long as the folder lasts. Call it before any instance exists.
pub fn lend_layer() -> Result<TempDir> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    write_files(folder.path())?;
    let folders = std::iter::once(folder.path().to_owned()).chain(folder_list("XDG_CONFIG_DIRS", "/etc/xdg"));
    let folders = env::join_paths(folders)?;
    // SAFETY: the only other thread is waiting for this one.
    unsafe { env::set_var("XDG_CONFIG_DIRS", folders) };
    Ok(folder)
}
