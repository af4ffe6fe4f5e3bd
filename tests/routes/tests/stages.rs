//! Every stage recurses, calls through pointers and reports its faults.

use ash::vk;
use vkfp_api::ShaderFaultKind;
use vkfp_host::{Options, RAY_TRACING, Raster};
use vkfp_suite::{Driver, on, open};

use crate::work::{FORMAT, NO_FUNCTION, NULL, RESULTS, TOO_DEEP, Work, stage, with_extension};

pub const RAY_STAGES: [&str; 6] = ["rgen", "rmiss", "rchit", "rahit", "rint", "rcall"];

fn open_with_fault_query(options: Options) -> Work {
    Work::new(&open(Options { fault_query: true, ..options }))
}

/// Makes the stage of each slot fault in each way. Then runs once more, to leave the right results.
fn check(work: &Work, slots: &[usize], run: impl Fn()) {
    let faults = [
        (NULL, ShaderFaultKind::NULL_CALL, "null"),
        (NO_FUNCTION, ShaderFaultKind::WRONG_SIGNATURE, "signature"),
        (TOO_DEEP, ShaderFaultKind::STACK_OVERFLOW, "stack overflow"),
    ];
    for &slot in slots {
        for (input, kind, text) in faults {
            work.set_input(slot, input);
            run();
            let fault = work.gpu.take_fault().unwrap().unwrap_or_else(|| panic!("slot {slot}: no {text} fault"));
            assert!(fault.0 == kind && fault.1.contains(text), "slot {slot}: {fault:?} is no {text} fault");
            assert_eq!(work.results()[slot], 0, "slot {slot} had an effect after its {text} fault");
        }
    }
    work.set_input(7, 15);
    run();
    assert_eq!(work.gpu.take_fault().unwrap(), None);
    let results = work.results();
    slots.iter().for_each(|&slot| assert_eq!(results[slot], RESULTS[slot], "slot {slot}"));
}

#[test]
fn compute_vertex_and_fragment() {
    on(&Driver::CPU, |_| {
        let work = open_with_fault_query(Options::default());
        let pipeline = work.compute();
        check(&work, &[0, 2, 7], || drop(work.dispatch(&pipeline).unwrap()));

        let stages = ["vert", "frag"].map(|suffix| stage(&work.gpu, suffix));
        let pipeline = work.gpu.graphics(&stages, &work.bindings, Raster::triangles(FORMAT)).unwrap();
        check(&work, &[0, 4], || pipeline.draw(&work.bindings, &work.target, 3, &[]).unwrap());
        work.check_pixels();
    });
}

#[test]
fn tessellation_and_geometry() {
    on(&[Driver::Lavapipe, Driver::Lavapipe22], |_| {
        let work = open_with_fault_query(Options::default());
        let stages = ["vert", "tesc", "tese", "geom", "frag"].map(|suffix| stage(&work.gpu, suffix));
        let raster = Raster { topology: vk::PrimitiveTopology::PATCH_LIST, ..Raster::triangles(FORMAT) };
        let pipeline = work.gpu.graphics(&stages, &work.bindings, raster).unwrap();
        check(&work, &[0, 1, 2, 3, 4], || pipeline.draw(&work.bindings, &work.target, 3, &[]).unwrap());
        work.check_pixels();
    });
}

#[test]
fn task_and_mesh() {
    on(&[Driver::Lavapipe], |_| {
        let features = vk::StructureType::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT;
        let work = open_with_fault_query(with_extension(vk::EXT_MESH_SHADER_NAME, features));
        let stages = ["task", "mesh", "frag"].map(|suffix| stage(&work.gpu, suffix));
        let pipeline = work.gpu.graphics(&stages, &work.bindings, Raster::triangles(FORMAT)).unwrap();
        let mesh = ash::ext::mesh_shader::Device::new(work.gpu.instance().raw(), work.gpu.raw());
        let draw = |commands| unsafe { mesh.cmd_draw_mesh_tasks(commands, 1, 1, 1) };
        check(&work, &[0, 1, 4], || pipeline.draw_with(&work.bindings, &work.target, &[], draw).unwrap());
        work.check_pixels();
    });
}

/// What the ray generation stage adds up: its own result, the callable's, two hits and a miss.
pub const RAY_SUM: u32 = RESULTS[0] + RESULTS[5] + 2 * RESULTS[2] + RESULTS[1];

#[test]
fn ray_tracing() {
    on(&[Driver::Lavapipe], |_| {
        let work = open_with_fault_query(Options { extensions: RAY_TRACING.into(), ..Options::default() });
        let stages = RAY_STAGES.map(|suffix| stage(&work.gpu, suffix));
        let (scene, pipeline) = (work.gpu.scene().unwrap(), work.gpu.ray_tracing(&stages, &work.bindings).unwrap());
        let trace = || pipeline.trace(&work.bindings, [1, 1], &scene.address().to_ne_bytes()).unwrap();
        check(&work, &[0, 1, 2, 3, 4, 5], trace);
        assert_eq!(work.results()[7], RAY_SUM);
    });
}
