//! The types of `VK_KHR_pipeline_binary`, which `ash` lacks. Each name drops `Vk`, `PipelineBinary` and `KHR`.

use std::ffi::c_void;

use ash::vk;

#[repr(transparent)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Binary(pub u64);

impl vk::Handle for Binary {
    const TYPE: vk::ObjectType = vk::ObjectType::from_raw(1_000_483_000);

    fn as_raw(self) -> u64 {
        self.0
    }

    fn from_raw(raw: u64) -> Self {
        Self(raw)
    }
}

macro_rules! structure {
    ($name:ident = $number:literal { $($field:ident: $type:ty),* }) => {
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name {
            pub s_type: vk::StructureType,
            pub p_next: *const c_void,
            $(pub $field: $type,)*
        }

        unsafe impl vk::TaggedStructure for $name {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($number);
        }
    };
}

structure!(CreateInfo = 1_000_483_001 {
    keys_and_data: *const KeysAndData,
    pipeline: vk::Pipeline,
    pipeline_create_info: *const PipelineCreateInfo
});
structure!(BinaryInfo = 1_000_483_002 { count: u32, binaries: *const Binary });
structure!(Key = 1_000_483_003 { size: u32, bytes: [u8; 32] });
structure!(DataInfo = 1_000_483_006 { binary: Binary });
structure!(PipelineCreateInfo = 1_000_483_007 {});
structure!(Handles = 1_000_483_009 { count: u32, binaries: *mut Binary });

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Data {
    pub size: usize,
    pub data: *const c_void,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct KeysAndData {
    pub count: u32,
    pub keys: *const Key,
    pub data: *const Data,
}
