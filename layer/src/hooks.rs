//! Every command that the layer takes. Each finds its instance or device here, and no panic gets past.
#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk::{self, PFN_vkVoidFunction};
use vkfp_api as api;

use crate::binaries::{self, types as binary};
use crate::device::{self, BYPASSES, DEVICES};
use crate::instance::{self, INSTANCES};
use crate::loader::dispatch_key;
use crate::pipelines::not_deferred;
use crate::raw::{self, code};
use crate::{modules, physical, pipelines, queries, shader_objects};

pub type Allocator = *const vk::AllocationCallbacks<'static>;

/// What a command returns after a panic, or for a handle that the layer has never seen.
trait Failure {
    const FAILURE: Self;
}

impl Failure for () {
    const FAILURE: Self = ();
}

impl Failure for vk::Result {
    const FAILURE: Self = Self::ERROR_UNKNOWN;
}

fn guard<R: Failure>(body: impl FnOnce() -> Option<R>) -> R {
    catch_unwind(AssertUnwindSafe(body)).ok().flatten().unwrap_or(R::FAILURE)
}

/// Defines `$find`, which gives the hook of a name. With `below`, a body also gets the command below the layer.
macro_rules! hooks {
    ($find:ident, $table:ident, $owner:ident, below $next:ident in $Next:ident;
     $($name:ident $(| $alias:ident)? ($handle:ident: $Handle:ty $(, $arg:ident: $Arg:ty)* $(,)?) $(-> $R:ty)? => $body:expr;)*) => {
        pub struct $Next {
            $(pub $name: Option<unsafe extern "system" fn($Handle $(, $Arg)*) $(-> $R)?>,)*
        }

        impl $Next {
            #[expect(clippy::missing_transmute_annotations, reason = "the fields give the types")]
            pub unsafe fn load(load: impl Fn(*const c_char) -> PFN_vkVoidFunction) -> Self {
                Self { $($name: transmute(
                    load(concat!(stringify!($name), "\0").as_ptr().cast())
                    $(.or_else(|| load(concat!(stringify!($alias), "\0").as_ptr().cast())))?
                ),)* }
            }
        }

        hooks! { $find, $table, $owner; $($name $(| $alias)? ($handle: $Handle $(, $arg: $Arg)*) $(-> $R)? => {
            let $next = $owner.next.$name?;
            $body
        };)* }
    };
    ($find:ident, $table:ident, $owner:ident;
     $($name:ident $(| $alias:ident)? ($handle:ident: $Handle:ty $(, $arg:ident: $Arg:ty)* $(,)?) $(-> $R:ty)? => $body:expr;)*) => {
        $(unsafe extern "system" fn $name($handle: $Handle $(, $arg: $Arg)*) $(-> $R)? {
            guard(|| {
                let $owner = &$table.get(dispatch_key($handle))?;
                let result = $body;
                Some(result)
            })
        })*

        unsafe fn $find(name: &CStr) -> PFN_vkVoidFunction {
            match name.to_str().ok()? {
                $(stringify!($name) $(| stringify!($alias))? => erase($name as *const ()),)*
                _ => None,
            }
        }
    };
}

unsafe fn erase(function: *const ()) -> PFN_vkVoidFunction {
    transmute::<*const (), PFN_vkVoidFunction>(function)
}

hooks! {
    instance_hook, INSTANCES, instance, below next in InstanceCommands;

    vkDestroyInstance(handle: vk::Instance, allocator: Allocator) => {
        INSTANCES.remove(dispatch_key(handle));
        next(handle, allocator)
    };
    vkCreateDebugUtilsMessengerEXT(
        handle: vk::Instance, info: *const vk::DebugUtilsMessengerCreateInfoEXT, allocator: Allocator,
        out: *mut vk::DebugUtilsMessengerEXT,
    ) -> vk::Result => code(next(handle, info, allocator, out).result().map(|()| instance.log.add(*out, &*info)));
    vkDestroyDebugUtilsMessengerEXT(handle: vk::Instance, messenger: vk::DebugUtilsMessengerEXT, allocator: Allocator) => {
        instance.log.remove(messenger);
        next(handle, messenger, allocator)
    };
    vkEnumerateDeviceExtensionProperties(
        handle: vk::PhysicalDevice, layer: *const c_char, count: *mut u32, out: *mut vk::ExtensionProperties,
    ) -> vk::Result => match raw::c_str(layer) {
        name if name.is_empty() || name == api::LAYER_NAME => {
            code(physical::enumerate_extensions(instance, handle, name.is_empty(), &mut *count, out))
        }
        _ => next(handle, layer, count, out),
    };
    vkGetPhysicalDeviceFeatures2 | vkGetPhysicalDeviceFeatures2KHR(
        handle: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2,
    ) => physical::get_features(instance, handle, out, || next(handle, out));
    vkGetPhysicalDeviceProperties2 | vkGetPhysicalDeviceProperties2KHR(
        handle: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2,
    ) => physical::get_properties(instance, handle, out, || next(handle, out));
}

hooks! {
    device_creation_hook, INSTANCES, instance;

    vkCreateDevice(
        handle: vk::PhysicalDevice, info: *const vk::DeviceCreateInfo, allocator: Allocator, out: *mut vk::Device,
    ) -> vk::Result => code(device::create(instance, handle, *info, allocator, out));
}

hooks! {
    device_hook, DEVICES, device, below next in DeviceCommands;

    vkDestroyDevice(handle: vk::Device, allocator: Allocator) => {
        DEVICES.remove(dispatch_key(handle));
        device.release();
        next(handle, allocator)
    };

    vkCreateShaderModule(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo, allocator: Allocator, out: *mut vk::ShaderModule,
    ) -> vk::Result => code(modules::create(device, &*info, out, |info| next(handle, info, allocator, out)));
    vkDestroyShaderModule(handle: vk::Device, module: vk::ShaderModule, allocator: Allocator) => {
        device.modules.remove(module);
        next(handle, module, allocator)
    };
    vkGetShaderModuleIdentifierEXT(
        handle: vk::Device, module: vk::ShaderModule, out: *mut vk::ShaderModuleIdentifierEXT,
    ) => match device.modules.get(module) {
        Some(source) => modules::identify(device, &source, &mut *out),
        None => next(handle, module, out),
    };
    vkGetShaderModuleCreateInfoIdentifierEXT(
        handle: vk::Device, info: *const vk::ShaderModuleCreateInfo, out: *mut vk::ShaderModuleIdentifierEXT,
    ) => match modules::source_of(device, &*info) {
        Ok(None) => next(handle, info, out),
        Ok(Some(source)) => modules::identify(device, &source, &mut *out),
        Err(_) => modules::identify(device, &modules::Source::new(&[]), &mut *out),
    };

    vkCreateComputePipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32, infos: *const vk::ComputePipelineCreateInfo<'static>,
        allocator: Allocator, out: *mut vk::Pipeline,
    ) -> vk::Result => pipelines::create_with(device, cache, raw::slice(infos, count), allocator, out, next);
    vkCreateGraphicsPipelines(
        handle: vk::Device, cache: vk::PipelineCache, count: u32, infos: *const vk::GraphicsPipelineCreateInfo<'static>,
        allocator: Allocator, out: *mut vk::Pipeline,
    ) -> vk::Result => pipelines::create_with(device, cache, raw::slice(infos, count), allocator, out, next);
    vkCreateRayTracingPipelinesNV(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoNV<'static>, allocator: Allocator, out: *mut vk::Pipeline,
    ) -> vk::Result => pipelines::create_with(device, cache, raw::slice(infos, count), allocator, out, next);
    vkCreateExecutionGraphPipelinesAMDX(
        handle: vk::Device, cache: vk::PipelineCache, count: u32,
        infos: *const vk::ExecutionGraphPipelineCreateInfoAMDX<'static>, allocator: Allocator, out: *mut vk::Pipeline,
    ) -> vk::Result => pipelines::create_with(device, cache, raw::slice(infos, count), allocator, out, next);
    vkCreateRayTracingPipelinesKHR(
        handle: vk::Device, operation: vk::DeferredOperationKHR, cache: vk::PipelineCache, count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoKHR<'static>, allocator: Allocator, out: *mut vk::Pipeline,
    ) -> vk::Result => pipelines::create(device, cache, raw::slice(infos, count), allocator, out, |info, out| {
        next(handle, vk::DeferredOperationKHR::null(), cache, 1, info, allocator, out)
    })
    .map_or_else(|| next(handle, operation, cache, count, infos, allocator, out), |done| not_deferred(operation, done));
    vkDestroyPipeline(handle: vk::Device, pipeline: vk::Pipeline, allocator: Allocator) => {
        device.forget(pipeline);
        next(handle, pipeline, allocator)
    };

    vkCreateShadersEXT(
        handle: vk::Device, count: u32, infos: *const vk::ShaderCreateInfoEXT<'static>, allocator: Allocator,
        out: *mut vk::ShaderEXT,
    ) -> vk::Result => code(shader_objects::create(device, raw::slice(infos, count), allocator, out, next));
    vkGetShaderBinaryDataEXT(handle: vk::Device, shader: vk::ShaderEXT, size: *mut usize, data: *mut c_void) -> vk::Result =>
        code(shader_objects::get_binary(device, shader, &mut *size, data, next));
    vkDestroyShaderEXT(handle: vk::Device, shader: vk::ShaderEXT, allocator: Allocator) => {
        device.forget(shader);
        next(handle, shader, allocator)
    };

    vkGetPipelineKeyKHR(handle: vk::Device, info: *const binary::PipelineCreateInfo, key: *mut binary::Key) -> vk::Result =>
        code(binaries::get_key(device, info.as_ref(), key, |info| next(handle, info, key)));
    vkCreatePipelineBinariesKHR(
        handle: vk::Device, info: *const binary::CreateInfo, allocator: Allocator, out: *mut binary::Handles,
    ) -> vk::Result => code(binaries::create(device, *info, out, |info| next(handle, info, allocator, out)));
    vkGetPipelineBinaryDataKHR(
        handle: vk::Device, info: *const binary::DataInfo, key: *mut binary::Key, size: *mut usize, data: *mut c_void,
    ) -> vk::Result => code(binaries::get_data(device, (*info).binary, key, &mut *size, data, |size, data| {
        next(handle, info, key, size, data)
    }));
    vkDestroyPipelineBinaryKHR(handle: vk::Device, binary: binary::Binary, allocator: Allocator) => {
        device.forget(binary);
        next(handle, binary, allocator)
    };

    vkQueueWaitIdle(queue: vk::Queue) -> vk::Result => device.after_wait(next(queue));
    vkDeviceWaitIdle(handle: vk::Device) -> vk::Result => device.after_wait(next(handle));
    vkWaitForFences(handle: vk::Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64) -> vk::Result =>
        device.after_wait(next(handle, count, fences, all, timeout));
    vkGetFenceStatus(handle: vk::Device, fence: vk::Fence) -> vk::Result => device.after_wait(next(handle, fence));
    vkGetEventStatus(handle: vk::Device, event: vk::Event) -> vk::Result => device.after_wait(next(handle, event));
    vkWaitSemaphores | vkWaitSemaphoresKHR(handle: vk::Device, info: *const c_void, timeout: u64) -> vk::Result =>
        device.after_wait(next(handle, info, timeout));
    vkGetSemaphoreCounterValue | vkGetSemaphoreCounterValueKHR(
        handle: vk::Device, semaphore: vk::Semaphore, value: *mut u64,
    ) -> vk::Result => device.after_wait(next(handle, semaphore, value));
    vkGetQueryPoolResults(
        handle: vk::Device, pool: vk::QueryPool, first: u32, count: u32, size: usize, data: *mut c_void, stride: u64,
        flags: vk::QueryResultFlags,
    ) -> vk::Result => device.after_wait(next(handle, pool, first, count, size, data, stride, flags));
    vkWaitForPresentKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, id: u64, timeout: u64) -> vk::Result =>
        device.after_wait(next(handle, swapchain, id, timeout));
    vkWaitForPresent2KHR(handle: vk::Device, swapchain: vk::SwapchainKHR, info: *const c_void) -> vk::Result =>
        device.after_wait(next(handle, swapchain, info));
}

hooks! {
    extension_command, DEVICES, device;

    vkGetFunctionPointerVKFP(handle: vk::Device, info: *const api::FunctionPointerInfo, value: *mut u32) -> vk::Result =>
        code(queries::function_pointer(device, &*info).map(|found| value.write(found)));
    vkGetShaderStackSizeVKFP(handle: vk::Device, info: *const api::ShaderStackInfo, size: *mut u32) -> vk::Result => {
        size.write(queries::stack_size(device, &*info));
        vk::Result::SUCCESS
    };
    vkGetShaderStackFramesVKFP(
        handle: vk::Device, info: *const api::ShaderStackInfo, count: *mut u32, out: *mut api::ShaderStackFrameProperties,
    ) -> vk::Result => code(queries::stack_frames(device, &*info, &mut *count, out));
    vkGetShaderFaultVKFP(handle: vk::Device, out: *mut api::ShaderFaultInfo) -> vk::Result =>
        code(queries::fault(device, &mut *out));
}

unsafe extern "system" fn vkCreateInstance(
    info: *const vk::InstanceCreateInfo,
    allocator: Allocator,
    out: *mut vk::Instance,
) -> vk::Result {
    guard(|| Some(code(instance::create(*info, allocator, out))))
}

pub unsafe extern "system" fn get_instance_proc_addr(handle: vk::Instance, name: *const c_char) -> PFN_vkVoidFunction {
    let name = raw::c_str(name);
    match name.to_bytes() {
        b"vkCreateInstance" => erase(vkCreateInstance as *const ()),
        b"vkGetInstanceProcAddr" => erase(get_instance_proc_addr as *const ()),
        b"vkGetDeviceProcAddr" => erase(get_device_proc_addr as *const ()),
        _ => device_creation_hook(name).or_else(|| {
            let instance = INSTANCES.get(dispatch_key(handle))?;
            let below = || (instance.get_proc_addr)(handle, name.as_ptr());
            if instance.off && ![c"vkDestroyInstance", c"vkEnumerateDeviceExtensionProperties"].contains(&name) {
                return below();
            }
            extension_command(name)
                .or_else(|| below().map(|below| instance_hook(name).or(device_hook(name)).unwrap_or(below)))
        }),
    }
}

pub unsafe extern "system" fn get_device_proc_addr(handle: vk::Device, name: *const c_char) -> PFN_vkVoidFunction {
    let name = raw::c_str(name);
    if name == c"vkGetDeviceProcAddr" {
        return erase(get_device_proc_addr as *const ());
    }
    let Some(device) = DEVICES.get(dispatch_key(handle)) else {
        return BYPASSES.get(dispatch_key(handle))?(handle, name.as_ptr());
    };
    if let Some(command) = extension_command(name) {
        return device.has_extension(api::EXTENSION_NAME).then_some(command);
    }
    let below = (device.get_proc_addr)(handle, name.as_ptr())?;
    device_hook(name).or(Some(below))
}
