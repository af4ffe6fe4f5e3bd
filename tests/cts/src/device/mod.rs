//! Runs tests on a Vulkan device.

mod judge;
mod launch;
mod resources;
mod support;

use std::cell::{OnceCell, RefCell};

use vkfp_api::LAYER_NAME;
use vkfp_host::{DeviceInfo, Extension, FunctionPointers, Gpu, Instance, InstanceOptions, Options, RAY_TRACING, vk};

use crate::spirv::Stack;
use crate::test::{Expect, Test};
use crate::verdict::{Stop, Verdict, ensure, require};

pub use judge::refusal;
pub use launch::{Loaded, Runnable};

#[derive(Clone, Copy, Debug)]
pub struct Choices {
    pub device: usize,
    /// Turn the layer on, if the loader finds it.
    pub layer: bool,
    pub validation: bool,
    /// Run each case's control instead, on the driver alone.
    pub control: bool,
}

impl Choices {
    fn instance(self) -> InstanceOptions {
        InstanceOptions { layer: self.layer, validation: self.validation, ..InstanceOptions::default() }
    }
}

/// The device under test.
pub struct Context {
    choices: Choices,
    instance: Instance,
    pub info: DeviceInfo,
    /// For the cases that leave no trace on it.
    shared: OnceCell<Gpu>,
    /// Those that the current case has made for itself.
    own_instances: RefCell<Vec<Instance>>,
    validation_errors_seen: usize,
}

impl Context {
    pub fn new(mut choices: Choices) -> Result<Self, String> {
        let layers = vkfp_host::available_layers().map_err(|error| error.to_string())?;
        choices.layer &= !choices.control && layers.iter().any(|name| name.as_c_str() == LAYER_NAME);
        let instance = Instance::new(&choices.instance()).map_err(|error| error.to_string())?;
        let devices = instance.devices().map_err(|error| error.to_string())?;
        let missing = format!("there is no device {}: the loader finds {}", choices.device + 1, devices.len());
        let info = devices.into_iter().nth(choices.device).ok_or(missing)?;
        let (shared, own_instances) = Default::default();
        Ok(Self { choices, instance, info, shared, own_instances, validation_errors_seen: 0 })
    }

    pub fn is_control(&self) -> bool {
        self.choices.control
    }

    pub fn extension(&self) -> Result<FunctionPointers, Stop> {
        if self.is_control() {
            return Err(Stop::NotSupported("no control: the case is about the API".into()));
        }
        require(self.info.function_pointers.is_some(), "VK_VKFP_function_pointers")?;
        Ok(self.info.function_pointers.unwrap_or_default())
    }

    pub fn require_extension(&self, name: &std::ffi::CStr) -> Result<(), Stop> {
        require(self.info.has_extension(name), &name.to_string_lossy())
    }

    /// Every feature, and the extensions that any case uses.
    pub fn options(&self) -> Options {
        use vk::StructureType as Features;
        let extensions = [
            (vk::EXT_MESH_SHADER_NAME, Some(Features::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT)),
            (vk::EXT_SHADER_OBJECT_NAME, Some(Features::PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT)),
            (vk::KHR_MAINTENANCE5_NAME, Some(Features::PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES_KHR)),
            (vk::KHR_PIPELINE_LIBRARY_NAME, None),
            (
                vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
                Some(Features::PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT),
            ),
        ];
        let extensions = extensions.map(|(name, features)| Extension { name, features });
        Options {
            instance: self.choices.instance(),
            device: Some(self.choices.device),
            fault_query: self.extension().is_ok_and(|ours| ours.features.fault_query == vk::TRUE),
            extensions: extensions.into_iter().chain(RAY_TRACING).collect(),
            ..Options::default()
        }
    }

    /// A device of the case's own.
    pub fn open(&self, options: &Options) -> Result<Gpu, Stop> {
        if options.instance.settings.is_empty() {
            return Ok(Gpu::open_on(&self.instance, options)?);
        }
        require(self.choices.layer, "the vkfp layer, whose settings the case changes")?;
        let gpu = Gpu::open(options)?;
        self.own_instances.borrow_mut().push(gpu.instance().clone());
        Ok(gpu)
    }

    pub fn gpu(&self) -> Result<Gpu, Stop> {
        let gpu = self.shared.get().cloned().map_or_else(|| self.open(&self.options()), Ok)?;
        Ok(self.shared.get_or_init(|| gpu).clone())
    }

    /// Runs a case, and keeps whatever it broke from the next one.
    pub fn isolate(&mut self, case: impl FnOnce(&Self) -> Verdict) -> Verdict {
        self.instance.take_messages();
        let verdict = case(self);
        if matches!(verdict, Err(Stop::Fail(_))) {
            self.shared.take();
        }
        let mut errors = self.instance.validation_errors().split_off(self.validation_errors_seen);
        self.validation_errors_seen += errors.len();
        errors.extend(self.own_instances.take().iter().flat_map(Instance::validation_errors));
        ensure(errors.is_empty(), || errors.join("\n"))?;
        verdict
    }

    pub fn run(&self, test: &Test) -> Verdict {
        let (plan, mut options) = (test.plan(), self.options());
        let modules = if self.is_control() {
            plan.control().map_err(|cause| Stop::NotSupported(format!("no control: {cause}")))?
        } else {
            options = match plan.resolve(test.in_setting) {
                Some(Stack::Depth(depth)) => options.setting("max_depth", depth),
                Some(Stack::Bytes(bytes)) => options.setting("stack_size", bytes),
                None => options,
            };
            plan.modules()
        };
        self.check_support(&plan, &modules)?;
        options.fault_query &= test.fault_query;
        let is_ordinary = test.fault_query && options.instance.settings.is_empty();
        let gpu = if is_ordinary { self.gpu()? } else { self.open(&options)? };
        let loaded = Loaded::new(self, &gpu, &plan, modules);
        if test.expect == Expect::Refusal {
            return refusal(loaded.and_then(|loaded| loaded.pipeline()));
        }
        let loaded = loaded?;
        loaded.check(&loaded.pipeline()?)
    }

    /// Loads a test on the shared device, for a case that makes its own use of it.
    pub fn load<T>(&self, test: &Test, body: impl FnOnce(Loaded<'_>) -> Result<T, Stop>) -> Result<T, Stop> {
        self.load_on(&self.gpu()?, test, body)
    }

    pub fn load_on<T>(
        &self,
        gpu: &Gpu,
        test: &Test,
        body: impl FnOnce(Loaded<'_>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.extension()?;
        let plan = test.plan();
        let modules = plan.modules();
        self.check_support(&plan, &modules)?;
        let mut loaded = Loaded::new(self, gpu, &plan, modules)?;
        loaded.fault_query &= gpu.function_pointers().is_ok();
        body(loaded)
    }
}
