//! Hands native code to RADV, as a pipeline binary.
//!
//! The driver compiles a probe shader with the application's layout. The probe's code shows where the driver puts each
//! input, and its binary, with our code in place of the probe's, is imported again. Nothing here is a stable interface
//! of the driver's, so each step checks what it finds and declines on any doubt.

mod blob;
mod driver;
mod interface;
mod probe;
mod trace;

use std::sync::OnceLock;

use ash::prelude::VkResult;
use ash::vk;
use vkfp_compiler::native::{self, Chip, Interface, Shader, WaveSize};
use vkfp_compiler::{FaultChannel, Input, Report};

use self::blob::{Blob, Layout};
use self::driver::Driver;
use crate::digest::digest;
use crate::features::{Feature, Member, Request, SUBGROUP_SIZE_CONTROL};
use crate::hooks::Allocator;
use crate::instance::Instance;
use crate::lowering::{self, Job};
use crate::physical::Physical;
use crate::stages::Rewrite;

/// Each chip's name in RADV's device name, its instruction set, and the wave32 registers of one SIMD.
const CHIPS: [(&str, Chip, u32); 5] = [
    ("(RADV NAVI31)", Chip::Gfx1100, 1536),
    ("(RADV NAVI32)", Chip::Gfx1100, 1536),
    ("(RADV NAVI33)", Chip::Gfx1100, 1024),
    ("(RADV GFX1200)", Chip::Gfx1201, 1536),
    ("(RADV GFX1201)", Chip::Gfx1201, 1536),
];

const PIPELINE_BINARIES: Feature = Feature {
    extension: c"VK_KHR_pipeline_binary",
    core_version: u32::MAX,
    own: Member { s_type: vk::StructureType::from_raw(1_000_483_000), offset: size_of::<vk::BaseInStructure>() },
    gathered: None,
};

pub enum Failure {
    /// Why native code cannot serve this pipeline. `auto` goes on with SPIR-V.
    Declined(String),
    Vulkan(vk::Result),
}

impl From<vk::Result> for Failure {
    fn from(result: vk::Result) -> Self {
        Self::Vulkan(result)
    }
}

impl From<vkfp_compiler::Error> for Failure {
    fn from(error: vkfp_compiler::Error) -> Self {
        Self::Declined(error.to_string())
    }
}

/// The native back end of one device.
pub struct Native {
    chip: Chip,
    registers_per_simd: u32,
    /// Learnt with the first pipeline.
    layout: OnceLock<Result<Layout, String>>,
}

impl Native {
    /// The back end for this device, or why there is none.
    pub unsafe fn probe(instance: &Instance, physical: &Physical) -> Result<Self, String> {
        let name = physical.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy();
        let is_radv = physical.driver.driver_id == vk::DriverId::MESA_RADV;
        let Some(&(_, chip, registers_per_simd)) = CHIPS.iter().find(|(known, ..)| is_radv && name.contains(known))
        else {
            return Err(format!("it needs RADV on a Navi 31, 32, 33, 44 or 48, and the device is {name}"));
        };
        if !PIPELINE_BINARIES.is_supported(instance, physical) {
            return Err("it needs VK_KHR_pipeline_binary, which RADV has from Mesa 24.3".into());
        }
        Ok(Self { chip, registers_per_simd, layout: OnceLock::new() })
    }

    /// Changes the properties that differ from those of the SPIR-V back end.
    pub fn adjust_properties(&self, properties: &mut vkfp_api::PhysicalDeviceFunctionPointersProperties<'_>) {
        properties.max_stack_size = properties.max_stack_size.min(native::MAX_STACK_SIZE);
        properties.return_address_size = native::RETURN_ADDRESS_SIZE;
    }

    pub unsafe fn enable_features(&self, request: &mut Request<'_>) -> VkResult<()> {
        request.enable(&SUBGROUP_SIZE_CONTROL)?;
        // Pipeline binaries depend on these two.
        request.enable_extension(vk::KHR_DYNAMIC_RENDERING_NAME);
        request.enable_extension(vk::KHR_MAINTENANCE5_NAME);
        request.enable(&PIPELINE_BINARIES).map(drop)
    }

    /// `info` has lost the extension's structure, but its stage still names the application's code.
    pub unsafe fn create_compute_pipeline(
        &self,
        rewrite: &mut Rewrite<'_>,
        _: vk::PipelineCache,
        info: vk::ComputePipelineCreateInfo<'static>,
        allocator: Allocator,
        job: &Job,
    ) -> Result<(vk::Pipeline, Report), Failure> {
        let device = rewrite.device;
        let FaultChannel::Address(status_block) = job.options.fault_channel else {
            return Err(Failure::Declined("it needs bufferDeviceAddress on a single physical device".into()));
        };
        lowering::dump_input(device, &job.source);
        let program = native::prepare(Input::Spirv(&job.source.words), &job.options)?;
        let mut driver = Driver::new(rewrite, info)?;
        if self.layout.get().is_none() {
            let learnt = Layout::learn(&driver.compile(probe::with_scratch_and_lds())?);
            self.layout.get_or_init(|| learnt);
        }
        let unknown =
            |doubt: &String| Failure::Declined(format!("the driver's binaries have an unknown layout: {doubt}"));
        let layout = self.layout.wait().as_ref().map_err(unknown)?;

        let (words, questions) = probe::for_needs(&program.needs);
        let binary = driver.compile(words)?;
        let blob = Blob::parse(&binary, layout).map_err(|doubt| unknown(&doubt))?;
        let interface = interface::learn(self.chip, &blob, &program.needs, &questions)
            .map_err(|doubt| Failure::Declined(format!("it is not clear where the driver puts the inputs: {doubt}")))?;
        let interface = Interface { status_block: Some(status_block), ..interface };

        let output = native::compile(&program, &interface)?;
        if device.instance.settings.dump.is_some() {
            let key = digest(&(&job.options, &interface)) as u32;
            let [read, lowered] = output.ir.clone().unwrap_or_default();
            for (suffix, text) in [("in.ir", read), ("out.ir", lowered), ("out.s", output.assembly())] {
                lowering::dump(device, &job.source, &format!("{key:08x}.{suffix}"), text.as_bytes());
            }
        }
        self.check_fit(&output.shader, interface.wave, program.needs.workgroup_size)?;
        Ok((driver.import(&blob.with_shader(&output.shader), allocator)?, output.report))
    }

    /// All waves of a workgroup share the two SIMDs of one compute unit. If they did not fit, it would never start.
    fn check_fit(&self, shader: &Shader, wave: WaveSize, workgroup_size: [u32; 3]) -> Result<(), Failure> {
        let waves_per_simd = workgroup_size.iter().product::<u32>().div_ceil(wave.lanes()).div_ceil(2);
        let block = self.registers_per_simd / 64;
        let per_wave = (blob::declared_vgprs(shader, wave) * (wave.lanes() / 32)).next_multiple_of(block);
        if per_wave * waves_per_simd <= self.registers_per_simd {
            return Ok(());
        }
        let vgprs = shader.vgprs;
        Err(Failure::Declined(format!(
            "a workgroup of {workgroup_size:?} with {vgprs} VGPRs does not fit a compute unit"
        )))
    }
}
