//! The extension's enumerations and structures.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;

use ash::vk;

macro_rules! enumeration {
    ($(#[$doc:meta])* $name:ident { $($(#[$value_doc:meta])* $value:ident = $number:literal,)* }) => {
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub i32);

        impl $name {
            $($(#[$value_doc])* pub const $value: Self = Self($number);)*
        }
    };
}

/// Declares a structure that starts with `s_type` and `p_next`, and is all zero by default.
macro_rules! structure {
    ($(#[$doc:meta])* $name:ident = $number:literal, *$mutability:tt { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        pub struct $name<'a> {
            pub s_type: vk::StructureType,
            pub p_next: *$mutability c_void,
            $($(#[$field_doc])* pub $field: $type,)*
            pub _marker: PhantomData<&'a ()>,
        }

        unsafe impl Send for $name<'_> {}
        unsafe impl Sync for $name<'_> {}
        unsafe impl vk::TaggedStructure for $name<'_> {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($number);
        }

        impl Default for $name<'_> {
            fn default() -> Self {
                // SAFETY: every field is an integer, a handle or a raw pointer.
                Self { s_type: <Self as vk::TaggedStructure>::STRUCTURE_TYPE, ..unsafe { std::mem::zeroed() } }
            }
        }
    };
}

enumeration! {
    /// How a stage declares its stack.
    StackUnit {
        /// The stage declares nothing: the shader's declaration or the setting applies.
        UNDECLARED = 0,
        /// Calls in progress that are indirect or lie on a cycle of direct calls.
        DEPTH = 1,
        /// Bytes per invocation. 0 allows tail calls only.
        BYTES = 2,
    }
}

enumeration! {
    ShaderFaultKind {
        NONE = 0,
        STACK_OVERFLOW = 1,
        NULL_CALL = 2,
        WRONG_SIGNATURE = 3,
        LOOP_CUT_SHORT = 4,
        NON_UNIFORM_CALL = 5,
    }
}

structure! {
    PhysicalDeviceFunctionPointersFeatures = 1_009_000_000, *mut {
        function_pointers: vk::Bool32,
        non_uniform_function_pointer_calls: vk::Bool32,
        /// Waits succeed after a fault, and the application asks with `get_shader_fault`.
        fault_query: vk::Bool32,
    }
}

structure! {
    PhysicalDeviceFunctionPointersProperties = 1_009_000_001, *mut {
        /// Bytes per invocation.
        max_stack_size: u32,
        /// The bytes that a non-tail call with no live values takes.
        return_address_size: u32,
        /// Whether the device has a program counter per lane, so that no waterfall loop is needed.
        non_uniform_function_pointer_call_native: vk::Bool32,
        /// The stages that may use function pointers, call cycles or libraries.
        supported_stages: vk::ShaderStageFlags,
        /// Whether such stages may use images and samplers.
        image_access: vk::Bool32,
        /// Whether shader objects can use the extension, as pipelines can.
        shader_objects: vk::Bool32,
    }
}

structure! {
    /// Declares a stage's stack and lists the library modules to link with it.
    PipelineShaderStageFunctionPointersCreateInfo = 1_009_000_002, *const {
        stack_unit: StackUnit,
        stack_amount: u32,
        library_count: u32,
        p_libraries: *const vk::ShaderModule,
    }
}

structure! {
    /// Names a function of a module or of its libraries.
    FunctionPointerInfo = 1_009_000_003, *const {
        module: vk::ShaderModule,
        library_count: u32,
        p_libraries: *const vk::ShaderModule,
        p_name: *const c_char,
    }
}

structure! {
    /// Names some stages of a pipeline or of a shader object.
    ShaderStackInfo = 1_009_000_004, *const {
        object_type: vk::ObjectType,
        object_handle: u64,
        stages: vk::ShaderStageFlags,
    }
}

structure! {
    /// What one call keeps on the stack while it is in progress.
    ShaderStackFrameProperties = 1_009_000_005, *mut {
        stage: vk::ShaderStageFlags,
        size: u32,
        /// The caller.
        function_name: [c_char; vk::MAX_DESCRIPTION_SIZE],
        /// The call's place, and what the frame holds.
        description: [c_char; vk::MAX_DESCRIPTION_SIZE],
    }
}

structure! {
    ShaderFaultInfo = 1_009_000_006, *mut {
        kind: ShaderFaultKind,
        description: [c_char; vk::MAX_DESCRIPTION_SIZE],
    }
}

unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for PhysicalDeviceFunctionPointersFeatures<'_> {}
unsafe impl vk::ExtendsDeviceCreateInfo for PhysicalDeviceFunctionPointersFeatures<'_> {}
unsafe impl vk::ExtendsPhysicalDeviceProperties2 for PhysicalDeviceFunctionPointersProperties<'_> {}
unsafe impl vk::ExtendsPipelineShaderStageCreateInfo for PipelineShaderStageFunctionPointersCreateInfo<'_> {}
unsafe impl vk::ExtendsShaderCreateInfoEXT for PipelineShaderStageFunctionPointersCreateInfo<'_> {}

impl PhysicalDeviceFunctionPointersFeatures<'_> {
    pub fn function_pointers(self, on: bool) -> Self {
        Self { function_pointers: on.into(), ..self }
    }

    pub fn non_uniform_function_pointer_calls(self, on: bool) -> Self {
        Self { non_uniform_function_pointer_calls: on.into(), ..self }
    }

    pub fn fault_query(self, on: bool) -> Self {
        Self { fault_query: on.into(), ..self }
    }
}

impl<'a> PipelineShaderStageFunctionPointersCreateInfo<'a> {
    pub fn max_depth(self, depth: u32) -> Self {
        Self { stack_unit: StackUnit::DEPTH, stack_amount: depth, ..self }
    }

    pub fn stack_size(self, bytes: u32) -> Self {
        Self { stack_unit: StackUnit::BYTES, stack_amount: bytes, ..self }
    }

    pub fn libraries(self, libraries: &'a [vk::ShaderModule]) -> Self {
        Self { library_count: libraries.len() as u32, p_libraries: libraries.as_ptr(), ..self }
    }
}

impl<'a> FunctionPointerInfo<'a> {
    pub fn module(self, module: vk::ShaderModule) -> Self {
        Self { module, ..self }
    }

    pub fn libraries(self, libraries: &'a [vk::ShaderModule]) -> Self {
        Self { library_count: libraries.len() as u32, p_libraries: libraries.as_ptr(), ..self }
    }

    pub fn name(self, name: &'a CStr) -> Self {
        Self { p_name: name.as_ptr(), ..self }
    }
}

impl ShaderStackInfo<'_> {
    /// Sets both the type and the handle, of a `vk::Pipeline` or a `vk::ShaderEXT`.
    pub fn object<T: vk::Handle>(self, object: T) -> Self {
        Self { object_type: T::TYPE, object_handle: object.as_raw(), ..self }
    }

    pub fn stages(self, stages: vk::ShaderStageFlags) -> Self {
        Self { stages, ..self }
    }
}

impl ShaderStackFrameProperties<'_> {
    pub fn function_name(&self) -> String {
        text(&self.function_name)
    }

    pub fn description(&self) -> String {
        text(&self.description)
    }
}

impl ShaderFaultInfo<'_> {
    pub fn description(&self) -> String {
        text(&self.description)
    }
}

fn text(characters: &[c_char]) -> String {
    let bytes: Vec<u8> = characters.iter().map(|&c| c as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
