//! The shader stages, and the source that runs a case's `test` once per invocation in each of them.

use rspirv::spirv::{Capability, ExecutionMode as Mode, ExecutionModel as Model};
use vkfp_host::vk::ShaderStageFlags as Flags;

use crate::model::LANES;

/// The side of the square that a draw covers.
pub const FRAME_SIDE: u32 = 8;
/// The side of the target. It is larger than the square, so that no triangle's edge crosses the square.
pub const TARGET_SIDE: u32 = 32;
/// What a result or a pixel holds until an invocation writes it.
pub const UNWRITTEN: u32 = 0xdead_beef;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Compute,
    /// A compute stage made from a Kernel module.
    Kernel,
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

use Stage::*;

impl Stage {
    pub const SHADERS: [Self; 14] = [
        Compute,
        Vertex,
        TessellationControl,
        TessellationEvaluation,
        Geometry,
        Fragment,
        Task,
        Mesh,
        RayGeneration,
        Intersection,
        AnyHit,
        ClosestHit,
        Miss,
        Callable,
    ];

    fn facts(self) -> (&'static str, Flags, Model) {
        match self {
            Compute => ("compute", Flags::COMPUTE, Model::GLCompute),
            Kernel => ("kernel", Flags::COMPUTE, Model::Kernel),
            Vertex => ("vertex", Flags::VERTEX, Model::Vertex),
            TessellationControl => ("tess_control", Flags::TESSELLATION_CONTROL, Model::TessellationControl),
            TessellationEvaluation => ("tess_eval", Flags::TESSELLATION_EVALUATION, Model::TessellationEvaluation),
            Geometry => ("geometry", Flags::GEOMETRY, Model::Geometry),
            Fragment => ("fragment", Flags::FRAGMENT, Model::Fragment),
            Task => ("task", Flags::TASK_EXT, Model::TaskEXT),
            Mesh => ("mesh", Flags::MESH_EXT, Model::MeshEXT),
            RayGeneration => ("ray_generation", Flags::RAYGEN_KHR, Model::RayGenerationKHR),
            Intersection => ("intersection", Flags::INTERSECTION_KHR, Model::IntersectionKHR),
            AnyHit => ("any_hit", Flags::ANY_HIT_KHR, Model::AnyHitKHR),
            ClosestHit => ("closest_hit", Flags::CLOSEST_HIT_KHR, Model::ClosestHitKHR),
            Miss => ("miss", Flags::MISS_KHR, Model::MissKHR),
            Callable => ("callable", Flags::CALLABLE_KHR, Model::CallableKHR),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn flags(self) -> Flags {
        self.facts().1
    }

    pub fn model(self) -> Model {
        self.facts().2
    }

    pub fn traces_rays(self) -> bool {
        matches!(self, RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable)
    }

    pub fn has_workgroups(self) -> bool {
        matches!(self, Compute | Kernel | Task | Mesh)
    }

    pub fn capability(self) -> Capability {
        match self {
            Kernel => Capability::Kernel,
            TessellationControl | TessellationEvaluation => Capability::Tessellation,
            Geometry => Capability::Geometry,
            Task | Mesh => Capability::MeshShadingEXT,
            _ if self.traces_rays() => Capability::RayTracingKHR,
            _ => Capability::Shader,
        }
    }

    /// Besides the workgroup size.
    pub fn modes(self) -> &'static [(Mode, &'static [u32])] {
        match self {
            TessellationControl => &[(Mode::OutputVertices, &[1])],
            TessellationEvaluation => &[(Mode::Triangles, &[]), (Mode::SpacingEqual, &[]), (Mode::VertexOrderCw, &[])],
            Geometry => &[
                (Mode::InputPoints, &[]),
                (Mode::Invocations, &[1]),
                (Mode::OutputTriangleStrip, &[]),
                (Mode::OutputVertices, &[3]),
            ],
            Fragment => &[(Mode::OriginUpperLeft, &[])],
            Mesh => &[(Mode::OutputTrianglesEXT, &[]), (Mode::OutputVertices, &[3]), (Mode::OutputPrimitivesEXT, &[1])],
            _ => &[],
        }
    }

    /// The other stages of a pipeline that tests this one.
    pub fn companions(self) -> &'static [Self] {
        match self {
            Compute | Kernel | Mesh | RayGeneration => &[],
            Vertex => &[Fragment],
            TessellationControl => &[Vertex, TessellationEvaluation],
            TessellationEvaluation => &[Vertex, TessellationControl],
            Geometry | Fragment => &[Vertex],
            Task => &[Mesh],
            Intersection | Miss | Callable => &[RayGeneration],
            AnyHit | ClosestHit => &[RayGeneration, Intersection],
        }
    }

    /// Defines `index`, and a `main` that calls `run`, for this stage of a pipeline that tests `tested`.
    fn entry_point(self, tested: Self) -> String {
        const CORNER: &str = "#built_in 42 input vertex: u32; #built_in 0 output position: f32x4;";
        const FORWARDED: &str = "input forwarded: [u32; 32];";
        const LAUNCH: &str = "#built_in 5319 input launch: u32x3;";
        const INVOCATION: &str = "#built_in 28 input invocation: u32x3;";
        let (declarations, index, finish) = match (self, tested) {
            (Compute, _) => (INVOCATION.into(), "invocation.0", String::new()),
            (Task, _) => (INVOCATION.into(), "invocation.0", "emit_mesh_tasks(0, 0, 0);".into()),
            (Mesh, _) => (INVOCATION.into(), "invocation.0", "set_mesh_outputs(0, 0);".into()),
            (Kernel, _) => ("#built_in 28 input invocation: u64x3;".into(), "u32(invocation.0)", String::new()),
            (Vertex, Fragment) => (
                CORNER.into(),
                "vertex",
                "position = f32x4(f32(vertex & 1) * 2 - 1, f32(vertex & 2) - 1, 0, 1);".into(),
            ),
            (Vertex, _) => {
                let half = TARGET_SIDE;
                let [x, y] = ['%', '/'].map(|operator| format!("f32(vertex {operator} {FRAME_SIDE} * 2 + 1) - {half}"));
                let declarations = format!("{CORNER} #built_in 1 output point_size: f32; output colour: u32;");
                let forward = if tested == Vertex { "" } else { "colour = vertex;" };
                (declarations, "vertex", format!("position = f32x4({x}, {y}, 0, {half}); point_size = 1; {forward}"))
            }
            (TessellationControl, _) => (
                format!(
                    "{FORWARDED} output onward: [u32; 1]; #built_in 8 input corner: u32;
                     #built_in 11 output outer: [f32; 4]; #built_in 12 output inner: [f32; 2];"
                ),
                "forwarded[0]",
                "onward[corner] = forwarded[0]; for k in 0..4 { outer[k] = 1; inner[k & 1] = 1; }".into(),
            ),
            (TessellationEvaluation, _) => (FORWARDED.into(), "forwarded[0]", String::new()),
            (Geometry, _) => ("input forwarded: [u32; 1];".into(), "forwarded[0]", String::new()),
            (Fragment, Vertex) => {
                ("input forwarded: u32; output colour: u32;".into(), "0", "colour = forwarded;".into())
            }
            (Fragment, _) => (
                "#built_in 15 input pixel: f32x4; output colour: u32;".into(),
                &*format!("u32(pixel.1) * {FRAME_SIDE} + u32(pixel.0)"),
                String::new(),
            ),
            (RayGeneration, RayGeneration) | (AnyHit | ClosestHit | Miss | Callable, _) => {
                (LAUNCH.into(), "launch.0", String::new())
            }
            (RayGeneration, Callable) => {
                (format!("{LAUNCH} callable_data data: u32;"), "launch.0", "execute_callable(0, &data);".into())
            }
            (RayGeneration, _) => (
                format!("{LAUNCH} storage world: u32x2; ray_payload payload: u32;"),
                "launch.0",
                format!(
                    "trace_ray(scene_at(world), 0, {mask}, 0, 0, 0, f32x3(2, 0, 0), f32(0), f32x3(0, 0, 1), f32(9), &payload);",
                    mask = u32::from(tested != Miss)
                ),
            ),
            (Intersection, _) => (LAUNCH.into(), "launch.0", "report_intersection(f32(1), 0);".into()),
        };
        format!("{declarations}\nfn index() -> u32 {{ return {index}; }}\nfn main() {{ run(); {finish} }}\n")
    }

    /// The whole source of a stage that only gets the pipeline to `tested`.
    pub fn companion_source(self, tested: Self) -> String {
        self.entry_point(tested) + "fn run() {}"
    }

    /// The whole source of the stage under test. The case's own text comes first, so that it keeps its line numbers.
    pub fn source(self, case: &str, workgroups: usize) -> String {
        let (count, entry_point) = (LANES * workgroups, self.entry_point(self));
        let mut source = format!("{case}\n{entry_point}storage results: [u32; {count}] = [{UNWRITTEN}..];\n");
        let mut start = String::from(if matches!(self, Vertex | Fragment) { "colour = i;" } else { "" });
        let mut words = case.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        if words.any(|word| ["ballot", "lanes", "first", "sum", "largest", "elect", "all"].contains(&word)) {
            // Vulkan leaves the make-up of subgroups to the device, so each invocation reports its seat to the model.
            start += "seats[i] = first(i) << 8 | lane();";
            source += &format!(
                "storage seats: [u32; {count}] = [0..];\n#built_in 41 input lane_id: u32;\n\
                 fn lane() -> u32 {{ return lane_id; }}\n\
                 fn lanes() -> u32 {{ let b = ballot(true); return b.0 + b.1 * 3 + b.2 * 5 + b.3 * 7; }}\n"
            );
        }
        source + &format!("fn run() {{ let i = index(); {start} results[i] = test(i); }}\n")
    }
}
