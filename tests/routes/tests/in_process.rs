//! The layer is safe in the host's process.

use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};

use ash::vk::{self, StructureType as Type};
use vkfp_api::{PhysicalDeviceFunctionPointersFeatures, PipelineShaderStageFunctionPointersCreateInfo as Declaration};
use vkfp_host::{Gpu, Options};
use vkfp_suite::{Driver, on, open, validate};

use crate::stand_in::{Object, StandIn, compute_stage};
use crate::work::{RESULTS, Work, shader, stage};

/// A structure that no header has.
#[repr(C)]
struct Unknown(Type, *const c_void, u32);

const UNKNOWN: Type = Type::from_raw(1_999_999_000);

/// A chain in which each structure is read-only, and ends where readable memory does.
struct ReadOnlyChain {
    head: *const c_void,
    mappings: Vec<*mut c_void>,
}

impl ReadOnlyChain {
    /// At least a page.
    const PAGE: usize = 0x10000;

    fn new() -> Self {
        Self { head: null(), mappings: Vec::new() }
    }

    fn prepend<T>(mut self, structure: T) -> Self {
        unsafe {
            let pages =
                libc::mmap(null_mut(), 2 * Self::PAGE, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
            assert_eq!(libc::mprotect(pages, Self::PAGE, libc::PROT_READ | libc::PROT_WRITE), 0);
            let place = pages.byte_add(Self::PAGE - size_of::<T>());
            place.cast::<T>().write(structure);
            (*place.cast::<vk::BaseInStructure>()).p_next = self.head.cast();
            assert_eq!(libc::mprotect(pages, Self::PAGE, libc::PROT_READ), 0);
            self.mappings.push(pages);
            self.head = place;
        }
        self
    }

    fn unknown(self, payload: u32) -> Self {
        self.prepend(Unknown(UNKNOWN, null(), payload))
    }
}

impl Drop for ReadOnlyChain {
    fn drop(&mut self) {
        self.mappings.iter().for_each(|&pages| assert_eq!(unsafe { libc::munmap(pages, 2 * Self::PAGE) }, 0));
    }
}

#[test]
fn read_only_chains_keep_their_unknown_structures() {
    let addresses = vk::PhysicalDeviceBufferDeviceAddressFeatures::default();
    let core = vk::PhysicalDeviceFeatures2::default()
        .features(vk::PhysicalDeviceFeatures::default().robust_buffer_access(true));
    let ours = PhysicalDeviceFunctionPointersFeatures::default().function_pointers(true);
    let chain = ReadOnlyChain::new().unknown(3).prepend(addresses).prepend(core).unknown(2).prepend(ours).unknown(1);
    let driver = StandIn::modern();
    let session = driver.try_open(&[], chain.head, &[]).unwrap();
    let expected = [(UNKNOWN, 1), (UNKNOWN, 2), (core.s_type, vk::TRUE), (addresses.s_type, vk::TRUE), (UNKNOWN, 3)];
    assert_eq!(driver.state().device_chain, expected);
    assert!(driver.state().enabled_extensions.is_empty());

    let words = shader("work.comp");
    let (inline, declaration) =
        (vk::ShaderModuleCreateInfo::default().code(&words), Declaration::default().max_depth(8));
    let chain = ReadOnlyChain::new().unknown(3).prepend(inline).unknown(2).prepend(declaration).unknown(1);
    let stage = vk::PipelineShaderStageCreateInfo { p_next: chain.head, ..compute_stage(vk::ShaderModule::null()) };
    let stage = driver.stages(session.compute(stage).unwrap()).remove(0);
    assert_eq!(stage.chain, [(UNKNOWN, 1), (UNKNOWN, 2), (inline.s_type, 0), (UNKNOWN, 3)]);
    assert_eq!(stage.code, session.cycle(&words, 8).unwrap());
    validate(&stage.code);
}

#[test]
fn a_feature_goes_into_the_applications_own_gathered_structure() {
    let (driver, gathered) = (StandIn::modern(), vk::PhysicalDeviceVulkan12Features::default());
    let _session = driver.try_open(&[], from_ref(&gathered).cast(), &[]).unwrap();
    assert_eq!(driver.state().device_chain, [(gathered.s_type, vk::FALSE)]);
    assert_eq!(gathered.buffer_device_address, vk::FALSE);
}

#[test]
fn each_failure_below_is_passed_up_and_leaks_nothing() {
    let (driver, words) = (StandIn::modern(), shader("deep.comp"));
    // A driver for which large stacks go in the pool.
    driver.state().driver_id = vk::DriverId::GOOGLE_SWIFTSHADER;
    let mut failures = 0;
    for calls in 0.. {
        driver.state().calls_before_failure = Some(calls);
        let outcome = driver.try_open(&[], null(), &[]).and_then(|session| {
            let first = session.cycle(&words, 8000);
            if first.is_err() {
                session.cycle(&words, 8000).expect("the device must stay usable");
            }
            let buffers = driver.state().objects.values().filter(|object| matches!(object, Object::Buffer(_))).count();
            assert_eq!(buffers, 3, "the status block, and the pool's locks and stacks");
            first
        });
        let state = driver.state();
        assert_eq!(state.objects.len(), 0, "objects are left after failing call {calls}");
        if let Err(result) = outcome {
            assert_eq!(result, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
            failures += 1;
        }
        if state.calls_before_failure.is_some() {
            break;
        }
    }
    assert!(failures >= 12, "only {failures} calls failed");
}

#[test]
fn sixteen_threads_share_devices_and_make_their_own() {
    on(&[Driver::Lavapipe], |_| {
        let (shared, words) = (open(Options::default()), shader("work.comp"));
        let shared_stage = stage(&shared, "comp");
        std::thread::scope(|scope| {
            for thread in 0..16 {
                let (shared, shared_stage, words) = (&shared, &shared_stage, &words);
                scope.spawn(move || {
                    let gpu = match thread % 8 {
                        0 => open(Options::default()),
                        1 => Gpu::open_on(shared.instance(), &Options::default()).unwrap(),
                        _ => shared.clone(),
                    };
                    let work = Work::new(&gpu);
                    for round in 0..6 {
                        let own = vkfp_host::Stage::compute(&gpu.module(words).unwrap());
                        let stage = if thread % 8 >= 5 { shared_stage.clone() } else { own };
                        let pipeline = gpu.compute(&stage.max_depth(16 + round % 2), &work.bindings).unwrap();
                        assert!(pipeline.stack_size().unwrap() > 0);
                        if round == 5 {
                            assert_eq!(work.dispatch(&pipeline).unwrap(), RESULTS);
                        }
                    }
                });
            }
        });
    });
}

/// Bytes that `malloc` has handed out, in all arenas, and open files.
fn usage() -> (usize, usize) {
    let heap = unsafe { libc::mallinfo2() };
    (heap.uordblks + heap.hblkhd, std::fs::read_dir("/proc/self/fd").unwrap().count())
}

#[track_caller]
fn assert_no_growth(warm_up: u32, cycles: u32, cycle: impl Fn(u32)) {
    (0..warm_up).for_each(&cycle);
    let before = usage();
    (warm_up..warm_up + cycles).for_each(&cycle);
    let after = usage();
    println!("{cycles} cycles: {} bytes before, {} after", before.0, after.0);
    // Less than the smallest allocation in each of 10,000 cycles.
    assert!(after.0 < before.0 + 100_000 && after.1 == before.1, "{before:?} grew to {after:?}");
}

#[test]
fn ten_thousand_cycles_leave_memory_as_it_was() {
    // The driver is the stand-in. `on` is here for a process in which no other test allocates.
    on(&[Driver::Lavapipe], |_| {
        let (driver, plain) = (StandIn::modern(), shader("plain.comp"));
        let session = driver.try_open(&[], null(), &[(c"force", 1)]).unwrap();
        assert_no_growth(10, 10_000, |_| drop(session.cycle(&plain, 8).unwrap()));
        // Pipelines that all differ fill the cache, which then stays as large as it is.
        assert_no_growth(600, 600, |depth| drop(session.cycle(&plain, depth).unwrap()));
        drop(session);
        assert_no_growth(10, 500, |_| drop(driver.open()));
    });
}
