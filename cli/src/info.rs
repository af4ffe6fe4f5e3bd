//! `vkfp info`: where the layer is, or why it is not found, and what each device offers.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use vkfp_api::{LAYER_NAME, manifest};
use vkfp_host::{DeviceInfo, Instance, InstanceOptions, vk};

use crate::{install, output};

/// Variables through which the loader passes over a layer that is installed.
const LOADER_VARIABLES: [&str; 4] =
    ["VKFP_DISABLE", "VK_LAYER_PATH", "VK_IMPLICIT_LAYER_PATH", "VK_LOADER_LAYERS_DISABLE"];

pub fn run() -> Result<()> {
    let found = install::loader_finds_layer()?;
    let (report, usable) = layer_report(found)?;
    output::print(report)?;
    let _lent = if found && usable { None } else { Some(install::lend_layer()?) };
    let instance = Instance::new(&InstanceOptions { layer: true, ..Default::default() }).or_else(|error| {
        let bare = Instance::new(&InstanceOptions::default()).context("no Vulkan driver works")?;
        output::print(format!("  The layer does not start: {error}\n")).map(|()| bare)
    })?;
    let devices = instance.devices()?;
    ensure!(!devices.is_empty(), "the loader finds no Vulkan device");
    devices.iter().enumerate().try_for_each(|(index, device)| output::print(device_report(index, device)?))
}

/// Also says whether every manifest is sound.
fn layer_report(found: bool) -> Result<(String, bool)> {
    let mut text = format!("vkfp {}\n\n", env!("CARGO_PKG_VERSION"));
    let folders = install::searched_folders();
    let places = folders.iter().flat_map(|folder| manifest::Kind::ALL.map(|kind| folder.join(kind.folder())));
    let manifests = places.map(|folder| folder.join(manifest::FILE_NAME)).filter(|path| path.exists());
    let manifests: Vec<_> = manifests.map(|path| (library_of(&path), path)).collect();
    let usable = manifests.iter().all(|(library, _)| library.is_ok());
    let state = if !found {
        "not found"
    } else if usable {
        "found"
    } else {
        "found, but broken"
    };
    writeln!(text, "{}: {state}", LAYER_NAME.to_string_lossy())?;
    for (library, path) in &manifests {
        match library {
            Ok(library) => writeln!(text, "  {} -> {}", path.display(), library.display())?,
            Err(error) => writeln!(text, "  {}: {error:#}", path.display())?,
        }
    }
    if !found && manifests.is_empty() {
        writeln!(
            text,
            "  There is no vulkan/*_layer.d/{} in the folders that the loader searches:",
            manifest::FILE_NAME
        )?;
        folders.iter().try_for_each(|folder| writeln!(text, "    {}", folder.display()))?;
    }
    for (name, value) in LOADER_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))) {
        writeln!(text, "  {name}={} is set, which can hide the layer or turn it off.", value.display())?;
    }
    if !(found && usable) {
        writeln!(text, "  `vkfp install` puts it in place. The figures below come from the copy inside this program.")?;
    }
    Ok((text, usable))
}

fn library_of(manifest: &Path) -> Result<PathBuf> {
    let json: serde_json::Value = serde_json::from_slice(&std::fs::read(manifest)?).context("it is not JSON")?;
    let library =
        manifest.with_file_name("").join(json["layer"]["library_path"].as_str().context("it names no library")?);
    library.canonicalize().with_context(|| format!("its library {} is missing", library.display()))
}

fn device_report(index: usize, device: &DeviceInfo) -> Result<String> {
    let version = device.properties.api_version;
    let mut rows = vec![
        ("deviceType", format!("{:?}", device.properties.device_type)),
        ("driver", device.driver.clone()),
        ("apiVersion", format!("{}.{}", vk::api_version_major(version), vk::api_version_minor(version))),
        ("subgroupSize", device.subgroup.subgroup_size.to_string()),
    ];
    let truth = |flag: vk::Bool32| (flag == vk::TRUE).to_string();
    match device.function_pointers {
        Some(vkfp_host::FunctionPointers { features, properties }) => rows.extend([
            ("functionPointers", truth(features.function_pointers)),
            ("nonUniformFunctionPointerCalls", truth(features.non_uniform_function_pointer_calls)),
            ("faultQuery", truth(features.fault_query)),
            ("maxStackSize", properties.max_stack_size.to_string()),
            ("returnAddressSize", properties.return_address_size.to_string()),
            ("nonUniformFunctionPointerCallNative", truth(properties.non_uniform_function_pointer_call_native)),
        ]),
        None => rows.push(("VK_VKFP_function_pointers", "not offered".into())),
    }
    let mut text = format!("\nDevice {index}: {}\n", device.name);
    rows.iter().try_for_each(|(name, value)| writeln!(text, "  {name:<36} {value}"))?;
    Ok(text)
}
